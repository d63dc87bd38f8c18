package webhook

import (
	"fmt"
	"strings"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/sys/words"
)

// text is the message for people. Ten commits keep it within the 4,000 characters that Slack shows whole.
func text(n history.News) string {
	const most = 10
	how := map[string]string{
		"failed": "has failed", "still-failing": "is still failing", "recovered": "passes again", "passed": "has passed",
	}[n.Event()]
	what := "The nightly of " + n.Date
	if n.Release {
		what = "The release"
	}
	lines := []string{
		fmt.Sprintf("%s %s %s%s: %s",
			n.State().Mark(), what, how, words.When(n.Promoted, ", and is promoted"), words.Join(" ", n.Project, n.Version)),
		words.Prefixed("Cause: ", n.Cause),
		words.Prefixed("Worse metrics were accepted: ", n.Accepted()),
		words.When(len(n.Commits) > 0, "Commits:"),
	}
	for _, commit := range n.Commits[:min(len(n.Commits), most)] {
		lines = append(lines, fmt.Sprintf("• %.200s", commit))
	}
	more := len(n.Commits) + n.MoreCommits - most
	return words.Join("\n", append(lines, words.When(more > 0, fmt.Sprintf("and %d more", more)), n.Link)...)
}

// inert escapes what Slack reads as a mention or a link. Mattermost and Discord take the
// same message but act on a bare @name, so a character that has no width follows each @.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u2060")

func forSlack(n history.News) any {
	return map[string]any{
		"text":   inert.Replace(text(n)),
		"mrkdwn": false, "link_names": false, "unfurl_links": false, "unfurl_media": false,
	}
}

func asJSON(n history.News) any {
	return map[string]any{
		"event": n.Event(), "text": inert.Replace(text(n)),
		"project": n.Project, "version": n.Version, "date": n.Date, "release": n.Release, "commit": n.Commit,
		"commits": append([]string{}, n.Commits...),
		"status":  n.Status, "promoted": n.Promoted, "cause": n.Cause, "link": n.Link, "jobs": n.Jobs,
	}
}
