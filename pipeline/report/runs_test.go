package report

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/plan"
)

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

func passedIn(seconds float64) Outcome { return Outcome{Status: Passed, Seconds: seconds} }

func jobID(lane, suite string) plan.JobID {
	return plan.JobID{Lane: lane, Platform: "mi355x", Suite: suite}
}

func goodNight() *Run {
	const version = "1.2.1.dev20261225+g1a2b3c4"
	install := Command{Name: "install", Setup: true, Outcome: passedIn(2)}
	return &Run{
		Format: Format, Project: "demo_kit", Version: version, Date: "2026-12-25", Commit: "1a2b3c4", ID: "one",
		CommitTime: time.Date(2026, 12, 24, 18, 0, 0, 0, time.UTC), Outcome: passedIn(312), Promoted: true,
		Install: []string{"pip install --pre --find-links site/nightly/latest/ demo_kit"},
		Stages:  []Stage{{"build", 201}, {"stage", 4.26}, {"test", 106}},
		Builds: []Build{
			{Lane: "py312", Outcome: passedIn(201), Wheels: []Wheel{{SHA256: "aa"}, {SHA256: "bb"}}, Compiles: Compiles{CacheHits: 199, CacheMisses: 1, GPUHits: 11, GPUMisses: 1}},
			{Lane: "py313", Outcome: passedIn(0.4), Image: "sha256:cc", Reused: true},
		},
		Jobs: []Job{
			{
				JobID: jobID("py312", "unit"), Required: true, Outcome: passedIn(42), Tested: []string{"bb", "aa"},
				Commands: []Command{install, {Run: "pytest tests -q", Outcome: passedIn(40)}}, Cases: &Cases{Total: 120, Skipped: 3},
			},
			{
				JobID: jobID("py313", "ring"), Required: true, Outcome: passedIn(64), Tested: []string{"sha256:cc"},
				Commands: []Command{install, {Name: "bench[tokens=64]", Outcome: passedIn(20)}, {Name: "bench[tokens=128]", Outcome: passedIn(42)}},
			},
		},
		Publishes: []Publish{{Target: "pages", Type: "git", Required: true, Outcome: passedIn(3), Promoted: true, Notes: []string{"pruned 2 builds"}}},
		Hooks:     []Hook{{Name: "record", After: "run", Required: true, Outcome: passedIn(1), Summary: "Stored **12** rows.\n"}},
	}
}

func badNight() *Run {
	run := goodNight()
	run.Promoted, run.Hooks[0].Summary = false, ""
	run.Builds = append(run.Builds, Build{
		Lane: "py310", Outcome: Outcome{Failed, "the build exited with code 1", 12}, Log: "logs/py310/build.log", Tail: "ring.hip:7: error: no member named 'wait'",
	})
	unit, ring := &run.Jobs[0], &run.Jobs[1]
	unit.Status, unit.Cases.Failed = Failed, []string{"tests.test_ops.test_add", "tests.test_ops.test_mul[float16]"}
	unit.Commands[1].Status = Failed
	unit.Commands[1].Ranks = []Exit{{Code: 1, Log: "logs/unit/1.log", Tail: "2 failed, 115 passed, 3 skipped"}}
	ring.Status, ring.Ranks = Failed, []Rank{{Rank: 0, Host: "node1"}, {Rank: 1, Host: "node2"}}
	ring.Warnings = []string{"VRAM is already in use on GPU 3 (1500 of 8192 MiB)"}
	ring.Commands[1] = Command{Name: "bench[tokens=64]", Run: "python ring.py $tokens", Outcome: Outcome{Status: Failed, Seconds: 3}, Ranks: []Exit{
		{Rank: 0, Code: 130, Stopped: true, Log: "logs/ring/1.0.log", Tail: "waiting for rank 1"},
		{Rank: 1, Code: 139, Log: "logs/ring/1.1.log", Tail: "Segmentation fault"},
	}}
	ring.Commands[2] = Command{Name: "bench[tokens=128]", Run: "python ring.py $tokens", Outcome: Outcome{Timeout, "still running after 5m", 300}, Ranks: []Exit{
		{Rank: 0, Code: 137, Log: "logs/ring/2.0.log", Tail: "step 17"},
		{Rank: 1, Code: -1, Log: "logs/ring/2.1.log"},
	}}
	run.Jobs = append(run.Jobs, Job{JobID: jobID("py312", "soak"), Outcome: Outcome{Status: Skipped, Reason: "needs 8 GPUs, found 4"}})
	run.Publishes[0].Promoted, run.Publishes[0].Notes = false, nil
	run.Withheld = []string{
		"lane py310 has no build that passed", "required job py312/mi355x/unit did not pass (failed)", "required job py313/mi355x/ring did not pass (failed)",
	}
	run.Judge()
	return run
}
