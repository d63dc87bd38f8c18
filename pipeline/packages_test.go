package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// twoPackages has kern in the lanes a and b, and a pure package that goes with both.
func twoPackages(t *testing.T, text string) *world {
	w := newWorld(t, strings.Replace(text, "lanes = { ", `lanes = { core = { python = "3.12", dir = "core" }, `, 1))
	w.Facts.Others = map[string]config.Project{"core": {Name: "kern-core"}}
	return w
}

func TestAPureCompanionIsBuiltOnceAndTestedWithEachLane(t *testing.T) {
	w := twoPackages(t, publishing)
	run := w.run()
	expect.Same(t, []any{run.Status, run.Promoted, len(run.Installs), len(run.Jobs)}, []any{record.Passed, true, 2, 6})
	expect.List(t, sorted(w.called("build")), "build a", "build b", "build core")
	expect.List(t, w.called("promote"), everywhere...)
	core := run.Builds[2].Wheels[0].SHA256
	for _, job := range run.AllJobs() {
		expect.Equal(t, job.String()+" has both packages", []any{len(job.Tested), slices.Contains(job.Tested, core)}, []any{2, true})
	}
}

func TestPackagesArePromotedTogetherOrNotAtAll(t *testing.T) {
	for _, text := range []string{publishing, optional(publishing, "a", "b")} {
		w := twoPackages(t, text).failing(errProject, "build core")
		run := w.run()
		expect.Same(t, []any{run.Status, run.Promoted}, []any{record.Failed, false})
		expect.Contains(t, run.Builds[0].Reason, "the wheels of lane core, which was not built")
		expect.List(t, slices.Concat(w.called("stage"), w.called("test"), w.called("promote")))

		w = twoPackages(t, text).failing(errProject, "test a/local/unit", "test b/local/unit")
		expect.Same(t, w.run().Status, record.Failed)
		expect.List(t, w.called("promote"))
	}
}

func TestARerunTakesTheStoredCompanion(t *testing.T) {
	w := twoPackages(t, publishing).failing(errProject, "build b")
	red := w.pipeline(work.Nightly).Run(t.Context())
	again := twoPackages(t, publishing)
	var err error
	again.stored, err = stored.Resume(w.save(red))
	expect.NoError(t, err)
	green := again.pipeline(work.Rerun).Run(t.Context()).Record
	expect.Same(t, []any{green.Promoted, green.Builds[1].Wheels[1]}, []any{true, red.Record.Builds[2].Wheels[0]})
	expect.List(t, again.called("build"), "build b")
	expect.List(t, sorted(again.called("image")), "image a", "image b")
}

func TestASpreadNightBuildsCompanionsFirstAndOnce(t *testing.T) {
	c := planned(twoPackages(t, publishing).failing(errProject, "build core"))
	expect.List(t, c.names("companions"), "build+core")
	expect.Same(t, c.attempt().Status, record.Failed)
	expect.List(t, c.called("build"), "build core", "build a", "build b")
	expect.List(t, c.called("stage"))

	clear(c.on)
	run := c.attempt()
	expect.Same(t, []any{run.Status, run.Promoted, len(run.Builds), len(run.Builds[0].Wheels)}, []any{record.Passed, true, 3, 2})
	expect.List(t, c.called("image core"), "image core")
	expect.List(t, c.called("promote"), everywhere...)
}

func TestWheelsThatWereBuiltWithoutAPackageAreNotPromotedForIt(t *testing.T) {
	before := newWorld(t, publishing).failing(errProject, "test a/local/unit")
	w := twoPackages(t, publishing)
	var err error
	w.stored, err = stored.Resume(before.save(before.pipeline(work.Nightly).Run(t.Context())))
	expect.NoError(t, err)
	expect.Contains(t, w.pipeline(work.Rerun).Run(t.Context()).Record.Builds[0].Reason, "set of packages")
	expect.List(t, w.called("promote"))
}

func TestWhatFailsForACompanionFailsForItsOptionalLane(t *testing.T) {
	both := optional(publishing, "a", "b")
	w := twoPackages(t, both).failing(errProject, "hook record core")
	expect.Same(t, []any{w.run().Status, len(w.called("promote"))}, []any{record.Failed, 0})

	w = twoPackages(t, both).failing(errProject, "build core")
	expect.Same(t, w.pipeline(work.Wheels).Run(t.Context()).Record.Status, record.Failed)
}
