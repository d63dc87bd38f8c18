package work

import (
	"errors"
	"fmt"
	"slices"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/job/suite"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/words"
)

// A Function gives the work of one of the module's functions.
type Function func(Call) (Work, error)

var (
	wholeRun = Stages{Needs: plan.ForTest, Checks: true, ReadsHistory: true, Staging: true, Ends: true}
	doAll    = rules{builds: always(Do), jobs: Do}
)

// Nightly goes through all stages. A release differs only in its plan.
func Nightly(c Call) (Work, error) {
	w := c.resolve(c.Plan, doAll, wholeRun)
	w.MaySkip = c.maySkip()
	return w, nil
}

func (c Call) maySkip() bool {
	p := c.Plan
	return p.Options.SkipUnchanged && !p.Options.ClearCache && p.MayPromote() && !p.Facts.IsRelease()
}

// Rerun does only what did not pass in the stored run. The gate sees the rest too.
func Rerun(c Call) (Work, error) {
	if c.Plan.Options.Selects() {
		return Work{}, errors.New("rerun runs all that is left, so that no failure is lost: " +
			"leave out --lanes, --platforms, --suites and --build-only, or run a part with test --wheels")
	}
	return c.resolve(c.Plan, doAll, wholeRun), nil
}

// Wheels only builds.
func Wheels(c Call) (Work, error) {
	stages := Stages{Checks: true, ReadsHistory: true, HandsOn: true, Withheld: []string{"the call only builds"}}
	return c.resolve(c.Plan.Without(func(plan.JobID) bool { return true }), doAll, stages), nil
}

// Test tests the stored wheels.
func Test(c Call) (Work, error) {
	w := c.resolve(c.Plan, rules{builds: always(Reuse), jobs: Do}, Stages{
		Needs: plan.ForTest, Checks: true, ReadsHistory: true,
		Withheld: []string{"the call only tests: give its artifacts to publish --runs"},
	})
	for i := range w.Lanes {
		lane := &w.Lanes[i]
		// The wheels' folder has no logs, and their build may have had no site in sight.
		lane.Retested, lane.Stored.Log = true, ""
		if previous := lane.Stored.Previous; previous != nil && *previous == "" {
			lane.Stored.Previous = nil
		}
	}
	return w, nil
}

// Publish promotes the wheels of the stored runs. Nothing is even staged unless together those have passed.
func Publish(c Call) (Work, error) {
	w := c.resolve(c.Plan, rules{builds: always(Reuse), jobs: Report}, wholeRun)
	s := c.Stored
	e := gate.Evidence{Plan: c.Plan, Tier: s.Tier, Errors: s.Errors, Builds: s.Builds, Jobs: gate.JudgeShards(s.Jobs)}
	for _, job := range w.Jobs {
		if job.Stored.Outcome == testedAnother {
			e.Jobs = append(e.Jobs, job.Stored)
		}
	}
	if w.Withheld = gate.Decide(e).Unproven; len(w.Withheld) > 0 {
		w.Refusals, w.Staging = []string{"these runs have not passed every required job for the same wheels"}, false
		for i, lane := range w.Lanes {
			if lane.Stored.Status != "" {
				w.Lanes[i].Action = Report
			}
		}
	}
	return w, nil
}

// Shell opens a terminal on one rank of a job: the one that broke in the stored run, or else the only one selected.
func Shell(rank int) Function {
	return func(c Call) (Work, error) {
		job, step, err := c.jobToVisit()
		switch {
		case err != nil:
			return Work{}, err
		case rank < 0 || rank >= job.Suite.Nodes:
			ranks := words.Count(job.Suite.Nodes, "rank")
			return Work{}, fmt.Errorf("%s has %s, counted from 0: there is no --rank %d", job.ID, ranks, rank)
		case job.Skip != "":
			return Work{}, fmt.Errorf("%s cannot start: %s", job.ID, job.Skip)
		}
		c.Stored.Jobs = nil // one that has passed runs too
		stages := Stages{Needs: plan.ForTest, Checks: true, Terminal: &suite.Seat{Rank: rank, As: step}}
		return c.resolve(c.Plan.Only(job.ID), rules{only: []string{job.ID.Lane}, builds: always(Do)}, stages), nil
	}
}

// jobToVisit also gives the command that broke, if one is known.
func (c Call) jobToVisit() (none plan.Job, step plan.Step, _ error) {
	var names []string
	for _, job := range c.Plan.Jobs {
		if earlier := c.Stored.Job(job.ID); earlier.Status != "" && earlier.Status.Broke() {
			if command, broke := earlier.FirstBroken(); broke && !command.Setup {
				step, _ = job.Step(command.Name)
			}
			return job, step, nil
		}
		names = slices.Compact(append(names, job.ID.Whole().String()))
	}
	if len(names) != 1 {
		return none, step, fmt.Errorf("the call selects %s: choose one with --lanes, --platforms and --suites%s",
			words.Count(len(names), "job"), words.Prefixed(", among ", words.Few(8, names)))
	}
	return c.Plan.Jobs[0], step, nil
}

// BisectStep builds the plan's first lane, and runs its one job or else the install, up to so many times.
func BisectStep(install bool, times int, baselines metric.Baselines) Function {
	return func(c Call) (Work, error) {
		stages := Stages{Needs: plan.ForTest, Staging: install, Repeats: times - 1}
		stages.SkipsAudit = install || len(c.Plan.Jobs) > 0
		w := c.resolve(c.Plan, rules{only: []string{c.Plan.Lanes[0].Name}, builds: always(Do)}, stages)
		w.Needs &^= plan.ForPublish
		w.Lanes[0].Stored.Baselines, w.Lanes[0].Retested = baselines, true
		return w, nil
	}
}

// Inspect makes the images for a function that builds nothing to keep, such as doctor.
func Inspect(c Call) (Work, error) { return c.resolve(c.Plan, doAll, Stages{Checks: true}), nil }
