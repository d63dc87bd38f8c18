package pipeline

import (
	"context"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

// These orders make up a night that is spread over CI. Each is a rerun of what the parts before it have left, so a second attempt needs nothing special.

// DoPart does the call's part.
func (p Pipeline) DoPart(ctx context.Context) Result {
	switch p.Part.Kind() {
	case spread.Plan:
		return p.planPart(ctx)
	case spread.Publish:
		return p.publishPart(ctx)
	}
	own, err := p.Part.Narrow(p.Plan)
	if err != nil {
		return p.finish(ctx, stop(err))
	}
	if p.Part.Kind() == spread.Build {
		all := p.Plan.Lanes
		p.Plan = own
		return p.buildPart(ctx, all)
	}
	// What a job needs of other parts has ended.
	for i, job := range own.Jobs {
		whole := p.Plan.Jobs[slices.IndexFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.ID == job.ID })]
		whole.Needs = slices.DeleteFunc(slices.Clone(whole.Needs), func(id plan.JobID) bool { return slices.Contains(job.Needs, id) })
		own.Jobs[i].Skip = whySkipped(whole, p.Stored.Job)
	}
	p.Plan = own
	return p.testPart(ctx)
}

var leftToPublish = results{withheld: []string{"this is one part of the night; the part that publishes decides"}}

// planPart refuses what can be known without an image or a platform, and names the other parts.
func (p Pipeline) planPart(ctx context.Context) Result {
	f := p.Plan.Facts
	night := spread.Facts{ID: f.Night, Date: f.Date, Commit: f.Commit, Previous: f.Previous, Branch: f.Branch, Version: f.Version, Tag: f.Tag}
	found := p.unchanged(ctx)
	if found.unchanged != "" {
		result := p.report(found)
		result.Parts = spread.Parts{}
		return result
	}
	parts, err := spread.Divide(p.Plan, night)
	refused := stop(err, p.Plan.MissingSecrets(plan.ForBuild|plan.ForTest), p.missingFiles())
	if len(refused.errors) > 0 {
		parts = spread.Report(p.Plan, night)
	}
	result := p.finish(ctx, found, refused, leftToPublish)
	result.Parts = parts
	return result
}

// buildPart builds one of all the lanes, stages it and installs it.
func (p Pipeline) buildPart(ctx context.Context, all []plan.Lane) Result {
	p, standing := p.lessWhatPassed()
	p.handsOn = p.Plan.UsesBuilds()
	needs := p.toCompile()
	if !p.Plan.Lanes[0].IsCompanion {
		needs |= plan.ForPublish
	}
	pre := p.preflight(ctx, needs)
	if pre.stopped() {
		result := p.finish(ctx, standing, pre.results, p.notRun(pre.lanes[:1], nil), leftToPublish)
		return result.marked(slices.ContainsFunc(result.Wheels, (*wheel.Wheel).Shared))
	}
	built := p.brief(ctx, p.compile(ctx, pre.lanes)[0](), pre.targets)
	if built.Yields(all) {
		pre.targets = nil // it would displace the wheel of that name which is tested
	}
	lane, staged := p.stage(ctx, built, pre.targets)
	return p.finish(ctx, standing, pre.results, lane.results(), staged, leftToPublish).marked(built.MayShare())
}

func (r Result) marked(shared bool) Result {
	r.Record.Part += words.When(shared, spread.SharedMark)
	return r
}

// testPart runs some of a lane's jobs. It makes no image if none of them is left, or can run.
func (p Pipeline) testPart(ctx context.Context) Result {
	installs := slices.DeleteFunc(slices.Clone(p.Stored.Installs), func(j record.Job) bool { return j.Lane != p.Part.Lane() })
	p, standing := p.lessWhatPassed()
	pre := preflight{lanes: p.bare(nil)}
	if whyUnfit(p.Stored.Holds(p.Plan.Lanes[0]), installs) == "" && slices.ContainsFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.Skip == "" }) {
		pre = p.preflight(ctx, plan.ForTest)
	}
	var tested results
	if pre.stopped() {
		tested = p.notRun(nil, p.Plan.Jobs)
	} else {
		lane := p.storedBuild(pre.lanes[0])
		if tested = sum(lane.results(), p.test(ctx, lane, installs, pre.broken)); !lane.ok() && p.Stored.Holds(lane.Planned()) {
			// The build's own part has not seen this fault.
			fault := "lane " + lane.Name + " on " + p.Part.Platform() + ": " + lane.outcome.Reason
			if slices.ContainsFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.Decisive() }) {
				tested.errors = append(tested.errors, fault)
			} else {
				tested.warnings = append(tested.warnings, fault)
			}
		}
	}
	result := p.finish(ctx, standing, pre.results, tested, leftToPublish)
	result.Wheels, result.Sdists = nil, nil // they stay with the build
	return result
}

// publishPart ends the night as it stands. It builds and tests nothing, so what no part has reported did not run.
func (p Pipeline) publishPart(ctx context.Context) Result {
	reported, jobs := results{errors: p.Stored.Errors, warnings: p.Stored.Warnings}, p.storedJobs()
	for _, planned := range p.Plan.Jobs {
		if i := slices.IndexFunc(jobs, func(j record.Job) bool { return j.JobID == planned.ID }); i >= 0 {
			reported.jobs = append(reported.jobs, jobs[i])
		} else {
			reported.jobs = append(reported.jobs, p.recordOf(planned, record.Job{}, stored.Unreported))
		}
	}
	p, reported = p.beside(reported)
	return p.runBeside(ctx, reported)
}
