package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSummaryOfAGoodNight(t *testing.T) { golden(t, "passed.md", goodNight().Summary()) }

func TestSummaryOfABadNight(t *testing.T) { golden(t, "failed.md", badNight().Summary()) }

func TestSummaryOfBrokenMachinery(t *testing.T) {
	run := &Run{
		Errors:    []string{"the engine went away", "two things are wrong:\n  one\n  another"},
		Jobs:      []Job{{JobID: jobID("py312", "unit"), Required: true, Outcome: Outcome{Status: Error, Reason: "cannot start the container:\nno space left"}}},
		Publishes: []Publish{{Target: "bucket", Type: "s3", Outcome: Outcome{Status: Error, Reason: "access denied"}}},
	}
	run.Judge()
	golden(t, "error.md", run.Summary())
}

func TestSummaryKeepsUsersTextAsText(t *testing.T) {
	const text = "a | `b` <img src=x> \x1b[31m**c**\x1b[0m\n```\n# d"
	run := &Run{
		Project: "_p_", Warnings: []string{"# one", "1. two", "[three](x)", "a::b::c", "$x$ &amp;", `x\|y`, "py_312 > 2 (a-b) [c] & d"},
		Jobs: []Job{{JobID: jobID("py312", "a|b"), Required: true, Outcome: Outcome{Status: Failed, Reason: text}, Commands: []Command{
			{Run: text, Outcome: Outcome{Status: Failed, Reason: `x\|y`}, Ranks: []Exit{{Code: 1, Tail: text}}},
		}}},
		Hooks: []Hook{{Name: "notify", After: "run", Outcome: passedIn(1), Summary: "```\nleft open"}},
	}
	run.Judge()
	golden(t, "markup.md", run.Summary())
}

func TestSummaryStaysShortWhenHundredsFail(t *testing.T) {
	run := goodNight()
	exits := slices.Repeat([]Exit{{Code: 1, Tail: strings.Repeat("noise ", 2000)}}, 64)
	job := &run.Jobs[0]
	job.Status, job.Commands = Failed, nil
	for i := range 900 {
		outcome := Outcome{Status: []Status{Passed, Failed, Timeout}[i%3]}
		job.Commands = append(job.Commands, Command{Name: fmt.Sprint("case ", i), Outcome: outcome, Ranks: exits})
		job.Cases.Failed = append(job.Cases.Failed, fmt.Sprint("test_", i))
	}
	run.Jobs[1].Commands[1].Status = Failed

	summary := run.Summary()
	for _, want := range []string{
		"900 commands: 300 passed, 300 timeout, 300 failed.", "And 291 more,", "And 56 more ranks,", "- and 880 more,",
		"#### py313/mi355x/ring: bench[tokens=64]",
	} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q", want)
		}
	}
	if len(summary) > 1<<20 {
		t.Errorf("the summary has %d bytes, more than GitHub shows", len(summary))
	}
}
