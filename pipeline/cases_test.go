package pipeline_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/inventory"
	"nightwheel/pipeline/report"
)

const oneSuite = "lanes.a.python = '3.12'\npublish.pages.type = 'git'\n[suites.unit]\nrun = ['pytest']\n"

// counting is a night after those, on which each job runs so many cases in these commands.
func counting(t *testing.T, config string, cases *report.Cases, command string, nights ...report.Run) *world {
	w := later(t, config, nights...)
	w.cases, w.commands = cases, []report.Command{{Run: command, Outcome: report.Outcome{Status: report.Passed}}}
	return w
}

func twenty(t *testing.T, config string) report.Run {
	return counting(t, config, &report.Cases{Total: 20}, "pytest").run()
}

func TestFewerThanHalfTheCasesHoldANightBack(t *testing.T) {
	listed, sharded := strings.Replace(oneSuite, "'pytest'", "{ list = 'pick' }", 1), oneSuite+"shards = 2"
	const elsewhere = "\n[platforms.local]\nenv.HOST = 'new'"
	few := &report.Cases{Total: 9}
	for name, c := range map[string]struct {
		before, tonight string
		cases           *report.Cases
		command         string
		promoted        bool
	}{
		"none":                      {oneSuite, oneSuite, nil, "pytest", false},
		"fewer than half":           {oneSuite, oneSuite, few, "pytest", false},
		"most skipped":              {oneSuite, oneSuite, &report.Cases{Total: 20, Skipped: 11}, "pytest", false},
		"half":                      {oneSuite, oneSuite, &report.Cases{Total: 10}, "pytest", true},
		"in shards":                 {sharded, sharded, few, "pytest", false},
		"enough in all shards":      {sharded, sharded, &report.Cases{Total: 10}, "pytest", true},
		"a changed suite":           {oneSuite, oneSuite + "env.QUICK = 1", few, "pytest", true},
		"a changed platform":        {oneSuite, oneSuite + elsewhere, few, "pytest", false},
		"a list that picks others":  {listed, listed, few, "pytest test_a.py", true},
		"a list that picks as ever": {listed, listed, few, "pytest", false},
	} {
		run := counting(t, c.tonight, c.cases, c.command, twenty(t, c.before)).run()
		expect.Equal(t, name, []bool{run.Promoted, run.Status == report.Passed}, []bool{c.promoted, c.promoted})
		if !c.promoted {
			expect.Contains(t, run.Cause(), "on the last promoted night", "--accept-regression")
		}
	}
}

func TestALossOfCasesStandsUntilItIsAccepted(t *testing.T) {
	good, few := twenty(t, oneSuite), &report.Cases{Total: 3}
	w := counting(t, oneSuite, few, "pytest", good)
	red := w.pipeline().Run(t.Context())
	expect.Same(t, counting(t, oneSuite, few, "pytest", red.Record, good).run().Promoted, false)
	again, _ := counting(t, oneSuite, few, "pytest", red.Record, good).rerun(w.save(red))
	expect.Same(t, again.Promoted, false)

	accepting := counting(t, oneSuite, few, "pytest", red.Record, good)
	accepting.Options.AcceptRegression = "moved to another repository"
	accepted, _ := accepting.rerun(w.save(red))
	expect.Contains(t, accepted.Summary(), "passed, promoted\n", "accepted: moved to another repository")
	expect.Same(t, counting(t, oneSuite, few, "pytest", accepted, red.Record, good).run().Promoted, true)
}

func TestRunsMadeApartAndSpreadNightsAreHeldToTheLastNightsCases(t *testing.T) {
	good := twenty(t, publishing)
	tested := counting(t, publishing, nil, "pytest").test(wheels(t))
	for _, run := range []report.Run{
		counting(t, publishing, nil, "pytest", good).publish(tested),
		planned(counting(t, publishing, nil, "pytest", good)).attempt(),
	} {
		expect.Same(t, run.Promoted, false)
		expect.Contains(t, run.Cause(), "ran 0 test cases, and on the last promoted night 20")
	}
}

func TestWhichNightTheCasesAreHeldAgainst(t *testing.T) {
	good := twenty(t, oneSuite)
	for name, c := range map[string]struct {
		change   func(w *world, night *inventory.Lane)
		promoted bool
	}{
		"one that an older release recorded": {func(_ *world, night *inventory.Lane) { night.Suites = nil }, false},
		"one of a later date":                {func(_ *world, night *inventory.Lane) { night.Date = "2027-01-01" }, true},
		"the engine's, with no site": {
			func(w *world, _ *inventory.Lane) { w.last, w.remembered = nil, w.last }, false,
		},
		"a published one before a trial": {func(w *world, night *inventory.Lane) {
			trial := *night
			trial.Cases, night.Published = nil, true
			w.last, w.remembered = nil, inventory.History{trial, *night}
		}, false},
		"the branch's own before another's": {func(w *world, night *inventory.Lane) {
			own := *night
			own.Cases, own.Date, night.Branch = nil, "2026-12-01", "next"
			w.last = append(w.last, own)
		}, true},
	} {
		w := counting(t, oneSuite, nil, "pytest", good)
		c.change(w, &w.last[0])
		expect.Equal(t, name, w.run().Promoted, c.promoted)
	}
}
