package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// night gives the artifacts of a run in which those calls failed.
func night(t *testing.T, failing ...string) string {
	w := newWorld(t, publishing).failing(errProject, failing...)
	w.commands = []record.Command{{Name: "pytest", Outcome: record.Outcome{Status: record.Failed}}}
	return w.save(w.pipeline(work.Nightly).Run(t.Context()))
}

func (w *world) from(artifacts string) *world {
	var err error
	w.stored, err = stored.Resume(artifacts)
	expect.NoError(w.t, err)
	return w
}

func (w *world) rerun(artifacts string) (record.Run, string) {
	p := w.from(artifacts).pipeline(work.Rerun)
	p.ID = "after " + w.stored.ID
	result := p.Run(w.t.Context())
	return result.Record, w.save(result)
}

func jobOf(run record.Run, id string) record.Job {
	return run.Jobs[slices.IndexFunc(run.Jobs, func(j record.Job) bool { return j.String() == id })]
}

func TestRerunDoesOnlyWhatDidNotPassAndPromotes(t *testing.T) {
	red := night(t, "test a/local/unit")
	w := newWorld(t, publishing)
	run, green := w.rerun(red)
	expect.List(t, w.called("build"))
	expect.List(t, w.called("test"), "test a/local/unit", "test a/local/ring")
	expect.List(t, w.called("hook record"), "hook record a/local/unit", "hook record a/local/ring", "hook record run")
	expect.Same(t, []any{run.Status, run.Promoted, len(run.Jobs)}, []any{record.Passed, true, 6})

	unit := jobOf(run, "a/local/unit")
	expect.Same(t, []any{unit.Flaky, len(unit.Tries), unit.Tries[0].Status}, []any{true, 1, record.Failed})
	expect.Equal(t, "a job that was only skipped is flaky", jobOf(run, "a/local/ring").Flaky, false)
	expect.Equal(t, "both runs are published", newWorld(t, publishing).publish(red, green).Promoted, true)
}

func TestRerunsThatFailKeepEveryFailureAndPromoteNothing(t *testing.T) {
	artifacts := night(t, "test a/local/ring")
	for tries := 1; tries <= 2; tries++ {
		w := newWorld(t, publishing).failing(errProject, "test a/local/ring")
		var run record.Run
		run, artifacts = w.rerun(artifacts)
		expect.List(t, w.called("test"), "test a/local/ring")
		expect.List(t, w.called("promote"))
		expect.Equal(t, "earlier tries", len(jobOf(run, "a/local/ring").Tries), tries)
	}
}

func TestRerunTrustsNoPassOfAnotherDefinition(t *testing.T) {
	w := newWorld(t, strings.Replace(publishing, `"pytest"`, `"pytest -x"`, 1))
	w.rerun(night(t, "test a/local/bench"))
	expect.List(t, slices.Sorted(slices.Values(w.called("test"))), "test a/local/bench", "test a/local/unit", "test b/local/unit")
}

func TestRerunTrustsNoPassOfAnotherTierOrOfALocalRun(t *testing.T) {
	for _, change := range []func(*stored.Runs){func(r *stored.Runs) { r.Tier = "quick" }, func(r *stored.Runs) { r.Local = true }} {
		w := newWorld(t, publishing).from(night(t))
		change(&w.stored)
		w.pipeline(work.Rerun).Run(t.Context())
		expect.Equal(t, "jobs that ran", len(w.called("test")), 6)
	}
}

func TestRerunKeepsTheFailuresOfInstallsHooksAndTargets(t *testing.T) {
	_, stopped := newWorld(t, publishing).failing(errProject, "check pages").rerun(night(t, "install a", "hook record b", "stage mirror a"))
	run, _ := newWorld(t, publishing).rerun(stopped)
	expect.Same(t, []bool{run.Promoted, run.Installs[0].Flaky, run.Installs[1].Flaky}, []bool{true, true, false})
	expect.Contains(t, strings.Join(run.Warnings, "\n"), "hook record after b failed", "target mirror failed")
}

func TestRerunCompilesOnlyALaneThatHasNoWheels(t *testing.T) {
	w := newWorld(t, publishing)
	run, _ := w.rerun(night(t, "build b"))
	expect.List(t, w.called("build"), "build b")
	expect.List(t, w.called("test a"))
	expect.Same(t, []any{run.Promoted, len(run.Builds[0].Tries), len(run.Builds[1].Tries)}, []any{true, 0, 1})
}

func TestARerunThatStopsEarlyLosesNothing(t *testing.T) {
	_, stopped := newWorld(t, publishing).failing(errProject, "check pages").rerun(night(t, "test a/local/ring"))
	w := newWorld(t, publishing)
	run, _ := w.rerun(stopped)
	expect.List(t, slices.Concat(w.called("build"), w.called("test")), "test a/local/ring")
	expect.Same(t, []any{run.Promoted, jobOf(run, "a/local/ring").Flaky}, []any{true, true})
}

func TestShellGoesToTheJobThatFailed(t *testing.T) {
	w := newWorld(t, publishing)
	expect.Error(t, w.shell(0), "selects 6 jobs", "--suites", "a/local/unit")
	w.from(night(t, "test b/local/unit"))
	w.stored.Jobs[0].Tries = []record.Job{{Outcome: record.Outcome{Status: record.Error}}} // a flake before it
	expect.Error(t, w.shell(1), "has 1 rank")
	expect.NoError(t, w.shell(0))
	expect.List(t, slices.Concat(w.called("image"), w.called("build"), w.called("terminal")), "image b", "terminal b/local/unit pytest")
}

func TestRerunTrustsNoPassBesideAFailedCase(t *testing.T) {
	w := newWorld(t, publishing).from(night(t))
	w.stored.Jobs[0].Cases = &record.Cases{Total: 2, Failed: []string{"test_sum"}}
	w.pipeline(work.Rerun).Run(t.Context())
	expect.List(t, w.called("test"), "test a/local/unit")
}
