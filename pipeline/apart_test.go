package pipeline_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site/sitetest"
)

func wheels(t *testing.T) string {
	w := newWorld(t, publishing)
	w.Facts.Publish = false
	dir := w.save(w.pipeline(work.Wheels).Run(t.Context()))
	expect.List(t, slices.Concat(w.called("stage"), w.called("test"), w.called("conclude")))
	return dir + "/dist"
}

// test gives the artifacts of a call that tests the wheels.
func (w *world) test(wheels string, suites ...string) string {
	var err error
	w.stored, err = stored.ReadWheels(wheels)
	expect.NoError(w.t, err)
	w.Facts.Publish, w.Options.Suites = false, suites
	dir := w.save(w.pipeline(work.Test).Run(w.t.Context()))
	expect.List(w.t, slices.Concat(w.called("build"), w.called("stage"), w.called("conclude")))
	return dir
}

func (w *world) publish(runs ...string) record.Run {
	var err error
	w.stored, err = stored.ReadRuns(runs)
	expect.NoError(w.t, err)
	return w.pipeline(work.Publish).Run(w.t.Context()).Record
}

func TestRunsMadeApartArePublishedTogether(t *testing.T) {
	built := wheels(t)
	unit, ring := newWorld(t, publishing).test(built, "unit"), newWorld(t, publishing).test(built, "ring")

	w := newWorld(t, publishing)
	expect.List(t, w.publish(unit).Withheld, "required job a/local/ring did not run", "required job b/local/ring did not run")
	expect.List(t, w.calls, "hook record run", "hook chat run")

	w = newWorld(t, publishing)
	run := w.publish(unit, ring)
	expect.Same(t, []any{run.Status, len(run.Jobs)}, []any{record.Passed, 4})
	expect.List(t, w.called("promote"), everywhere...)
	expect.List(t, w.called("hook record a"), "hook record a", "hook record a/local/unit", "hook record a/local/ring")
	expect.List(t, slices.Concat(w.called("build"), w.called("test")))
}

func TestARunThatPassedHidesNoneThatFailed(t *testing.T) {
	built := wheels(t)
	good, bad := newWorld(t, publishing).test(built), newWorld(t, publishing).failing(errProject, "test b/local/ring").test(built)
	for _, runs := range [][]string{{good, bad}, {bad, good}} {
		expect.List(t, newWorld(t, publishing).publish(runs...).Withheld, "required job b/local/ring did not pass (failed)")
	}
}

func TestARunUnderAnotherConfigIsNotPublished(t *testing.T) {
	hollow := newWorld(t, strings.Replace(publishing, `run = ["pytest"]`, "", 1)).test(wheels(t))
	w := newWorld(t, publishing)
	run := w.publish(hollow)
	expect.Same(t, run.Status, record.Error)
	expect.Contains(t, summary.Of(&run), "a/local/unit ran under a config that differs from this one in its commands")
	expect.List(t, w.called("stage"))
}

func TestAWheelThatChangedAfterItsTestsIsNotPublished(t *testing.T) {
	tested := newWorld(t, publishing).test(wheels(t))
	files, _ := filepath.Glob(tested + "/dist/*.whl")
	expect.NoError(t, os.Remove(files[0]))
	w := newWorld(t, publishing)
	expect.Contains(t, w.publish(tested).Builds[0].Reason, "not in the folder")

	other := sitetest.Wheel(t, "kern", "1.2.dev20261225+a.g1a2b3c4", "other bytes")
	expect.NoError(t, os.Rename(other.Path, files[0]))
	expect.Contains(t, w.publish(tested).Builds[0].Reason, "its hash differs")
	expect.List(t, w.called("promote"))
}

// Every release must pass this test with the fixture as it is.
func TestARunFromBeforeDefinitionsOpensAndIsTestedAgain(t *testing.T) {
	const config = "lanes.py311 = { image = 'debian:12', python = '3.11' }\n" +
		"suites.unit.run = ['python -m flat']\npublish.pages.type = 'git'"
	const old = "../testdata/runs/format1"
	run := newWorld(t, config).publish(old)
	expect.Same(t, run.Promoted, false)
	expect.Contains(t, strings.Join(run.Withheld, "\n"), "py311/local/unit does not say what it ran")

	w := newWorld(t, config)
	run, _ = w.rerun(old)
	expect.List(t, slices.Concat(w.called("build"), w.called("test")), "test py311/local/unit")
	expect.Same(t, []bool{run.Promoted, run.Jobs[0].Flaky}, []bool{true, false})
}

func TestTheRerunOfARefusedPublishBuildsAgain(t *testing.T) {
	red := newWorld(t, publishing).failing(errProject, "test a/local/unit").test(wheels(t))
	refused := newWorld(t, publishing)
	var err error
	refused.stored, err = stored.ReadRuns([]string{red})
	expect.NoError(t, err)

	w := newWorld(t, publishing)
	run, _ := w.rerun(refused.save(refused.pipeline(work.Publish).Run(t.Context())))
	expect.Same(t, []any{run.Promoted, len(w.called("build"))}, []any{true, 2})
}
