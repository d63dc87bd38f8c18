package pipeline

import (
	"context"
	"slices"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

// withCasesReviewed holds the number of each suite's test cases against the last promoted night.
// A release is not held to it, since a backport may well have fewer tests than the main branch.
func (p Pipeline) withCasesReviewed(ctx context.Context, r results, onSites inventory.Lanes) results {
	if p.Plan.Facts.IsRelease() || p.Plan.Tier != p.Plan.Config.Tier {
		return r
	}
	var last inventory.Lanes
	for _, lane := range r.lanes() {
		night, known := onSites.LastPromoted(lane.Name, p.tonight())
		if !known {
			night, known = p.lastRemembered(ctx, lane.Name, lane.Cache.Nights)
		}
		if known {
			last = append(last, night)
		}
	}
	jobs, warnings := gate.ReviewCases(p.Plan, &record.Run{Builds: r.builds, Jobs: r.jobs}, last)
	r.jobs, r.warnings = jobs, slices.Concat(r.warnings, warnings)
	return r
}

// lastRemembered prefers a night that was published. One that only passed counts if this checkout knows its commit.
func (p Pipeline) lastRemembered(ctx context.Context, lane string, nights inventory.Lanes) (inventory.Lane, bool) {
	published := slices.DeleteFunc(slices.Clone(nights), func(l inventory.Lane) bool { return !l.Published })
	if night, known := published.LastPromoted(lane, p.tonight()); known {
		return night, true
	}
	night, known := nights.LastPromoted(lane, p.tonight())
	if !known || night.Commit == p.Plan.Facts.Commit {
		return night, known
	}
	commits, _ := p.Source.Since(ctx, night.Commit)
	return night, len(commits) > 0
}
