package pipeline_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

// dayAfter runs a night, and gives the next day's world, in which the sites and the caches know of it.
func dayAfter(first *world) *world {
	first.packages = map[string]string{"numpy": "2.0"}
	run := first.run()
	w := newWorld(first.t, first.Config)
	w.last, w.remembered, w.packages, w.Facts.Publish = run.History(), first.left, first.packages, first.Facts.Publish
	w.Facts.Date, w.Facts.Version, w.Options.SkipUnchanged = "2026-12-26", strings.Replace(w.Facts.Version, "1225", "1226", 1), true
	return w
}

func TestAnUnchangedNightBuildsTestsAndTellsNothing(t *testing.T) {
	w := dayAfter(newWorld(t, publishing))
	result := w.pipeline(work.Nightly).Run(t.Context())
	expect.Contains(t, summary.Of(&result.Record), "kern 1.2.dev20261225+g1a2b3c4: passed, unchanged since 2026-12-25")
	calls := slices.DeleteFunc(w.calls, func(call string) bool { return strings.HasPrefix(call, "check files") })
	expect.List(t, sorted(calls), "foresee a", "foresee b", "image a", "image b")
	expect.List(t, sorted(w.reads), "mirror", "own", "pages")
	_, err := stored.Resume(w.save(result))
	expect.Error(t, err, "give the artifacts of the night of 2026-12-25")

	c := planned(dayAfter(newWorld(t, publishing)))
	expect.Same(t, []any{c.parts != nil, len(c.parts), c.last["plan"].Status}, []any{true, 0, record.Passed})
}

func TestAnyChangeOrDoubtLetsTheNightRun(t *testing.T) {
	for name, change := range map[string]func(*world){
		"it is not asked for":    func(w *world) { w.Options.SkipUnchanged = false },
		"a commit":               func(w *world) { w.Facts.Commit = "5d6e7f8" },
		"a tag":                  func(w *world) { w.Facts.Version = strings.Replace(w.Facts.Version, "1.2", "1.3", 1) },
		"a suite":                func(w *world) { w.Config = strings.Replace(w.Config, "pytest", "pytest -x", 1) },
		"a target's key":         func(w *world) { w.Config = strings.Replace(w.Config, `bucket = "b"`, `bucket = "c"`, 1) },
		"a package":              func(w *world) { w.packages = map[string]string{"numpy": "2.1"} },
		"an index that fails":    func(w *world) { w.failing(errProject, "foresee b") },
		"a site that fails":      func(w *world) { w.failing(errProject, "nights mirror") },
		"a yank":                 func(w *world) { w.last[1].Promoted = false },
		"no memory of the index": func(w *world) { w.remembered = nil },
		"a part of the run":      func(w *world) { w.Options.Suites = []string{"unit"} },
		"cleared caches":         func(w *world) { w.Options.ClearCache = true },
		"a red night since": func(w *world) {
			red := w.remembered[0]
			red.ID, red.Promoted, red.Status, red.Ended = "red", false, record.Failed, time.Now()
			w.remembered = slices.Insert(w.remembered, 0, red)
		},
	} {
		w := dayAfter(newWorld(t, publishing))
		change(w)
		expect.Same(t, []any{name, w.run().Unchanged, len(w.called("build"))}, []any{name, "", 2})
	}
}

func TestANightThatATargetOrAHookMissedIsNotSkipped(t *testing.T) {
	for _, call := range []string{"conclude index", "hook record run"} {
		w := dayAfter(newWorld(t, publishing).failing(errProject, call))
		expect.Equal(t, "after "+call+", unchanged since", w.run().Unchanged, "")
	}

	private := newWorld(t, publishing)
	private.Facts.Publish = false
	w := dayAfter(private)
	expect.Equal(t, "with no publishing, unchanged since", w.run().Unchanged, "2026-12-25")
	w.Facts.Publish = true
	expect.Equal(t, "with publishing, unchanged since", w.run().Unchanged, "")
}

func TestALaneWithNoWheelSaysWhyItIsNeverSkipped(t *testing.T) {
	run := dayAfter(newWorld(t, `lanes.image = { python = "3.12", wheel = false }`)).run()
	expect.Contains(t, summary.Of(&run), "cannot tell what the image of lane image would hold")
}

func TestAPlanWithoutTheSitesSecretsGoesByWhatIsRemembered(t *testing.T) {
	w := dayAfter(newWorld(t, publishing))
	w.Facts.Secrets = nil
	expect.Same(t, planned(w).last["plan"].Unchanged, "2026-12-25")
	expect.List(t, w.reads, "own")
}
