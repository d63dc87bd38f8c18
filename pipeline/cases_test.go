package pipeline_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

const oneSuite = "lanes.a.python = '3.12'\npublish.pages.type = 'git'\n[suites.unit]\nrun = ['pytest']\n"

// counting is a night after those, on which each job runs so many cases in these commands.
func counting(t *testing.T, config string, cases *record.Cases, command string, nights ...record.Run) *world {
	w := later(t, config, nights...)
	w.cases, w.commands = cases, []record.Command{{Run: command, Outcome: record.Outcome{Status: record.Passed}}}
	return w
}

func twenty(t *testing.T, config string) record.Run {
	return counting(t, config, &record.Cases{Total: 20}, "pytest").run()
}

func TestFewerThanHalfTheCasesHoldANightBack(t *testing.T) {
	listed, sharded := strings.Replace(oneSuite, "'pytest'", "{ list = 'pick' }", 1), oneSuite+"shards = 2"
	const elsewhere = "\n[platforms.local]\nenv.HOST = 'new'"
	few := &record.Cases{Total: 9}
	for name, c := range map[string]struct {
		before, tonight string
		cases           *record.Cases
		command         string
		promoted        bool
	}{
		"none":                      {oneSuite, oneSuite, nil, "pytest", false},
		"fewer than half":           {oneSuite, oneSuite, few, "pytest", false},
		"most skipped":              {oneSuite, oneSuite, &record.Cases{Total: 20, Skipped: 11}, "pytest", false},
		"half":                      {oneSuite, oneSuite, &record.Cases{Total: 10}, "pytest", true},
		"in shards":                 {sharded, sharded, few, "pytest", false},
		"enough in all shards":      {sharded, sharded, &record.Cases{Total: 10}, "pytest", true},
		"a changed suite":           {oneSuite, oneSuite + "env.QUICK = 1", few, "pytest", true},
		"a changed platform":        {oneSuite, oneSuite + elsewhere, few, "pytest", false},
		"a list that picks others":  {listed, listed, few, "pytest test_a.py", true},
		"a list that picks as ever": {listed, listed, few, "pytest", false},
	} {
		run := counting(t, c.tonight, c.cases, c.command, twenty(t, c.before)).run()
		expect.Equal(t, name, []bool{run.Promoted, run.Status == record.Passed}, []bool{c.promoted, c.promoted})
		if !c.promoted {
			expect.Contains(t, summary.Cause(&run), "on the last promoted night", "--accept-regression")
		}
	}
}

func TestALossOfCasesStandsUntilItIsAccepted(t *testing.T) {
	good, few := twenty(t, oneSuite), &record.Cases{Total: 3}
	w := counting(t, oneSuite, few, "pytest", good)
	red := w.pipeline(work.Nightly).Run(t.Context())
	expect.Same(t, counting(t, oneSuite, few, "pytest", red.Record, good).run().Promoted, false)
	again, _ := counting(t, oneSuite, few, "pytest", red.Record, good).rerun(w.save(red))
	expect.Same(t, again.Promoted, false)

	accepting := counting(t, oneSuite, few, "pytest", red.Record, good)
	accepting.Options.AcceptRegression = "moved to another repository"
	accepted, _ := accepting.rerun(w.save(red))
	expect.Contains(t, summary.Of(&accepted), "passed, promoted\n", "accepted: moved to another repository")
	expect.Same(t, counting(t, oneSuite, few, "pytest", accepted, red.Record, good).run().Promoted, true)
}

func TestRunsMadeApartAndSpreadNightsAreHeldToTheLastNightsCases(t *testing.T) {
	good := twenty(t, publishing)
	tested := counting(t, publishing, nil, "pytest").test(wheels(t))
	for _, run := range []record.Run{
		counting(t, publishing, nil, "pytest", good).publish(tested),
		planned(counting(t, publishing, nil, "pytest", good)).attempt(),
	} {
		expect.Same(t, run.Promoted, false)
		expect.Contains(t, summary.Cause(&run), "ran 0 test cases, and on the last promoted night 20")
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
			func(w *world, _ *inventory.Lane) { w.last, w.remembered = nil, nightsOf(w.last) }, false,
		},
		"a published one before a trial": {func(w *world, night *inventory.Lane) {
			trial := *night
			trial.Cases = nil
			w.last, w.remembered = nil, nightsOf(inventory.Lanes{trial, *night})
			w.remembered[1].Published = true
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
