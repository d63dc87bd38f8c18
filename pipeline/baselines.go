package pipeline

import (
	"context"
	"slices"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
)

// measured gives a lane's jobs that have metrics.
func (p Pipeline) measured(lane string) []plan.Job {
	return slices.DeleteFunc(p.Plan.AllJobs(), func(j plan.Job) bool { return j.ID.Lane != lane || len(j.Suite.Metrics) == 0 })
}

// Recent gives the nights that baselines rest on, if any lane has metrics.
func (p Pipeline) Recent(ctx context.Context) (nights health.Nights) {
	if slices.ContainsFunc(p.Plan.Lanes, func(l plan.Lane) bool { return len(p.measured(l.Name)) > 0 }) {
		nights, _, _ = nightsIn(ctx, p.books(nil), 0) // who asks has reported a site that cannot be read
	}
	return nights
}

// withBaselines gives a build those that its metrics are held against: the sites', else those that it has brought, else the engine's.
// The build fails if a site that the run needs cannot give them, as a regression would pass unseen.
func (p Pipeline) withBaselines(ctx context.Context, lane builtLane, targets []openTarget) builtLane {
	jobs := p.measured(lane.Name)
	if len(jobs) == 0 || !lane.ok() || p.Plan.Facts.IsRelease() {
		return lane
	}
	nights, unread, err := nightsIn(ctx, p.books(targets), 0)
	if onSites, known := nights.Baselines(lane.Name); known {
		lane.Baselines = onSites
	} else if len(lane.Baselines) == 0 {
		lane.Baselines = p.rememberedBaselines(lane.Lane)
		for _, why := range unread {
			lane.Warnings = append(slices.Clip(lane.Warnings), "metrics may lack their baselines, since "+why)
		}
	}
	if slices.ContainsFunc(jobs, func(j plan.Job) bool { return j.Suite.AllowedLoss() > 0 }) {
		lane.outcome = inSequence(lane.outcome, outcomeOf(err))
	}
	return lane
}

// rememberedBaselines rest on the nights that were published. Only a run that publishes nothing may make do with the others of its branch.
func (p Pipeline) rememberedBaselines(lane build.Lane) metric.Baselines {
	var published, own []metric.BySuite
	for _, night := range lane.Cache.Nights {
		if night.Published {
			published = append(published, night.Metrics)
		} else if night.Promoted && night.Branch == p.Plan.Facts.Branch {
			own = append(own, night.Metrics)
		}
	}
	if len(published) == 0 && !p.Plan.Publishes() {
		return metric.BaselinesOf(own)
	}
	return metric.BaselinesOf(published)
}

// withMetricsReviewed holds the jobs that passed in other calls against the baselines of this one, which may know more.
func (p Pipeline) withMetricsReviewed(r results) results {
	r.jobs = slices.Clone(r.jobs)
	for _, built := range r.built {
		for _, planned := range p.measured(built.Name) {
			i := slices.IndexFunc(r.jobs, func(j record.Job) bool { return j.JobID == planned.ID && j.Status == record.Passed })
			if i < 0 {
				continue
			}
			job := &r.jobs[i]
			job.Metrics = planned.Judge(built.Baselines).Review(job.Metrics)
			if reason := record.Regression(job.Metrics); reason != "" {
				job.Status, job.Flaky, job.Reason = record.Failed, false, reason+"; it ran without this baseline, so rerun it to have it measured again"
			}
		}
	}
	return r
}
