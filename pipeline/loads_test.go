package pipeline_test

import (
	"context"
	"slices"
	"testing"

	"nightwheel/pipeline"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

// deferring is a tester whose install of lane b cannot load kern._gpu. Only the jobs in loaders can.
type deferring struct {
	pipeline.Tester
	loaders []string
}

func (d deferring) Install(ctx context.Context, built build.Result, command string, suites []config.Suite) (record.Job, error) {
	result, err := d.Tester.Install(ctx, built, command, suites)
	if built.Name == "b" {
		result.Deferred = []string{"kern._gpu"}
	}
	return result, err
}

func (d deferring) Test(ctx context.Context, j plan.Job, built build.Result) (record.Job, error) {
	result, err := d.Tester.Test(ctx, j, built)
	if slices.Contains(d.loaders, j.ID.String()) {
		result.Loaded = j.Deferred
	}
	return result, err
}

func (w *world) loadingIn(function work.Function, loaders ...string) pipeline.Pipeline {
	p := w.pipeline(function)
	p.Tester = deferring{p.Tester, loaders}
	return p
}

func TestWhatTheInstallCannotLoadMustLoadInAJobOfItsLane(t *testing.T) {
	for loader, promoted := range map[string]bool{"b/local/ring": true, "b/local/bench": true, "a/local/ring": false, "": false} {
		w := newWorld(t, twoLanes)
		night := w.loadingIn(work.Nightly, loader).Run(t.Context())
		run := night.Record
		expect.Equal(t, loader, []bool{run.Promoted, run.Status == record.Passed}, []bool{promoted, promoted})
		if !promoted {
			expect.Contains(t, summary.Of(&run), "no job has loaded kern._gpu")
		}
		again := newWorld(t, twoLanes).from(w.save(night))
		expect.Equal(t, "the rerun after "+loader, again.loadingIn(work.Rerun).Run(t.Context()).Record.Promoted, promoted)
		expect.Equal(t, "publishing after "+loader, again.loadingIn(work.Publish).Run(t.Context()).Record.Promoted, promoted)
	}
}

func TestAJobThatFailsProvesNoLoad(t *testing.T) {
	w := newWorld(t, twoLanes).failing(errProject, "test b/local/bench")
	expect.Equal(t, "promoted", w.loadingIn(work.Nightly, "b/local/bench").Run(t.Context()).Record.Promoted, false)
}

func TestALoadThatIsNotProvenCostsOnlyAnOptionalLane(t *testing.T) {
	w := newWorld(t, optional(twoLanes, "b"))
	expect.Same(t, w.loadingIn(work.Nightly).Run(t.Context()).Record.Status, record.Passed)
	expect.List(t, w.called("promote"), "promote own a")
}

func TestAPartOfTheSuitesNeedNotLoadAll(t *testing.T) {
	w := newWorld(t, twoLanes)
	w.Options.Suites = []string{"unit"}
	run := w.loadingIn(work.Nightly).Run(t.Context()).Record
	expect.Same(t, []any{run.Status, run.Promoted}, []any{record.Passed, false})
}
