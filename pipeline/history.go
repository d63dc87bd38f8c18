package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
)

// readHistory starts the call's one reading of earlier nights. It goes on beside the stages that do not need them.
func (p Pipeline) readHistory(ctx context.Context, s state) state {
	s.history = func() history.History { return history.History{} }
	if !p.ReadsHistory {
		return s
	}
	// A run that neither publishes nor has a use for them leaves the targets alone.
	var targets []openTarget
	if p.Plan.Facts.Publish || p.Plan.HasLists() || p.Plan.HasMetrics("") {
		targets = s.targets
	}
	sites, memory := p.sites(targets, p.Plan.HasLists() && p.Part.Kind() != spread.Plan), p.Memory(s.images())
	s.history = sync.OnceValue(func() history.History { return history.Read(ctx, p.Plan, sites, memory, health.Shown) })
	go s.history()
	return s
}

// History is for a function that only looks at so many earlier nights. The engine's need the image of a lane.
func (p Pipeline) History(ctx context.Context, count int, withMemory bool) history.History {
	var memory history.Store
	if withMemory {
		p.Lanes = p.Lanes[:1]
		memory = p.Memory(p.makeImages(ctx, state{}).images())
	}
	return history.Read(ctx, p.Plan, p.sites(p.openTargets(ctx, state{}).targets, true), memory, count)
}

// sites gives the run's own and those among the targets. One whose secrets the call lacks is tried only if it may be
// public and there is no other way to know, since an attempt can take long to fail.
func (p Pipeline) sites(targets []openTarget, tryAll bool) []history.Source {
	own := p.Plan.Facts.HasSite && p.Plan.MayPromoteOnOwnSite()
	sites := []history.Source{{Store: p.Site, Promotes: own, Required: own}}
	for _, t := range targets {
		if !t.planned.IsSite() {
			continue
		}
		locked := p.Plan.Opens(t.planned)
		source := history.Source{
			Target: t.planned.Name, Promotes: t.planned.Promotes && locked == nil, Required: t.planned.Required,
		}
		if source.Store, _ = t.site(); t.fault != nil || !tryAll {
			source.Err = cmp.Or(locked, t.fault)
		}
		sites = append(sites, source)
	}
	return sites
}

// skipIfUnchanged ends a night that would only repeat the last promoted one. In any doubt the night goes on.
func (p Pipeline) skipIfUnchanged(ctx context.Context, s state) state {
	if !p.MaySkip || s.stopped() {
		return s
	}
	last := gate.Repeated(p.Plan, s.history())
	if last == nil {
		return s
	}
	for _, l := range s.lanes {
		if l.Dockerfile != "" || !l.Wheel {
			return s.withWarnings("skip-unchanged cannot tell what the image of lane " + l.Name + " would hold tonight, " +
				"so the night was not skipped")
		}
	}
	free := make(slots, p.Plan.Config.Parallel)
	lanes := lists.MapAtOnce(s.lanes, func(l lane) lane {
		if !l.work.NeedsImage {
			return p.withImages(ctx, l, free)
		}
		return l
	})
	for _, l := range lanes {
		then, _ := last.Find(l.Name)
		same := false
		if l.ok() {
			l.outcome = p.Steps.do(ctx, "check", "the packages of "+l.Name, func(ctx context.Context) error {
				tonight, err := p.Builder.Foresee(ctx, l.Lane, then, p.Plan.Jobs)
				same = then.Has(tonight)
				return err
			})
		}
		if !l.ok() {
			return s.withWarnings("skip-unchanged could not check lane " + l.Name +
				", so the night was not skipped: " + l.outcome.Reason)
		} else if !same {
			return s
		}
	}
	s.lanes, s.run.Unchanged = nil, last[0].Date
	s.run.Withheld = []string{
		"the commit, the config, the images and the packages are those of the night that was promoted on " + last[0].Date,
	}
	return s
}

// applyHistory gives each lane what its jobs need to know of earlier nights. That is recorded with the wheels,
// since a job may run where no site can be read, and a rerun must have the inputs of its own night.
func (p Pipeline) applyHistory(ctx context.Context, s state) state {
	f := p.Plan.Facts
	if p.ReadsHistory && s.checking && (f.Publish || f.HasSite) {
		unread, _ := s.history().Unread()
		for _, name := range slices.Sorted(maps.Keys(unread)) {
			// A site that has failed its check has said so.
			if name == "" && !s.stopped() || s.on(name).Status == record.Passed {
				s = s.withErrors(unread[name])
			}
		}
	}
	hasLists := p.Plan.HasLists()
	s.lanes = lists.MapAtOnce(s.lanes, func(l lane) lane {
		if l.Previous = l.work.Stored.Previous; l.Previous == nil && hasLists && p.ReadsHistory {
			l.Previous = new(s.history().Previous(ctx, l.Name, p.Git))
		}
		if l.Previous != nil {
			l.Variables = maps.Clone(l.Variables)
			l.Variables["NIGHTWHEEL_PREVIOUS_COMMIT"] = *l.Previous
		}
		if p.Plan.HasMetrics(l.Name) && !f.IsRelease() {
			l.Baselines = s.history().Baselines(l.Name, l.Baselines)
		}
		if l.ToBuild && l.Times == nil {
			l.Times = map[string]inventory.Times{}
			for _, job := range p.Plan.Sharded {
				if job.Lane == l.Name {
					l.Times[job.InLane()] = s.history().Lanes().Times(l.Name, job.InLane())
				}
			}
		}
		return l
	})
	return s
}

// review has the gate look at all results together, and adds what sets them apart from earlier nights.
func (p Pipeline) review(ctx context.Context, s state) state {
	h := s.history()
	if len(s.lanes) == 0 {
		return s
	}
	var last inventory.Lanes
	for _, l := range s.lanes {
		if night, known := h.LastPromoted(ctx, l.Name, p.Git); known && p.Ends {
			last = append(last, night)
		}
	}
	if !p.Part.Partial() {
		s.run = gate.Review(p.Plan, s.run, last)
	}
	s.run = h.Compare(ctx, s.run, p.Git, p.Plan.Repeat)
	_, unread := h.Unread()
	return s.withWarnings(unread...)
}
