// Package recordtest has the records of two nights, for tests.
package recordtest

import (
	"errors"
	"fmt"
	"time"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
)

// PassedIn is a pass that took so long.
func PassedIn(seconds float64) record.Outcome {
	return record.Outcome{Status: record.Passed, Seconds: seconds}
}

// JobID names a job on the one platform.
func JobID(lane, suite string) plan.JobID {
	return plan.JobID{Lane: lane, Platform: "mi355x", Suite: suite}
}

// GoodNight was promoted.
func GoodNight() *record.Run {
	const version = "1.2.1.dev20261225+g1a2b3c4"
	install := record.Command{Name: "install", Setup: true, Outcome: PassedIn(2)}
	return &record.Run{
		Format: record.Format, Project: "demo_kit", Version: version, Date: "2026-12-25", Commit: "1a2b3c4", ID: "one",
		CommitTime: time.Date(2026, 12, 24, 18, 0, 0, 0, time.UTC), Outcome: PassedIn(312), Promoted: true,
		Install: []string{"pip install --pre --find-links site/nightly/latest/ demo_kit"},
		Stages:  []record.Stage{{Name: "build", Seconds: 201}, {Name: "stage", Seconds: 4.26}, {Name: "test", Seconds: 106}},
		Builds: []record.Build{
			{
				Lane: "py312", Outcome: PassedIn(201), Wheels: []record.Wheel{{SHA256: "aa"}, {SHA256: "bb"}},
				Compiles: record.Compiles{CacheHits: 199, CacheMisses: 1, GPUHits: 11, GPUMisses: 1},
			},
			{Lane: "py313", Outcome: PassedIn(0.4), Image: "sha256:cc", Reused: true},
		},
		Jobs: []record.Job{
			{
				JobID: JobID("py312", "unit"), Required: true, Outcome: PassedIn(42), Tested: []string{"bb", "aa"},
				Commands: []record.Command{install, {Run: "pytest tests -q", Outcome: PassedIn(40)}},
				Cases:    &record.Cases{Total: 120, Skipped: 3},
			},
			{
				JobID: JobID("py313", "ring"), Required: true, Outcome: PassedIn(64), Tested: []string{"sha256:cc"},
				Commands: []record.Command{
					install, {Name: "bench[tokens=64]", Outcome: PassedIn(20)}, {Name: "bench[tokens=128]", Outcome: PassedIn(42)},
				},
			},
		},
		Publishes: []record.Publish{{
			Target: "pages", Type: "git", Required: true, Outcome: PassedIn(3),
			Promoted: true, Notes: []string{"pruned 2 builds"},
		}},
		Hooks: []record.Hook{{
			Name: "record", After: "run", Required: true, Outcome: PassedIn(1), Summary: "Stored **12** rows.\n",
		}},
	}
}

// BadNight has failures of each kind.
func BadNight() *record.Run {
	run := GoodNight()
	run.Promoted, run.Hooks[0].Summary = false, ""
	run.Builds = append(run.Builds, record.Build{
		Lane: "py310", Outcome: record.Outcome{Status: record.Failed, Reason: "the build exited with code 1", Seconds: 12},
		Log: "logs/py310/build.log", Tail: "ring.hip:7: error: no member named 'wait'",
	})
	unit, ring := &run.Jobs[0], &run.Jobs[1]
	unit.Status, unit.Cases.Failed = record.Failed, []string{"tests.test_ops.test_add", "tests.test_ops.test_mul[float16]"}
	unit.Commands[1].Status = record.Failed
	unit.Commands[1].Ranks = []record.Exit{{Code: 1, Log: "logs/unit/1.log", Tail: "2 failed, 115 passed, 3 skipped"}}
	ring.Status, ring.Ranks = record.Failed, []record.Rank{{Rank: 0, Host: "node1"}, {Rank: 1, Host: "node2"}}
	ring.Warnings = []string{"VRAM is already in use on GPU 3 (1500 of 8192 MiB)"}
	ring.Commands[1] = record.Command{
		Name: "bench[tokens=64]", Run: "python ring.py $tokens",
		Outcome: record.Outcome{Status: record.Failed, Seconds: 3},
		Ranks: []record.Exit{
			{Rank: 0, Code: 130, Stopped: true, Log: "logs/ring/1.0.log", Tail: "waiting for rank 1"},
			{Rank: 1, Code: 139, Log: "logs/ring/1.1.log", Tail: "Segmentation fault"},
		},
	}
	ring.Commands[2] = record.Command{
		Name: "bench[tokens=128]", Run: "python ring.py $tokens",
		Outcome: record.Outcome{Status: record.Timeout, Reason: "still running after 5m", Seconds: 300},
		Ranks: []record.Exit{
			{Rank: 0, Code: 137, Log: "logs/ring/2.0.log", Tail: "step 17"},
			{Rank: 1, Code: -1, Log: "logs/ring/2.1.log"},
		},
	}
	run.Jobs = append(run.Jobs, record.Job{
		JobID:   JobID("py312", "soak"),
		Outcome: record.Outcome{Status: record.Skipped, Reason: "needs 8 GPUs, found 4"},
	})
	run.Publishes[0].Promoted, run.Publishes[0].Notes = false, nil
	run.Withheld = []string{
		"lane py310 has no build that passed",
		"required job py312/mi355x/unit did not pass (failed)",
		"required job py313/mi355x/ring did not pass (failed)",
	}
	gate.Judge(run)
	return run
}

// CountFiles counts the files that can be read, and names the others in the error.
func CountFiles(files ...[]byte) (*record.Cases, error) {
	var all []evidence.Case
	var errs []error
	for i, file := range files {
		cases, err := evidence.ReadJUnit(file)
		if all = append(all, cases...); err != nil {
			errs = append(errs, fmt.Errorf("file %d of %d: %w", i+1, len(files), err))
		}
	}
	return record.CountCases(all), errors.Join(errs...)
}
