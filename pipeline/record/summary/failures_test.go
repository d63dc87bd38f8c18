package summary

import (
	"strings"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func morningAfter() *record.Run {
	broke := func(lane, python string, c record.Course) record.Build {
		return record.Build{
			Lane: lane, Outcome: record.Outcome{Status: record.Failed, Reason: "the build ended with exit code 1", Seconds: 9}, Course: c, Log: "logs/" + lane + "/build.log",
			Cause: "/usr/include/python" + python + "/object.h:12:3: error: expected ';'", Tail: strings.Repeat("warning: unused\n", 29) + "error: command 'g++' failed",
		}
	}
	fresh := record.Course{LastPassed: "2026-12-24", Repeat: "dagger call --lanes=py310 wheels"}
	waits := func(rank int, where string) record.Exit {
		stack := record.Stack{Processes: []string{"12 python ring.py"}, Where: where, Frames: []string{"poll (libc.so.6)", where}}
		return record.Exit{Rank: rank, Code: 130, Log: "ring.log", Tail: "KeyboardInterrupt", StacksLog: "ring.stacks.log", GPUs: "0, 100 %", Stacks: []record.Stack{stack}}
	}
	failedTry := record.Command{Name: "pytest", Run: "pytest", Outcome: record.Outcome{Status: record.Failed, Reason: "exit code 1", Seconds: 1}, Ranks: []record.Exit{{Code: 1, Log: "01.try1.log", Tail: "1 failed"}}}
	lost := record.Job{JobID: recordtest.JobID("py313", "unit"), Outcome: record.Outcome{Status: record.Error, Reason: "lost the connection", Seconds: 2}}
	run := &record.Run{
		Project: "kern", Commit: "bbbbbbbbbb", Moved: []string{"numpy 2.3 → 2.4 (py313)"},
		Changes: &record.Changes{
			Date: "2026-12-24", Commit: "aaaaaaaaaa", Commits: []string{"bbbbbbb Fuse the *ring*"}, Link: "https://git.example.com/team/my_kern/compare/a...b",
			Others: []string{"the driver of mi355x/ring: amdgpu 6.8 → amdgpu 6.10 (py313)"},
		},
		Builds: []record.Build{broke("py310", "3.10", fresh), broke("py311", "3.11", fresh), broke("py312", "3.12", record.Course{FailingSince: "2026-12-20"})},
		Jobs: []record.Job{
			record.Job{JobID: lost.JobID, Outcome: recordtest.PassedIn(3), Commands: []record.Command{{Name: "pytest", Outcome: recordtest.PassedIn(1), Flaky: true, Tries: []record.Command{failedTry}}}}.After(lost),
			{
				JobID: recordtest.JobID("py313", "ops"), Required: true, Outcome: failedTry.Outcome, Commands: []record.Command{failedTry},
				Cases: &record.Cases{Total: 2, Failed: []string{"test_ops.py::test_add"}, Messages: map[string]string{"test_ops.py::test_add": "assert 1 == 2\n  where 1 = add()"}},
			},
			{
				JobID: recordtest.JobID("py313", "ring"), Required: true, Outcome: record.Outcome{Status: record.Timeout}, Course: record.Course{LastPassed: "2026-12-20", FailingSince: "2026-12-21"},
				Commands: []record.Command{{Run: "python ring.py", Outcome: record.Outcome{Status: record.Timeout, Reason: "timed out after 5m", Seconds: 300}, Ranks: []record.Exit{
					waits(0, "all_reduce (ring.py:7)"), waits(1, "barrier (ring.py:9)"), {Rank: 2, Log: "ring.log"},
				}}},
			},
		},
	}
	gate.Judge(run)
	return run
}

func TestSummaryExplainsARedNight(t *testing.T) { golden(t, "morning.md", Of(morningAfter())) }

func TestNothingChangedIsAnAnswer(t *testing.T) {
	run := &record.Run{Commit: "a", Changes: &record.Changes{Date: "2026-12-24", Commit: "a"}}
	expect.Contains(t, Of(run), "Nothing changed", "a flake")
	run.Dirty = true
	expect.Lacks(t, Of(run), "Nothing changed")
}

func TestJUnitKeepsEveryTryOfAFlakyJob(t *testing.T) {
	data, err := JUnit(morningAfter().Jobs[0])
	expect.NoError(t, err)
	expect.Contains(t, string(data), `<flakyFailure type="failed" message="exit code 1">`, "01.try1.log", `<flakyFailure type="error" message="lost the connection">`)
	cases, err := recordtest.CountFiles(data)
	expect.NoError(t, err)
	expect.List(t, cases.Failed)
}

func TestEvidenceIsRedacted(t *testing.T) {
	run := morningAfter()
	secrets := []string{"object.h", "all_reduce", "ring.py", "100 %", "assert 1", "test_add", "Fuse", "amdgpu", "1 failed", "lost the connection"}
	run.Redact(secret.NewRedactor(secrets...))
	data, err := run.JSON()
	expect.NoError(t, err)
	expect.Lacks(t, string(data), secrets...)
}
