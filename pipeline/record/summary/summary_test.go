package summary

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
	"nightwheel/pipeline/sys/expect"
)

func TestSummaryOfAGoodNight(t *testing.T) { golden(t, "passed.md", Of(recordtest.GoodNight())) }

func TestSummaryOfABadNight(t *testing.T) { golden(t, "failed.md", Of(recordtest.BadNight())) }

func TestSummaryOfBrokenMachinery(t *testing.T) {
	run := &record.Run{
		Errors:    []string{"the engine went away", "two things are wrong:\n  one\n  another"},
		Jobs:      []record.Job{{JobID: recordtest.JobID("py312", "unit"), Required: true, Outcome: record.Outcome{Status: record.Error, Reason: "cannot start the container:\nno space left"}}},
		Publishes: []record.Publish{{Target: "bucket", Type: "s3", Outcome: record.Outcome{Status: record.Error, Reason: "access denied"}}},
	}
	gate.Judge(run)
	golden(t, "error.md", Of(run))
}

func TestSummaryKeepsUsersTextAsText(t *testing.T) {
	const text = "a | `b` <img src=x> \x1b[31m**c**\x1b[0m\n```\n# d"
	run := &record.Run{
		Project: "_p_", Warnings: []string{"# one", "1. two", "[three](x)", "a::b::c", "$x$ &amp;", `x\|y`, "py_312 > 2 (a-b) [c] & d"},
		Jobs: []record.Job{{JobID: recordtest.JobID("py312", "a|b"), Required: true, Outcome: record.Outcome{Status: record.Failed, Reason: text}, Commands: []record.Command{
			{Run: text, Outcome: record.Outcome{Status: record.Failed, Reason: `x\|y`}, Ranks: []record.Exit{{Code: 1, Tail: text}}},
		}}},
		Hooks: []record.Hook{{Name: "notify", After: "run", Outcome: recordtest.PassedIn(1), Summary: "```\nleft open"}},
	}
	gate.Judge(run)
	golden(t, "markup.md", Of(run))
}

func TestSummaryStaysShortWhenHundredsFail(t *testing.T) {
	run := recordtest.GoodNight()
	exits := slices.Repeat([]record.Exit{{Code: 1, Tail: strings.Repeat("noise ", 2000)}}, 64)
	job := &run.Jobs[0]
	job.Status, job.Commands = record.Failed, nil
	for i := range 900 {
		outcome := record.Outcome{Status: []record.Status{record.Passed, record.Failed, record.Timeout}[i%3]}
		job.Commands = append(job.Commands, record.Command{Name: fmt.Sprint("case ", i), Outcome: outcome, Ranks: exits})
		job.Cases.Failed = append(job.Cases.Failed, fmt.Sprint("test_", i))
	}
	run.Jobs[1].Commands[1].Status = record.Failed

	summary := Of(run)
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

func TestSummaryNamesEveryRequiredSuiteThatWasLeftOut(t *testing.T) {
	run := recordtest.GoodNight()
	for i := range 2 * maxItems {
		run.LeftOut = append(run.LeftOut, fmt.Sprintf("suite%d: not selected", i))
	}
	expect.Contains(t, Of(run), append(run.LeftOut, "### Required suites that were left out")...)
}

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		expect.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	expect.NoError(t, err)
	if got != string(want) {
		t.Errorf("%s differs; if that is meant, run with -update. Got:\n%s", path, got)
	}
}
