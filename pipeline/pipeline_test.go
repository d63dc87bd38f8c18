package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
)

var (
	errMachinery = errors.New("the machinery broke")
	errProject   = job.Failed("exit code 1")
	everywhere   = []string{"promote pages a b", "promote mirror a b", "promote index a b", "promote own a b"}
)

func statusOf(run record.Run, id string) record.Status {
	return run.Jobs[slices.IndexFunc(run.Jobs, func(j record.Job) bool { return j.String() == id })].Status
}

func TestAGoodNightGoesThroughTheStagesInOrder(t *testing.T) {
	w := newWorld(t, publishing)
	run := w.run()
	expect.Same(t, []any{run.Status, run.Promoted, len(run.Jobs), len(run.Hooks)}, []any{record.Passed, true, 6, 12})
	expect.List(t, w.called("promote"), everywhere...)
	expect.List(t, run.Install, "from pages", "from mirror", "from index")

	order := []string{
		"check files unit", "image a", "check pages", "check platform local", "build a", "stage pages a", "stage own a", "install a", "hook record a",
		"test a/local/unit", "hook record a/local/unit", "test a/local/ring", "test a/local/bench", "read mirror", "conclude pages", "conclude own", "hook record run", "remember a",
	}
	expect.List(t, slices.DeleteFunc(w.calls, func(call string) bool { return !slices.Contains(order, call) }), order...)
}

func TestATargetsWarningIsTheRunsAndStopsNothing(t *testing.T) {
	w := newWorld(t, publishing)
	w.unserved = "pages"
	run := w.run()
	expect.Same(t, run.Status, record.Passed)
	expect.List(t, w.called("promote"), everywhere...)
	expect.Contains(t, strings.Join(run.Warnings, "\n"), "pages is not served")
}

func TestWhatIsWrongBeforeTheCompileStopsTheRunAndHooksStillHear(t *testing.T) {
	for _, call := range []string{"check files unit", "check own", "check pages", "check index", "check platform local"} {
		w := newWorld(t, publishing).failing(errMachinery, call)
		run := w.run()
		expect.Equal(t, call, []any{run.Status, run.Builds[1].Status, run.Jobs[5].Status}, []any{record.Error, record.Skipped, record.Skipped})
		expect.Contains(t, strings.Join(run.Errors, "\n"), errMachinery.Error())
		expect.List(t, slices.Concat(w.called("build"), w.called("stage"), w.called("conclude")))
		expect.List(t, w.called("hook"), "hook record run", "hook chat run")
	}

	w := newWorld(t, publishing)
	w.Facts.Secrets = nil
	expect.Contains(t, strings.Join(w.run().Errors, "\n"), "PYPI_TOKEN is missing")
	expect.List(t, w.called("image"))
}

func TestAFailureAtAnyLaterStageKeepsEveryTargetFromPromoting(t *testing.T) {
	for call, reason := range map[string]string{
		"image a":                  "lane a has no build that passed",
		"build a":                  "lane a has no build that passed",
		"stage own a":              "lane a has no build that passed",
		"install a":                "the wheels of lane a did not install",
		"stage pages a":            "the required target pages failed",
		"stage index a":            "the required target index failed",
		"hook record a":            "the required hook record did not pass after a",
		"test a/local/ring":        "required job a/local/ring did not pass (failed)",
		"hook record a/local/ring": "the required hook record did not pass after a/local/ring",
		"read pages":               "the required target pages failed",
		"conclude pages":           "the required target pages failed",
	} {
		w := newWorld(t, publishing).failing(errProject, call)
		run := w.run()
		expect.Equal(t, call, []any{run.Status, run.Promoted}, []any{record.Failed, false})
		expect.List(t, w.called("promote"))
		expect.Contains(t, strings.Join(run.Withheld, "\n"), reason)
		expect.Equal(t, call+": the other lane", statusOf(run, "b/local/ring"), record.Passed)
		expect.Contains(t, strings.Join(w.calls, "\n"), "conclude mirror", "conclude own", "hook record run")
	}
}

func TestWhatIsOptionalFailsByItself(t *testing.T) {
	for _, call := range []string{"test a/local/bench", "hook chat a", "hook chat run", "check mirror", "stage mirror b", "read mirror", "conclude mirror"} {
		w := newWorld(t, publishing).failing(errMachinery, call)
		run := w.run()
		expect.Equal(t, call, []any{run.Status, run.Promoted}, []any{record.Passed, true})
		want := slices.DeleteFunc(slices.Clone(everywhere), func(p string) bool { return strings.Contains(call, "mirror") && strings.Contains(p, "mirror") })
		expect.List(t, w.called("promote"), want...)
		expect.Contains(t, summary.Of(&run), "error (optional)")
	}
}

func TestALateFailureFailsTheRunAndLeavesWhatWasPromoted(t *testing.T) {
	for _, call := range []string{"conclude index", "conclude own", "hook record run"} {
		run := newWorld(t, publishing).failing(errMachinery, call).run()
		expect.Equal(t, call, []any{run.Status, run.Promoted, len(run.Withheld)}, []any{record.Error, true, 0})
	}
}

func TestAJobWaitsForWhatItNeeds(t *testing.T) {
	run := newWorld(t, twoLanes).failing(errProject, "test a/local/unit").run()
	expect.Same(t, []record.Status{statusOf(run, "a/local/ring"), statusOf(run, "a/local/bench")}, []record.Status{record.Skipped, record.Passed})

	empty := job.Empty("the list is empty")
	run = newWorld(t, twoLanes).failing(empty, "test a/local/unit").run()
	expect.Same(t, []any{run.Status, run.Promoted, statusOf(run, "a/local/ring")}, []any{record.Passed, true, record.Passed})
	expect.List(t, newWorld(t, twoLanes).failing(empty, "test a/local/unit", "test a/local/ring").run().Withheld, "no required job had anything to run for lane a")
}

func TestABrokenPlatformOfOptionalJobsStopsOnlyThose(t *testing.T) {
	w := newWorld(t, `build.python = "3.12"
platforms = { box = {}, spare = {} }
suites = { unit.platforms = ["box"], bench = { platforms = ["spare"], required = false } }`).failing(errMachinery, "check platform spare")
	run := w.run()
	expect.Same(t, []any{run.Promoted, statusOf(run, "py312/spare/bench")}, []any{true, record.Error})
	expect.List(t, w.called("test"), "test py312/box/unit")
}

func TestNoPartOfARunPromotes(t *testing.T) {
	for name, c := range map[string]struct {
		narrow func(*world)
		writes bool
	}{
		"--lanes":     {func(w *world) { w.Options.Lanes = []string{"a"} }, true},
		"--suites":    {func(w *world) { w.Options.Suites = []string{"unit", "ring"} }, true},
		"--platforms": {func(w *world) { w.Config += "platforms = { x = {}, y = {} }"; w.Options.Platforms = []string{"x"} }, true},
		"tier quick": {func(w *world) {
			w.Config += "test = { tier = 'all', tiers = { all = ['a'], quick = ['b'] } }"
			w.Options.Tier = "quick"
		}, true},
		"--local":        {func(w *world) { w.Options.Local = true }, true},
		"only builds":    {func(w *world) { w.Options.BuildOnly = true }, true},
		"branch topic":   {func(w *world) { w.Facts.Branch = "topic" }, true},
		"uncommitted":    {func(w *world) { w.Facts.Dirty = true }, false},
		"a pull request": {func(w *world) { w.Options.CI.Event = "pull_request" }, false},
		"lib is swapped ": {func(w *world) {
			w.Config += "dependencies.lib.repo = 'https://git.example.com/lib'"
			w.Options.Swap = []string{"lib=fix"}
		}, false},
	} {
		w := newWorld(t, publishing)
		c.narrow(w)
		run := w.run()
		expect.Equal(t, name, []any{run.Status, run.Promoted, len(w.called("stage pages")) > 0}, []any{record.Passed, false, c.writes})
		expect.List(t, w.called("promote"))
		expect.Contains(t, strings.Join(run.Withheld, "\n"), name)
	}
}

func TestWithoutPublishOnlyTheRunsOwnSiteIsWritten(t *testing.T) {
	w := newWorld(t, publishing)
	w.Facts.Publish = false
	run := w.run()
	expect.Same(t, []any{run.Promoted, len(run.Publishes), run.Install}, []any{true, 0, []string{"from own"}})
	expect.Lacks(t, strings.Join(w.calls, "\n"), "pages", "mirror", "index", "hook")
}

func TestACancelledRunStartsNothingMoreAndPromotesNothing(t *testing.T) {
	for _, call := range []string{"image a", "build a", "stage pages a", "test a/local/unit", "test a/local/bench", "read mirror"} {
		ctx, cancel := context.WithCancel(t.Context())
		w := newWorld(t, publishing)
		w.on[call] = func() error { cancel(); return nil }
		run := w.pipeline(work.Nightly).Run(ctx).Record
		expect.Equal(t, call, []any{run.Status, run.Promoted}, []any{record.Error, false})
		expect.List(t, w.called("conclude"))
	}
}

func TestALaneIsTestedWhileAnotherStillCompiles(t *testing.T) {
	w, tested := newWorld(t, twoLanes), make(chan error)
	w.on["build a"] = func() error { return <-tested }
	w.on["test b/local/ring"] = func() error { close(tested); return nil }
	expect.Same(t, w.run().Promoted, true)
}

func TestNoMoreLanesCompileAtOnceThanTheConfigSays(t *testing.T) {
	w := newWorld(t, twoLanes+"build.parallel = 1")
	var running atomic.Int32
	for _, call := range []string{"build a", "build b"} {
		w.on[call] = func() error {
			defer running.Add(-1)
			running.Add(1)
			time.Sleep(10 * time.Millisecond) // room for the other to start
			expect.Same(t, running.Load(), 1)
			return nil
		}
	}
	expect.Same(t, w.run().Status, record.Passed)
}

func TestLanesShareTheFirstLanesPureWheelHoweverTheyRace(t *testing.T) {
	w, second := newWorld(t, "lanes = { a.python = '3.10', b.python = '3.12' }"), make(chan error)
	w.on["build a"] = func() error { return <-second }
	w.on["build b"] = func() error { close(second); return nil }
	run := w.run()
	expect.Same(t, run.Builds[1].Wheels, run.Builds[0].Wheels)
	expect.Same(t, run.Jobs[1].Tested, run.Jobs[0].Tested)
}

func TestAYankOnALaterTargetHoldsOnTheEarlierOnes(t *testing.T) {
	for _, where := range []string{"mirror", "own"} {
		w := newWorld(t, publishing).failing(errMachinery, "check mirror")
		w.yanks[where] = []site.Yank{{Version: plantest.Version, Reason: "hangs"}}
		expect.Contains(t, strings.Join(w.run().Withheld, "\n"), "has this version as yanked: hangs")
		expect.List(t, w.called("promote"))
	}

	skipped := newWorld(t, publishing+"publish.upstream = { type = 'git', repository = 'other/kern' }")
	skipped.yanks["upstream"] = []site.Yank{{Version: plantest.Version}}
	expect.Contains(t, strings.Join(skipped.run().Withheld, "\n"), "upstream has this version as yanked")

	w := newWorld(t, publishing)
	w.yanks["late on pages"] = []site.Yank{{Version: plantest.Version, Variant: "a"}}
	w.run()
	expect.List(t, w.called("promote"), "promote pages a b", "promote mirror b", "promote index b", "promote own b")

	run := newWorld(t, publishing).failing(errMachinery, "read mirror").run()
	expect.Contains(t, strings.Join(run.Warnings, "\n"), "mirror cannot be read")
}

func TestHooksGetTheirPartOfTheRun(t *testing.T) {
	w := newWorld(t, publishing).failing(errProject, "test a/local/unit")
	w.run()
	heard := map[string][]any{}
	for _, e := range w.events {
		heard[e.After()] = []any{e.Results.Status, len(e.Results.Builds), len(e.Results.Jobs), e.Variables["NIGHTWHEEL_LANE"]}
	}
	expect.Same(t, heard["b"], []any{record.Passed, 1, 0, "b"})
	expect.Same(t, heard["a/local/ring"], []any{record.Skipped, 1, 1, "a"})
	expect.Same(t, heard["run"], []any{record.Failed, 2, 6, "a"})
}

func TestTheReportNamesARequiredSuiteThatWasLeftOut(t *testing.T) {
	run := newWorld(t, "test.tier = 'nightly'\nsuites = { unit.tiers.nightly = ['a'], soak.tiers.weekly = ['b'] }").run()
	expect.Same(t, run.Promoted, true)
	expect.Contains(t, summary.Of(&run), "### Required suites that were left out", "soak: has no commands in tier nightly")
}
