package pipeline_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

func optional(config string, lanes ...string) string {
	for _, lane := range lanes {
		config = strings.Replace(config, `variant = "`+lane+`"`, `variant = "`+lane+`", required = false`, 1)
	}
	return config
}

func TestAnOptionalLaneIsPromotedOnlyIfAllOfItsOwnPassed(t *testing.T) {
	w := newWorld(t, optional(publishing, "b")).failing(errProject, "test b/local/bench")
	expect.Equal(t, "gaps", len(w.run().Gaps), 0)
	expect.List(t, w.called("promote"), everywhere...)

	for _, call := range []string{"image b", "build b", "stage index b", "stage own b", "install b", "test b/local/unit", "test b/local/ring", "hook record b", "hook record b/local/unit"} {
		w := newWorld(t, optional(publishing, "b")).failing(errProject, call)
		run := w.run()
		expect.Equal(t, call, []any{run.Status, run.Promoted, len(run.Gaps)}, []any{record.Passed, true, 1})
		expect.List(t, w.called("promote"), "promote pages a", "promote mirror a", "promote index a", "promote own a")
		expect.Contains(t, summary.Of(&run), "passed, promoted without 1 optional lane", "failed (optional)", "Optional lanes that were not promoted")
		expect.Contains(t, strings.Join(w.called("remember"), ","), "remember b as unpromoted")
		expect.Same(t, []bool{run.History()[0].Promoted, run.History()[1].Promoted}, []bool{true, false})
	}
}

func TestAnOptionalTargetThatRefusesAnOptionalLaneTakesTheOthers(t *testing.T) {
	w := newWorld(t, optional(publishing, "a")).failing(errProject, "stage mirror a")
	expect.Contains(t, strings.Join(w.run().Warnings, "\n"), "mirror did not take the optional lane a")
	expect.List(t, w.called("promote"), "promote pages b a", "promote mirror b", "promote index b a", "promote own b a")
}

func TestAPartOfARunPassesOnAnOptionalLaneThatDoes(t *testing.T) {
	w := newWorld(t, optional(twoLanes, "b"))
	w.Options.Lanes, w.Options.Suites = []string{"b"}, []string{"unit"}
	expect.Same(t, w.run().Status, record.Passed)
	expect.Same(t, w.failing(errProject, "test b/local/unit").run().Status, record.Failed)
	expect.Same(t, w.failing(errProject, "build b").pipeline(work.Wheels).Run(t.Context()).Record.Status, record.Failed)
}

func TestAnOptionalLaneIsNotPromotedWithoutTheRequiredOnes(t *testing.T) {
	w := newWorld(t, optional(publishing, "b")).failing(errProject, "test a/local/unit")
	expect.Same(t, w.run().Status, record.Failed)
	expect.List(t, w.called("promote"))
}

func TestANightOfOptionalLanesFailsOnlyIfNoneIsLeft(t *testing.T) {
	w := newWorld(t, optional(twoLanes, "a", "b")).failing(errProject, "build a")
	expect.Same(t, w.run().Status, record.Passed)
	expect.List(t, w.called("promote"), "promote own b")

	w = newWorld(t, optional(twoLanes, "a", "b")).failing(errProject, "build a", "install b")
	run := w.run()
	expect.Same(t, []any{run.Status, run.Promoted}, []any{record.Failed, false})
	expect.Contains(t, strings.Join(run.Withheld, "\n"), "lane a has no build", "lane b did not install")
}

func TestASpreadNightIsPromotedWhateverBecomesOfAnOptionalLanesParts(t *testing.T) {
	for _, call := range []string{"build b", "check platform far", "test b/far/unit@2"} {
		c := planned(newWorld(t, optional(sharded, "b")+"platforms = { near.lanes = ['a'], far.lanes = ['b'] }").failing(errMachinery, call))
		night := c.attempt()
		expect.Equal(t, call, []any{night.Status, night.Promoted, len(night.Gaps)}, []any{record.Passed, true, 1})
		expect.List(t, c.called("promote pages"), "promote pages a")
	}
	night := planned(newWorld(t, optional(sharded, "b"))).attempt("build+b")
	expect.Same(t, []any{night.Status, len(night.Gaps)}, []any{record.Passed, 1})
}
