package pipeline

import (
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/target"
)

func (p Pipeline) tonight() inventory.Occasion {
	return inventory.Occasion{Date: p.Plan.Facts.Date, Commit: p.Plan.Facts.Commit, Branch: p.Plan.Facts.Branch, Tier: p.Plan.Tier}
}

// history is what the sites know of earlier nights, and what the engine remembers.
func (p Pipeline) history(onSites inventory.Lanes, lanes ...build.Lane) inventory.Lanes {
	var remembered inventory.Lanes
	for _, lane := range lanes {
		remembered = append(remembered, lane.Cache.Nights...)
	}
	return onSites.Merge(remembered).Before(p.tonight())
}

// compare says what has moved since the last promoted night, and if something broke, all else that has changed.
func (p Pipeline) compare(ctx context.Context, tested results, onSites inventory.Lanes) results {
	history := p.history(onSites, tested.lanes()...)
	tonight, good := tested.inventory(), history.Good()
	r := results{history: history, moved: tonight.MovedSince(good)}
	for _, lane := range tonight {
		if last, known := good.Find(lane.Name); known && lane.Broke() && r.changes == nil {
			r.changes = &record.Changes{Date: last.Date, Commit: last.Commit, Others: tonight.ChangedSince(good)}
			r.changes.Commits, r.changes.Link = p.Source.Since(ctx, last.Commit)
		}
	}
	return r
}

// course says of a build or a job that broke since when it has, and how to repeat it.
func (p Pipeline) course(history inventory.Lanes, id plan.JobID, step string, outcome record.Outcome) record.Course {
	if !outcome.Status.Broke() {
		return record.Course{}
	}
	passed, broke := history.Course(id.Lane, step)
	return record.Course{LastPassed: passed.Date, LastPassedCommit: passed.Commit, FailingSince: broke.Date, Repeat: p.Plan.Repeat(id)}
}

// remember has the engine keep a full run for the next comparison.
func (p Pipeline) remember(ctx context.Context, tested results) results {
	tonight := tested.inventory()
	return sum(each(tested.built, func(built build.Result) (r results) {
		lane, _ := tonight.Find(built.Name)
		lane.Occasion, lane.Metrics = p.tonight(), (&record.Run{Jobs: tested.jobs}).Metrics(built.Name)
		lane.Promoted = tested.promoted && tested.gaps[built.Name] == ""
		lane.Published, lane.Heard = lane.Promoted && p.Plan.Publishes(), tested.heard
		if slices.ContainsFunc(tested.visits, func(v visit) bool { return v.Status.Broke() }) ||
			slices.ContainsFunc(tested.hooks, func(h record.Hook) bool { return h.Required && h.Status.Broke() }) {
			lane.Settings = "" // that target or hook is still owed this night
		}
		if err := p.Builder.Remember(ctx, built.Lane, built.Cache.Nights.With(lane)); err != nil {
			r.warnings = []string{fmt.Sprintf("the engine could not keep the packages of lane %s for the next night's comparison: %v", built.Name, err)}
		}
		return r
	})...)
}

func (r results) inventory() inventory.Lanes {
	return (&record.Run{Builds: r.builds, Installs: r.installs, Jobs: r.jobs}).Inventory()
}

// brief gives a build what its jobs need to know of earlier nights. That travels with the wheels, since a job may run where no site can be read.
func (p Pipeline) brief(ctx context.Context, lane builtLane, targets []openTarget) builtLane {
	return p.withBaselines(ctx, p.balance(ctx, lane, targets), targets)
}

// balance gives a new build the last night's times of its sharded suites. Sites are asked only for a lane that has some.
func (p Pipeline) balance(ctx context.Context, lane builtLane, targets []openTarget) builtLane {
	sharded := slices.DeleteFunc(slices.Clone(p.Plan.Sharded), func(j plan.JobID) bool { return j.Lane != lane.Name })
	if len(sharded) == 0 || !lane.ok() || p.Stored.Settles(lane.Planned()) {
		return lane
	}
	history := p.history(p.nightsOn(ctx, targets), lane.Lane)
	lane.Times = map[string]inventory.Times{}
	for _, job := range sharded {
		lane.Times[job.InLane()] = history.Times(lane.Name, job.InLane())
	}
	return lane
}

// nightsOn gives what the run's own site and those among the targets hold. The gate's turn reports one that cannot be read.
func (p Pipeline) nightsOn(ctx context.Context, targets []openTarget) inventory.Lanes {
	held, _ := p.Site.Holdings(ctx)
	nights := held.History
	for _, t := range targets {
		if site, isSite := t.Target.(target.Site); isSite && t.checked.Status == record.Passed {
			held, _ = site.Holdings(ctx)
			nights = append(nights, held.History...)
		}
	}
	return nights
}
