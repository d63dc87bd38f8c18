package pipeline_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"nightwheel/pipeline"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
)

const benchmarked = `
lanes.a.python = "3.12"
suites.bench = { run = ["bench"], metrics = ["m.json"], max-regression = "10%" }
publish.pages.type = "git"
publish.chat.type = "webhook"
`

// week is a project whose site and engine last from night to night.
type week struct {
	t      *testing.T
	config string
	book   *health.Book
	memory history.Nights
	// forgets is set if each night has a new engine.
	forgets bool
	nights  int
	events  []string
}

func newWeek(t *testing.T, values ...float64) *week {
	k := &week{t: t, config: benchmarked, book: &health.Book{Store: store.Folder(t.TempDir()), Dir: "h/"}}
	for _, value := range values {
		k.run(k.next(value))
	}
	return k
}

func (k *week) next(value float64) *world {
	k.nights++
	w := newWorld(k.t, k.config)
	w.Facts.Date, w.Facts.Commit, w.Facts.Secrets = fmt.Sprintf("2026-12-%02d", k.nights), fmt.Sprint("c", k.nights), append(w.Facts.Secrets, "WEBHOOK_URL")
	w.book, w.remembered, w.points = k.book, k.memory, []metric.Point{{Series: metric.Series{Name: "ring", Unit: "GB/s", Higher: true}, Value: value}}
	return w
}

func (k *week) call(w *world, function work.Function) pipeline.Pipeline {
	p := w.pipeline(function)
	p.ID = rand.Text()
	return p
}

func (k *week) run(w *world) record.Run {
	run := k.call(w, work.Nightly).Run(k.t.Context()).Record
	if !k.forgets && len(w.left) > 0 {
		k.memory = w.left
	}
	for _, news := range w.heard {
		k.events = append(k.events, news.Event())
	}
	return run
}

var steady = []float64{100, 103, 98, 101, 97}

func TestARegressionBlocksPromotionUntilItIsAccepted(t *testing.T) {
	for _, onSite := range []bool{true, false} {
		k := newWeek(t)
		if k.forgets = onSite; !onSite {
			k.book = nil
		}
		for _, value := range steady {
			run := k.run(k.next(value))
			expect.Contains(t, summary.Of(&run), "passed, promoted", "too little history")
		}
		for range 2 {
			red := k.run(k.next(67))
			expect.Same(t, []any{red.Status, red.Promoted}, []any{record.Failed, false})
			expect.Contains(t, summary.Of(&red), "| a/local/bench | ring   | 67 GB/s | 100 GB/s | 33.0% worse |", "--accept-regression")
		}
		w := k.next(67)
		w.Options.AcceptRegression = "checksums are on"
		accepted := k.run(w)
		expect.Contains(t, summary.Of(&accepted), "passed, promoted", "accepted: checksums are on")
		expect.Equal(t, "the next night is promoted", k.run(k.next(66)).Promoted, true)
		expect.List(t, k.events[4:], "passed", "failed", "still-failing", "recovered", "passed")
	}
}

func TestNoiseExcusesNoCollapse(t *testing.T) {
	k := newWeek(t, 40, 60, 90, 130, 190)
	collapsed, dipped := k.run(k.next(0)), k.run(k.next(70))
	expect.Contains(t, summary.Of(&collapsed), "failed", "regression; too noisy to judge")
	expect.Contains(t, summary.Of(&dipped), "passed, promoted", "too noisy to judge by max-regression: ring")
}

func TestANightThatCouldNotBeBuiltIsRecordedAndTold(t *testing.T) {
	for call, c := range map[string]struct{ subject, public string }{
		"build a":              {"build a: ", "it failed"},
		"image a":              {"build a: ", "it failed"},
		"check platform local": {"platform local: ", "it failed its check"},
		"check files bench":    {"", "the run ended in an error"},
	} {
		k := newWeek(t, 100)
		w := k.next(100).failing(errProject, call)
		k.run(w)
		nights, err := k.call(w, work.Inspect).History(t.Context(), 1, false).Last(1)
		expect.NoError(t, err)
		for cause, n := range map[string]history.Night{c.public: nights[0], errProject.Error(): w.heard[0].Night} {
			expect.Same(t, []any{n.Red(), n.Cause, n.Commits}, []any{true, c.subject + cause, []string{"1a2b3c4 Break it"}})
		}
	}
}

func TestALostMessageFailsTheRunAndIsSentOnTheNextNight(t *testing.T) {
	k := newWeek(t, 100)
	k.forgets = true
	k.run(k.next(100).failing(errProject, "build a", "tell"))
	k.run(k.next(100).failing(errProject, "build a"))
	lost := k.run(k.next(100).failing(errProject, "tell"))
	k.run(k.next(100))
	expect.List(t, k.events, "passed", "failed", "failed", "recovered", "recovered")
	expect.Same(t, []any{lost.Status, lost.Promoted}, []any{record.Failed, true})
}

func TestOnlyAFullNightOfTheMainBranchIsRecordedOrTold(t *testing.T) {
	for name, change := range map[string]func(*world){
		"no publish": func(w *world) { w.Facts.Publish = false }, "a branch": func(w *world) { w.Facts.Branch = "try" },
		"a pull request": func(w *world) { w.Options.CI.Event = "pull_request" }, "a build alone": func(w *world) { w.Options.BuildOnly = true },
	} {
		k := newWeek(t, steady...)
		w := k.next(50)
		change(w)
		run := k.run(w)
		nights, _ := k.book.Recent(t.Context(), 9)
		expect.Same(t, []any{name, len(nights), len(w.heard), run.Status == record.Failed}, []any{name, 5, 0, !w.Options.BuildOnly})
	}
}

func TestAWebhookAloneIsNoPlaceToPromoteOn(t *testing.T) {
	k := newWeek(t)
	k.config = strings.Replace(benchmarked, `publish.pages.type = "git"`, "", 1)
	expect.Equal(t, "promoted", k.run(k.next(100)).Promoted, true)
	w := k.next(100).failing(errProject, "open listener")
	expect.Contains(t, k.run(w).Errors[0], "target chat")
	expect.List(t, w.called("build"))
}

func TestASiteThatCannotGiveTheBaselinesLetsNothingThrough(t *testing.T) {
	k := newWeek(t, steady...)
	run := k.run(k.next(50).failing(errProject, "nights pages"))
	expect.Equal(t, "promoted", run.Promoted, false)
	expect.Contains(t, run.Errors[0], "the earlier nights on pages cannot be read")
}

func TestASeriesThatVanishesIsReportedOnce(t *testing.T) {
	k := newWeek(t, 100)
	for _, reported := range []bool{true, false} {
		w := k.next(100)
		w.points[0].Name = "tree"
		expect.Equal(t, "reported", strings.Contains(strings.Join(k.run(w).Warnings, "\n"), "a/local/bench no longer measures ring"), reported)
	}
}

func TestRunsMadeWithNoSiteInSightAreJudgedWhenTheyArePublished(t *testing.T) {
	k := newWeek(t, steady...)
	w := k.next(50)
	w.book, w.Facts.Publish, w.remembered = nil, false, k.memory[:1]
	w.remembered[0].Metrics = map[string]metric.BySuite{"a": {"local/bench": w.points}} // too thin to judge by
	blind := k.call(w, work.Nightly).Run(t.Context())
	expect.Equal(t, "status", blind.Record.Status, record.Passed)

	var err error
	w.book, w.Facts.Publish = k.book, true
	w.stored, err = stored.ReadRuns([]string{w.save(blind)})
	expect.NoError(t, err)
	run := k.call(w, work.Publish).Run(t.Context()).Record
	expect.Equal(t, "promoted", run.Promoted, false)
	expect.Contains(t, summary.Cause(&run), "ring is 50.0% worse")
}

func TestASiteThatIsDownIsToldOnceAndSoIsItsReturn(t *testing.T) {
	k := newWeek(t, 100)
	for range 2 {
		k.run(k.next(100).failing(errProject, "check pages"))
	}
	k.run(k.next(100))
	expect.List(t, k.events, "passed", "failed", "still-failing", "recovered")
}

func TestAnOptionalSiteThatIsDownWarnsOfTheBaselines(t *testing.T) {
	k := newWeek(t)
	k.config += "publish.pages.required = false\npublish.index.type = 'pypi'"
	expect.Contains(t, strings.Join(k.run(k.next(50).failing(errProject, "check pages")).Warnings, "\n"), "metrics may lack their baselines")
}

func TestTheEnginesBaselineOutlastsALongRegressionAndRunsThatPublishNothing(t *testing.T) {
	k := newWeek(t)
	k.book = nil
	for _, value := range steady {
		k.run(k.next(value))
	}
	for range 20 {
		trial := k.next(67)
		trial.Facts.Publish, trial.Options.AcceptRegression = false, "only a trial"
		expect.Equal(t, "the trial", k.run(trial).Status, record.Passed)
		k.nights--
		expect.Equal(t, "promoted", k.run(k.next(67)).Promoted, false)
	}
	expect.List(t, k.events[4:7], "passed", "failed", "still-failing")
}

func TestARedNightThatBuiltNothingIsNotLeftAsTheLastWord(t *testing.T) {
	k := newWeek(t)
	first := k.run(k.next(100))
	night := func(w *world) record.Run {
		w.Facts.Commit, w.last, w.Options.SkipUnchanged = first.Commit, first.History(), true
		return k.run(w)
	}
	expect.Equal(t, "unchanged since", night(k.next(100)).Unchanged, first.Date)
	night(k.next(100).failing(errProject, "image a"))
	expect.Equal(t, "unchanged since", night(k.next(100)).Unchanged, "")
	expect.List(t, k.events, "passed", "failed", "recovered")
}
