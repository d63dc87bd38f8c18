// Package pipeline takes a plan through its stages. This file has their order, for each function.
// The stages' work lies behind the interfaces of stages.go, so all here is plain Go.
package pipeline

import (
	"context"
	"slices"
	"sync"
	"time"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/record/artifacts"
)

// Pipeline is a plan, and what carries it out. A run changes none of it: stages take values and give values.
type Pipeline struct {
	ID      string
	Started time.Time
	Plan    *plan.Plan
	// Stored is the wheels or the runs that the call brought, if it did.
	Stored *stored.Runs
	// Part is set if the night is spread over CI.
	Part spread.Part
	// handsOn is set if other calls will take the builds.
	handsOn bool

	Source    Source
	Builder   Builder
	Tester    Tester
	Hooks     Hooks
	Targets   Targets
	Site      OwnSite
	Steps     *Steps
	Artifacts artifacts.Folder
}

// Run goes through all stages, unless it may skip a night on which nothing has changed.
func (p Pipeline) Run(ctx context.Context) Result {
	found := p.unchanged(ctx)
	if found.unchanged != "" {
		return p.report(found)
	}
	return p.runBeside(ctx, found)
}

// Rerun does only what did not pass in the stored run. The gate sees the rest too.
func (p Pipeline) Rerun(ctx context.Context) Result {
	p, standing := p.lessWhatPassed()
	return p.runBeside(ctx, standing)
}

// runBeside goes through all stages, for a plan that lacks the jobs which stand already.
func (p Pipeline) runBeside(ctx context.Context, standing results) Result {
	// Whatever can be known to be wrong is refused before the compile.
	pre := p.preflight(ctx, p.toCompile()|plan.ForTest|plan.ForPublish)
	if pre.stopped() {
		return p.finish(ctx, aRun, standing, pre.results, p.notRun(pre.lanes, p.Plan.Jobs))
	}
	// Each lane goes at its own pace, and fails by itself.
	lanes := each(p.compile(ctx, pre.lanes), func(compiled func() builtLane) results {
		defer p.warm(ctx, compiled())()
		// The wheels go onto every site, and are installed from there as a user would.
		lane, staged := p.stage(ctx, p.brief(ctx, compiled(), pre.targets), pre.targets)
		told := sum(p.hooksAfterBuild(ctx, lane), p.hooksAfterJobs(ctx, lane, standing.jobs...))
		// The suites run on those very bytes.
		return sum(lane.results(), staged, told, p.test(ctx, lane, staged.installs, pre.broken))
	})
	// The gate says what has earned a promotion, and the targets carry that out.
	tested := p.withMetricsReviewed(sum(standing, pre.results, sum(lanes...)).withShardsJudged())
	tested = p.withInstallsJudged(tested)
	return p.finish(ctx, aRun, p.promote(ctx, tested, pre.targets))
}

// Wheels only builds.
func (p Pipeline) Wheels(ctx context.Context) Result {
	partial := results{withheld: []string{"the call only builds"}}
	p.handsOn = true
	pre := p.preflight(ctx, plan.ForBuild)
	if pre.stopped() {
		return p.finish(ctx, pre.results, p.notRun(pre.lanes, nil), partial)
	}
	lanes := each(p.compile(ctx, pre.lanes), func(compiled func() builtLane) results { return p.brief(ctx, compiled(), nil).results() })
	return p.finish(ctx, pre.results, sum(lanes...), partial)
}

// Test tests the stored wheels.
func (p Pipeline) Test(ctx context.Context) Result {
	partial := results{withheld: []string{"the call only tests: give its artifacts to publish --runs"}}
	pre := p.preflight(ctx, plan.ForTest)
	if pre.stopped() {
		return p.finish(ctx, pre.results, p.notRun(pre.lanes, p.Plan.Jobs), partial)
	}
	lanes := each(pre.lanes, func(prepared preparedLane) results {
		lane := p.withBaselines(ctx, p.storedBuild(prepared), nil)
		return sum(lane.results(), p.test(ctx, lane, nil, pre.broken))
	})
	tested := sum(lanes...).withShardsJudged()
	return p.finish(ctx, pre.results, tested, p.compare(ctx, tested, nil), partial)
}

// Publish promotes the wheels of the stored runs, if together those passed.
func (p Pipeline) Publish(ctx context.Context) Result {
	jobs := results{jobs: p.storedJobs()}
	// Nothing is even staged for runs that prove too little.
	if refusal, proven := p.vouchForStored(); !proven {
		return p.finish(ctx, aRun, jobs, refusal)
	}
	pre := p.preflight(ctx, plan.ForPublish)
	if pre.stopped() {
		return p.finish(ctx, aRun, jobs, pre.results, p.notRun(pre.lanes, nil))
	}
	lanes := each(pre.lanes, func(prepared preparedLane) results {
		lane, staged := p.stage(ctx, p.withBaselines(ctx, p.storedBuild(prepared), pre.targets), pre.targets)
		// Hooks catch up, since the calls that built and tested did not say publish.
		return sum(lane.results(), staged, p.hooksAfterBuild(ctx, lane), p.hooksAfterJobs(ctx, lane, jobs.jobs...))
	})
	tested := p.withMetricsReviewed(sum(jobs, pre.results, sum(lanes...)))
	tested = p.withInstallsJudged(tested)
	return p.finish(ctx, aRun, p.promote(ctx, tested, pre.targets))
}

// aRun marks the results of a call that ends a run, as opposed to one that does a part of it.
var aRun = results{whole: true}

// finish lets the hooks and the people hear of the run, passed or not, fills the caches, and puts the report together.
func (p Pipeline) finish(ctx context.Context, parts ...results) Result {
	all := sum(parts...)
	if all = sum(all, p.hooksAfterRun(ctx, all)); all.whole {
		all = sum(all, p.chronicle(ctx, all))
	}
	if all.memorable {
		all = sum(all, p.remember(ctx, all))
	}
	stashed := each(all.built, func(b build.Result) []string { return p.Builder.Stash(ctx, b.Lane) })
	return p.report(sum(all, results{warnings: slices.Concat(stashed...)}))
}

// each calls do for all items at once, and gives the results in the items' order.
func each[T, R any](items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = do(item) })
	}
	group.Wait()
	return results
}
