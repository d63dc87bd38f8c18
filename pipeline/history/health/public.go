package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// A public page is made of names and of the fixed words here. It takes no text from a log or an error,
// since no rule could find every host, account and path in one.

// public is the night as anyone may read it.
func public(n history.Night) history.Night {
	if n.Public {
		return n
	}
	n.Outline = words.When(n.Red(), cmp.Or(n.Outline, outlineOfJobs(n)))
	n.Cause, n.Public, n.Flaky = n.Outline, true, slices.Clone(n.Flaky)
	n.Causes, n.Outlines = n.Outlines, nil
	for i, command := range n.Flaky {
		n.Flaky[i] = withoutAddresses(command)
	}
	return n
}

// outlineOfJobs is for a night that was stored without an outline.
func outlineOfJobs(n history.Night) string {
	failed := failedJobs(n)
	if len(failed) == 0 {
		return "the run " + kindOf(n.Status)
	}
	return line(words.Few(3, failed) + " failed")
}

// outlinesOf has the same parts, and says only in what way each broke.
func outlinesOf(reasons summary.Reasons) (outlines summary.Reasons) {
	for _, r := range reasons {
		r.Text = outline(r)
		outlines = append(outlines, r)
	}
	return outlines
}

// failedCheck matches the start of an error from before the compile, which has a name of the config.
var failedCheck = regexp.MustCompile(`^((?:platform|target) [\w.-]+): `)

func outline(r summary.Reason) string {
	switch checked := failedCheck.FindStringSubmatch(r.Text); {
	case r.Status == record.Skipped:
		return "it did not run"
	case r.Job != nil:
		return outlineOfJob(*r.Job)
	case r.Subject != "":
		return "it " + kindOf(r.Status)
	case checked != nil && r.Status == record.Error:
		return checked[1] + ": it failed its check"
	}
	return "the run " + kindOf(r.Status)
}

func outlineOfJob(j record.Job) string {
	if len(j.GPUFaults) > 0 {
		return "a GPU has failed"
	}
	if j.Cases != nil && len(j.Cases.Failed) > 0 {
		more := len(j.Cases.Failed) - 1
		return testName(j.Cases.Failed[0]) + words.When(more > 0, fmt.Sprintf(" and %d more", more)) + " failed"
	}
	if regression := record.Regression(j.Metrics); regression != "" {
		return regression // it has only what the charts show
	}
	command, broke := j.FirstBroken()
	if !broke {
		return "it " + kindOf(j.Status)
	}
	kind := kindOf(command.Status)
	i := slices.IndexFunc(command.Ranks, func(e record.Exit) bool { return e.Code > 0 && !e.Stopped })
	if i >= 0 && command.Status == record.Failed {
		kind += fmt.Sprintf(" with exit code %d", command.Ranks[i].Code)
	}
	return words.Join(" ", logtext.Line(withoutAddresses(cmp.Or(command.Name, "a command")), maxText/2), kind)
}

func kindOf(status record.Status) string {
	return cmp.Or(map[record.Status]string{record.Failed: "failed", record.Timeout: "timed out"}[status],
		"ended in an error")
}

// testName leaves out a test's parameters, which are values from its run.
func testName(name string) string {
	if i := strings.IndexAny(name, "[("); i > 0 {
		name = name[:i]
	}
	return logtext.Line(withoutAddresses(name), maxText/2)
}

// address matches a URL, an account on a host, and an IP address.
var address = regexp.MustCompile(`\w+://[^\s'"]+|[\w.-]+@[\w.-]+|` +
	`\b\d{1,3}(\.\d{1,3}){3}\b|\[[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]*\]`)

func withoutAddresses(text string) string { return address.ReplaceAllString(text, "***") }
