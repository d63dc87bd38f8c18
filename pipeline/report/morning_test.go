package report

import (
	"strings"
	"testing"

	"nightwheel/pipeline/expect"
)

func morningAfter() *Run {
	broke := func(lane, python string, c Course) Build {
		return Build{
			Lane: lane, Outcome: Outcome{Failed, "the build ended with exit code 1", 9}, Course: c, Log: "logs/" + lane + "/build.log",
			Cause: "/usr/include/python" + python + "/object.h:12:3: error: expected ';'", Tail: strings.Repeat("warning: unused\n", 29) + "error: command 'g++' failed",
		}
	}
	fresh := Course{LastPassed: "2026-12-24", Repeat: "dagger call --lanes=py310 wheels"}
	waits := func(rank int, where string) Exit {
		stack := Stack{Processes: []string{"12 python ring.py"}, Where: where, Frames: []string{"poll (libc.so.6)", where}}
		return Exit{Rank: rank, Code: 130, Log: "ring.log", Tail: "KeyboardInterrupt", StacksLog: "ring.stacks.log", GPUs: "0, 100 %", Stacks: []Stack{stack}}
	}
	failedTry := Command{Name: "pytest", Run: "pytest", Outcome: Outcome{Failed, "exit code 1", 1}, Ranks: []Exit{{Code: 1, Log: "01.try1.log", Tail: "1 failed"}}}
	lost := Job{JobID: jobID("py313", "unit"), Outcome: Outcome{Error, "lost the connection", 2}}
	run := &Run{
		Project: "kern", Commit: "bbbbbbbbbb", Moved: []string{"numpy 2.3 → 2.4 (py313)"},
		Changes: &Changes{
			Date: "2026-12-24", Commit: "aaaaaaaaaa", Commits: []string{"bbbbbbb Fuse the *ring*"}, Link: "https://git.example.com/team/my_kern/compare/a...b",
			Others: []string{"the driver of mi355x/ring: amdgpu 6.8 → amdgpu 6.10 (py313)"},
		},
		Builds: []Build{broke("py310", "3.10", fresh), broke("py311", "3.11", fresh), broke("py312", "3.12", Course{FailingSince: "2026-12-20"})},
		Jobs: []Job{
			Job{JobID: lost.JobID, Outcome: passedIn(3), Commands: []Command{{Name: "pytest", Outcome: passedIn(1), Flaky: true, Tries: []Command{failedTry}}}}.After(lost),
			{
				JobID: jobID("py313", "ops"), Required: true, Outcome: failedTry.Outcome, Commands: []Command{failedTry},
				Cases: &Cases{Total: 2, Failed: []string{"test_ops.py::test_add"}, Messages: map[string]string{"test_ops.py::test_add": "assert 1 == 2\n  where 1 = add()"}},
			},
			{
				JobID: jobID("py313", "ring"), Required: true, Outcome: Outcome{Status: Timeout}, Course: Course{LastPassed: "2026-12-20", FailingSince: "2026-12-21"},
				Commands: []Command{{Run: "python ring.py", Outcome: Outcome{Timeout, "timed out after 5m", 300}, Ranks: []Exit{
					waits(0, "all_reduce (ring.py:7)"), waits(1, "barrier (ring.py:9)"), {Rank: 2, Log: "ring.log"},
				}}},
			},
		},
	}
	run.Judge()
	return run
}

func TestSummaryExplainsARedNight(t *testing.T) { golden(t, "morning.md", morningAfter().Summary()) }

func TestNothingChangedIsAnAnswer(t *testing.T) {
	run := &Run{Commit: "a", Changes: &Changes{Date: "2026-12-24", Commit: "a"}}
	expect.Contains(t, run.Summary(), "Nothing changed", "a flake")
	run.Dirty = true
	expect.Lacks(t, run.Summary(), "Nothing changed")
}

func TestJUnitKeepsEveryTryOfAFlakyJob(t *testing.T) {
	data, err := morningAfter().Jobs[0].JUnit()
	expect.NoError(t, err)
	expect.Contains(t, string(data), `<flakyFailure type="failed" message="exit code 1">`, "01.try1.log", `<flakyFailure type="error" message="lost the connection">`)
	cases, err := countFiles(data)
	expect.NoError(t, err)
	expect.List(t, cases.Failed)
}

func TestEvidenceIsRedacted(t *testing.T) {
	run := morningAfter()
	secrets := []string{"object.h", "all_reduce", "ring.py", "100 %", "assert 1", "test_add", "Fuse", "amdgpu", "1 failed", "lost the connection"}
	run.Redact(NewRedactor(secrets...))
	data, err := run.JSON()
	expect.NoError(t, err)
	expect.Lacks(t, string(data), secrets...)
}
