package pipeline

import (
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/target"
)

// unchanged ends a night that would only repeat the last promoted one. In any doubt the night goes on, with those results.
// It asks what is cheap first, so a night with a new commit makes no image here.
func (p Pipeline) unchanged(ctx context.Context) (r results) {
	if !p.Plan.Options.SkipUnchanged || p.Plan.Options.ClearCache || !p.Plan.MayPromote() || p.Plan.Facts.IsRelease() {
		return r
	}
	sites, needsMemory := p.witnesses(ctx)
	for _, lane := range p.Plan.Lanes {
		known := sites
		if needsMemory && p.Part.Name != "" {
			// The engine that plans has not seen the night end.
			known = append(slices.Clip(sites), p.Builder.Recall(ctx, lane.Name))
		}
		if _, repeats := p.repeats(lane, known); !repeats {
			return r
		}
	}
	if nights, _, _ := nightsIn(ctx, p.books(nil), 1); nights.Owes() {
		return r
	}
	if i := slices.IndexFunc(p.Plan.Lanes, func(l plan.Lane) bool { return l.Dockerfile != "" || !l.Wheel }); i >= 0 {
		r.warnings = []string{fmt.Sprintf("skip-unchanged cannot tell what the image of lane %s would hold tonight, so the night was not skipped", p.Plan.Lanes[i].Name)}
		return r
	}

	var date string
	for _, lane := range p.prepare(ctx, nil, true) {
		known := sites
		if needsMemory {
			known = append(slices.Clip(sites), lane.Cache.Nights)
		}
		last, repeats := p.repeats(lane.Planned(), known)
		outcome := lane.outcome
		if repeats && !outcome.Status.Broke() {
			repeats, outcome = p.hasPackagesOf(ctx, lane, last)
		}
		if outcome.Status.Broke() {
			return results{warnings: []string{fmt.Sprintf("skip-unchanged could not check lane %s, so the night was not skipped: %s", lane.Name, outcome.Reason)}}
		} else if !repeats {
			return r
		}
		date = last.Date
	}
	return results{unchanged: date, withheld: []string{"the commit, the config, the images and the packages are those of the night that was promoted on " + date}}
}

// witnesses gives the nights of each site that the run would promote on. The lanes' memory must speak for any other target, and for required hooks.
func (p Pipeline) witnesses(ctx context.Context) (sites []inventory.Lanes, needsMemory bool) {
	if p.Plan.Facts.HasSite {
		own, _ := p.Site.Holdings(ctx) // one that cannot be read has no nights
		sites = append(sites, own.History)
	}
	for _, planned := range p.Plan.Targets {
		if !planned.Promotes {
			continue
		}
		t, err := p.Targets.Open(planned, nil)
		if site, isSite := t.(target.Site); isSite && err == nil && p.Plan.Opens(planned) == nil {
			held, _ := site.Holdings(ctx)
			sites = append(sites, held.History)
		} else {
			needsMemory = true
		}
	}
	return sites, needsMemory || len(sites) == 0 || slices.ContainsFunc(p.Plan.Hooks, func(h config.Hook) bool { return h.Required })
}

// repeats is whether, for every witness, the lane's newest night was promoted and had tonight's commit and settings.
func (p Pipeline) repeats(lane plan.Lane, witnesses []inventory.Lanes) (last inventory.Lane, _ bool) {
	for _, nights := range witnesses {
		newest, _ := inventory.Lanes(nights.Before(p.tonight())).Find(lane.Name)
		if !newest.Promoted || newest.Commit != p.Plan.Facts.Commit || newest.Settings != lane.Settings || last.Date != "" && newest.Date != last.Date {
			return last, false
		}
		last = newest
	}
	return last, true
}

func (p Pipeline) hasPackagesOf(ctx context.Context, lane preparedLane, last inventory.Lane) (same bool, _ record.Outcome) {
	outcome := p.Steps.do(ctx, "check", "the packages of "+lane.Name, func(ctx context.Context) error {
		tonight, err := p.Builder.Foresee(ctx, lane.Lane, last, p.Plan.Jobs)
		same = last.Has(tonight)
		return err
	})
	return same, outcome
}
