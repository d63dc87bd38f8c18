package bisect

import (
	"context"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// failsWith has the command b print what says gives for a commit's history, and fail unless that is nothing.
// A text that starts with "cases " names failed cases instead.
func (p *project) failsWith(says func(has func(subject string) bool, packages map[string]string) string) {
	var said string
	p.fails = func(command, history string, packages map[string]string, _ []string) bool {
		said = says(func(subject string) bool { return strings.Contains(history, subject) }, packages)
		return command == "b" && said != ""
	}
	p.Run = func(ctx context.Context, probe Probe) *record.Run {
		run := p.run(ctx, probe)
		job := &run.Jobs[0]
		if cases, named := strings.CutPrefix(said, "cases "); named {
			job.Cases = &record.Cases{Failed: strings.Fields(cases)}
		} else if said != "" {
			job.Commands[len(job.Commands)-1].Ranks = []record.Exit{{Code: 1, Tail: said}}
		}
		return run
	}
}

// bySubject gives the text of the first subject that a commit's history has. They come in pairs.
func bySubject(pairs ...string) func(func(string) bool, map[string]string) string {
	return func(has func(string) bool, _ map[string]string) string {
		for i := 0; i < len(pairs); i += 2 {
			if has(pairs[i]) {
				return pairs[i+1]
			}
		}
		return ""
	}
}

const noFile = "python: can't open file 'tests/new.py'"

func TestTheCommitThatBringsAFailingTestIsNamed(t *testing.T) {
	for _, c := range []struct{ without, with string }{
		{noFile, "AssertionError"},
		{"bash: line 1: ring-check: command not found", "the sums differ"},
		{"ERROR: not found: tests/test_ring.py::test_new", "cases test_new"},
		{"cases test_old", "cases test_new"},
		{"cases test_old", "cases test_old test_new"},
	} {
		p := newProject(t, "one", "two", "bring", "three")
		p.passedAt("start", map[string]string{"numpy": "1"})
		p.failsWith(bySubject("bring", c.with, "start", c.without))
		answer, err := p.find()
		expect.NoError(t, err)
		expect.Contains(t, answer, p.hash("bring")+" is the first commit that fails in this way", "cannot tell")
		expect.Lacks(t, answer, "not at fault", "first bad commit")
	}
}

func TestATestThatPassedWhenItCameLeadsToTheCommitThatBrokeIt(t *testing.T) {
	p := newProject(t, "one", "bring", "two", "break", "three")
	p.failsWith(bySubject("break", "AssertionError", "bring", "", "start", noFile))
	p.finds(p.hash("break") + " is the first bad commit")
}

func TestABranchThatLacksTheTestIsNotBlamed(t *testing.T) {
	p := newProject(t, "bring")
	p.Good = p.hash("bring")
	p.do("switch", "--create", "side", p.hash("start"))
	p.commit("side 1", "side 2", "side 3", "side 4")
	p.do("switch", "main")
	p.do("merge", "--no-ff", "--message=merge", "side")
	p.commit("break")
	p.failsWith(bySubject("break", "AssertionError", "bring", "", "start", noFile))
	p.finds(p.hash("break") + " is the first bad commit")
}

func TestAnEarlierFailureOfAnotherKindIsNamedToo(t *testing.T) {
	p := newProject(t, "one", "break", "two", "reword", "three")
	p.failsWith(bySubject("reword", "RingError: the sums differ", "break", "AssertionError"))
	p.finds("is one of these", p.hash("break")[:12], p.hash("reword")[:12])
}

func TestFiguresAndTemporaryPathsDoNotMakeAnotherFailure(t *testing.T) {
	p := newProject(t, "one", "break", "two", "three")
	p.failsWith(bySubject("two", "/tmp/abc/out: 0.51 is above 1e-3", "break", "/tmp/xyz/out: 7 is above 1e-3"))
	p.finds(p.hash("break") + " is the first bad commit")
}

func TestOnlyAPassWithOlderPackagesClearsTheCode(t *testing.T) {
	for _, then := range []map[string]string{nil, {"numpy": "2"}, {"numpy": "1"}} {
		p := newProject(t, "one", "two")
		if then != nil {
			p.passedAt("start", then)
		}
		p.failsWith(bySubject("start", "AssertionError"))
		_, err := p.find()
		expect.Error(t, err, "cannot tell", "newer than that commit")
		expect.Lacks(t, err.Error(), "not at fault")
	}
}

func TestAPackageThatBreaksTheGoodEndInAnotherWayClearsNothing(t *testing.T) {
	p := newProject(t, "one", "break", "two")
	p.passedAt("start", map[string]string{"numpy": "1"})
	p.failsWith(func(has func(string) bool, packages map[string]string) string {
		if has("break") {
			return "AssertionError"
		}
		return map[string]string{"2": "numpy has no attribute float"}[packages["numpy"]]
	})
	answer, err := p.find()
	expect.NoError(t, err)
	expect.Contains(t, answer, p.hash("break")+" is the first commit that fails in this way", "numpy 1 → 2")
	expect.Lacks(t, answer, "not at fault")
}

func TestAPackageThatKeepsTheGoodEndFromBuildingClearsNothing(t *testing.T) {
	p := newProject(t, "one", "break", "two")
	p.passedAt("start", map[string]string{"numpy": "1"})
	p.History[0].Steps["build"] = p.History[0].Steps["box/unit"]
	p.Run = func(ctx context.Context, probe Probe) *record.Run {
		run := p.run(ctx, probe)
		if probe.Commit == p.hash("start") && run.Jobs[0].Environments[0].Packages["numpy"] == "2" {
			run.Builds[0].Status = record.Failed
		}
		return run
	}
	answer, err := p.find()
	expect.NoError(t, err)
	expect.Contains(t, answer, "numpy 1 → 2", "cannot tell", "the build of py")
	expect.Lacks(t, answer, "not at fault")
}
