// Package pipeline carries out a plan on the Dagger engine. This file lists the
// stages in order; each has a file of its own.
package pipeline

import (
	"context"
	"sync"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/plan"
)

var dag = dagger.Connect()

// Run goes through all stages.
func (p *Pipeline) Run(ctx context.Context) (*Result, error) {
	// Whatever can be known to be wrong is refused before the compile.
	if p.ready(ctx, plan.ForBuild|plan.ForTest|plan.ForPublish) {
		// Each lane goes at its own pace, and fails by itself.
		p.eachLane(func(l *lane) {
			p.build(ctx, l) // compile, and check the wheels
			p.stage(ctx, l) // put them on the site, and install them as a user would
			p.hooksAfterBuild(ctx, l)
			p.test(ctx, l) // run the suites on those very bytes
		})
		// Only what passed every required job is promoted and uploaded.
		p.promote(ctx)
	}
	// Hooks hear of every run, passed or not.
	p.hooksAfterRun(ctx)
	return p.finish()
}

// Wheels only builds.
func (p *Pipeline) Wheels(ctx context.Context) (*Result, error) {
	if p.ready(ctx, plan.ForBuild) {
		p.eachLane(func(l *lane) { p.build(ctx, l) })
	}
	p.run.Withheld = []string{"the call only builds"}
	return p.finish()
}

// Test tests the wheels that the call brought.
func (p *Pipeline) Test(ctx context.Context) (*Result, error) {
	if p.ready(ctx, plan.ForTest) {
		p.eachLane(func(l *lane) {
			p.adopt(l)
			p.test(ctx, l)
		})
	}
	p.run.Withheld = []string{"the call only tests: give its artifacts to publish --runs"}
	return p.finish()
}

// Publish promotes the wheels of the runs that the call brought, if together those passed.
func (p *Pipeline) Publish(ctx context.Context) (*Result, error) {
	if p.proven() && p.ready(ctx, plan.ForPublish) {
		p.eachLane(func(l *lane) {
			p.adopt(l)
			p.stage(ctx, l)
			p.hooksAfterEarlierJobs(ctx, l)
		})
		p.promote(ctx)
	}
	p.hooksAfterRun(ctx)
	return p.finish()
}

func (p *Pipeline) eachLane(do func(*lane)) { each(p.lanes, do) }

// each calls do for all items at once, and waits.
func each[T any](items []T, do func(T)) {
	var group sync.WaitGroup
	for _, item := range items {
		group.Go(func() { do(item) })
	}
	group.Wait()
}
