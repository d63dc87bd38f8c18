package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/job/suite"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// These orders serve the morning after. Each takes one lane, and none reaches the gate.

// Shell opens a terminal on one rank of a job: the one that broke in the stored run, or else the only one selected.
func (p Pipeline) Shell(ctx context.Context, rank int) error {
	job, as, err := p.jobToVisit()
	switch {
	case err != nil:
		return err
	case rank < 0 || rank >= job.Suite.Nodes:
		return fmt.Errorf("%s has %s, counted from 0: there is no --rank %d", job.ID, words.Count(job.Suite.Nodes, "rank"), rank)
	case job.Skip != "":
		return fmt.Errorf("%s cannot start: %s", job.ID, job.Skip)
	}
	p.Plan = p.Plan.Only(job.ID)
	pre := p.preflight(ctx, p.toCompile()|plan.ForTest)
	if pre.stopped() {
		return errors.New(strings.Join(pre.errors, "\n"))
	}
	lane := p.compile(ctx, pre.lanes)[0]()
	if !lane.ok() {
		return fmt.Errorf("lane %s was not built, so only its image has a terminal: %s", lane.Name, words.Join("\n", lane.outcome.Reason, logtext.Excerpt(lane.Cause, lane.Tail)))
	}
	return p.Tester.Shell(ctx, job, lane.Result, suite.Seat{Rank: rank, As: as})
}

// jobToVisit also gives the command that broke, if one is known.
func (p Pipeline) jobToVisit() (none plan.Job, as plan.Step, _ error) {
	var names []string
	for _, job := range p.Plan.Jobs {
		if stored := p.Stored.Job(job.ID); stored.JobID == job.ID && stored.Status.Broke() {
			if command, broke := stored.FirstBroken(); broke && !command.Setup {
				as, _ = job.Step(command.Name)
			}
			return job, as, nil
		}
		names = slices.Compact(append(names, job.ID.Whole().String()))
	}
	if len(names) != 1 {
		return none, as, fmt.Errorf("the call selects %s: choose one with --lanes, --platforms and --suites%s",
			words.Count(len(names), "job"), words.Prefixed(", among ", words.Few(8, names)))
	}
	return p.Plan.Jobs[0], as, nil
}

// Probe builds the plan's one lane, and runs its one job or else the install, up to that many times until it does not pass.
// With no baselines it takes those that the engine remembers.
func (p Pipeline) Probe(ctx context.Context, install bool, times int, baselines metric.Baselines) record.Run {
	swaps, noSwap := p.fetchSwaps(ctx)
	if r := stop(p.Plan.MissingSecrets(p.toCompile()|plan.ForTest), noSwap); len(r.errors) > 0 {
		return p.report(r).Record
	}
	lane := p.compile(ctx, p.prepare(ctx, swaps, p.toCompile() != 0))[0]()
	if lane.Baselines = baselines; len(baselines) == 0 {
		lane.Baselines = p.rememberedBaselines(lane.Lane)
	}
	var r results
	for range times {
		if install {
			lane, r = p.stage(ctx, lane, nil)
		} else {
			r = p.test(ctx, lane, nil, nil)
		}
		if slices.ContainsFunc(slices.Concat(r.installs, r.jobs), func(j record.Job) bool { return j.Status != record.Passed }) {
			break
		}
	}
	return p.report(sum(lane.results(), r)).Record
}

// Recall adds to the sites' nights those that the engine remembers. That takes the image of each lane which no site knows.
func (p Pipeline) Recall(ctx context.Context, onSites inventory.Lanes) inventory.Lanes {
	var lanes []build.Lane
	for _, planned := range p.Plan.Lanes {
		if _, known := inventory.Lanes(onSites).Find(planned.Name); !known {
			lane, _ := p.Builder.Prepare(ctx, p.request(planned, nil, false)) // the first probe will meet any error again
			lanes = append(lanes, lane)
		}
	}
	return p.history(onSites, lanes...)
}
