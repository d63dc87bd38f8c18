package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
)

const token = "/T0/B0/secret-token"

// tell gives what a server got that answers with these codes in turn, and then with 200.
func tell(t *testing.T, keys Keys, news history.News, codes ...int) (posts []map[string]any, _ error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var post map[string]any
		expect.NoError(t, json.NewDecoder(r.Body).Decode(&post))
		if posts = append(posts, post); len(posts) <= len(codes) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(codes[len(posts)-1])
			_, _ = io.WriteString(w, map[bool]string{true: "no_service", false: "no such page: " + r.URL.Path}[codes[0] == http.StatusNotFound])
		}
	}))
	defer server.Close()
	listener, err := keys.Open(plan.Target{}, target.Means{Secrets: config.Secrets{"": server.URL + token + "\n"}})
	expect.NoError(t, err)
	_, err = listener.Tell(t.Context(), news)
	return posts, err
}

func news(status record.Status, wasRed bool) history.News {
	return history.News{Night: history.Night{Project: "kern", Version: "1.2", Date: "2026-12-25", Status: status}, WasRed: wasRed}
}

func TestWhenItSpeaks(t *testing.T) {
	release := news(record.Passed, false)
	release.Release = true
	for when, want := range map[string]string{"change": "failed recovered passed", "red": "failed still-failing recovered passed", "always": "passed failed still-failing recovered passed"} {
		var events []string
		for _, n := range []history.News{news(record.Passed, false), news(record.Error, false), news(record.Failed, true), news(record.Passed, true), release} {
			posts, err := tell(t, Keys{Format: "json", When: when}, n)
			expect.NoError(t, err)
			for _, post := range posts {
				events = append(events, post["event"].(string))
			}
		}
		expect.Equal(t, when, strings.Join(events, " "), want)
	}
}

func TestCommitSubjectsMentionNobody(t *testing.T) {
	n := news(record.Failed, false)
	n.Cause = "a < b"
	n.Night = n.With(slices.Repeat([]string{"1a2b3c4 <!channel> <@U01> @here <https://example.com|look> *now* & then"}, 40))
	posts, err := tell(t, Keys{Format: "slack"}, n)
	expect.NoError(t, err)
	text := posts[0]["text"].(string)
	expect.Contains(t, text, "✕ The nightly of 2026-12-25 has failed: kern 1.2\nCause: a &lt; b\n", "&lt;!channel&gt;", "&amp; then", "and 30 more")
	expect.Lacks(t, text, "<", "@here", "@U01")
	expect.Equal(t, "mrkdwn", posts[0]["mrkdwn"], any(false))
}

func TestItTriesAgainOnlyWhereThatMayHelpAndNeverQuotesTheAddress(t *testing.T) {
	keys, red := Keys{Format: "slack"}, news(record.Failed, false)
	posts, err := tell(t, keys, red, http.StatusTooManyRequests, http.StatusBadGateway)
	expect.Same(t, []any{len(posts), err}, []any{3, nil})
	for code, want := range map[int]string{http.StatusNotFound: "404 Not Found no_service", http.StatusFound: "302", http.StatusForbidden: "403"} {
		posts, err = tell(t, keys, red, code)
		expect.Error(t, err, "not delivered", want)
		expect.Lacks(t, err.Error(), token)
		expect.Equal(t, "tries", len(posts), 1)
	}
	_, err = (&Keys{Secret: "URL"}).Open(plan.Target{}, target.Means{Secrets: config.Secrets{"URL": "example.com" + token}})
	expect.Error(t, err, "the secret URL is no web address")
}
