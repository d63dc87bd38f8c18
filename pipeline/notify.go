package pipeline

import (
	"context"
	"slices"
	"time"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/target"
)

// notifyAndRecord sends webhooks and updates the health pages, also for a night that built nothing.
func (p Pipeline) notifyAndRecord(ctx context.Context, s state) state {
	if !p.Ends {
		return s
	}
	run, err := p.redacted(p.record(s))
	if err != nil {
		return s.withErrors(err)
	}
	h := s.history()
	if p.Plan.Facts.IsRelease() {
		h = history.History{} // a release stands alone
	}
	// The night is kept as the listeners were to hear it, so one that is down does not change its state.
	night := h.InPlace(health.Of(&run, p.Plan.Options.CI.Link(), time.Now()))
	s, night.Notified = p.notify(ctx, s, h, night)
	if p.Plan.Facts.IsRelease() {
		return s
	}
	night = p.withCommits(ctx, night, h.CommitBefore(night))
	night.Published, night.Served = night.Promoted && p.Plan.Publishes(), gate.Served(p.Plan, p.record(s))
	if s.judged && len(p.Plan.Withheld) == 0 || len(night.Notified) > 0 {
		s.night = new(night)
		if !p.Plan.Facts.Publish {
			s.night.ID = p.ID // a rerun in private does not take the place of the night that was made known
		}
	}

	add := func(name string, site target.Keeper) {
		outcome := p.Steps.do(ctx, "promote", "record the night on "+name, func(ctx context.Context) error {
			return site.AddNight(ctx, night)
		})
		if outcome.Status != record.Passed {
			s = s.withWarnings("the health page on " + name + " lacks this night: " + outcome.Reason)
		}
	}
	if p.Plan.MayPromoteOnOwnSite() {
		add("the run's site", p.Site)
	}
	for _, t := range s.targets {
		if site, is := t.site(); is && t.planned.Promotes && !t.failedCheck && p.Plan.Opens(t.planned) == nil {
			add(t.planned.Name, site)
		}
	}
	return s
}

// notify also gives what each listener knows afterwards.
func (p Pipeline) notify(
	ctx context.Context, s state, h history.History, night history.Night,
) (state, history.Notified) {
	notified, isRelease := history.Notified{}, p.Plan.Facts.IsRelease()
	later, outdated := h.Later(night)
	for _, planned := range p.Plan.Listeners {
		if !planned.Promotes {
			s = s.withVisits(p.leftAlone(planned, planned.Reason)...)
			continue
		}
		last := h.LastNotice(planned.Name)
		notified[planned.Name] = last
		if outdated {
			s = s.withVisits(p.leftAlone(planned, "a later night, of "+later.Date+", is the present state")...)
			continue
		}
		news := history.News{Night: p.withCommits(ctx, night, last.Commit), WasRed: last.Red, Release: isRelease}
		v := p.tell(ctx, planned, news)
		if s = s.withVisits(v); v.Status == record.Passed {
			notified[planned.Name] = history.Notice{Red: night.Red(), Commit: night.Commit, At: night.Ended}
		}
	}
	return s, notified
}

func (p Pipeline) tell(ctx context.Context, planned plan.Target, news history.News) visit {
	v := visit{target: planned.Name}
	v.Outcome = p.Steps.do(ctx, "promote", "tell "+planned.Name, func(ctx context.Context) error {
		listener, err := p.openListener(planned)
		if err != nil {
			return err
		}
		note, err := listener.Tell(ctx, news)
		if err == nil {
			v.notes = []string{note}
		}
		return err
	})
	return v
}

func (p Pipeline) openListener(planned plan.Target) (target.Listener, error) {
	if err := p.Plan.Opens(planned); err != nil {
		return nil, err
	}
	return p.Targets.OpenListener(planned)
}

func (p Pipeline) withCommits(ctx context.Context, night history.Night, since string) history.Night {
	commits, _ := p.Git.Since(ctx, since)
	return night.With(lists.MapAtOnce(commits, p.Steps.Redactor.String))
}

// saveCaches leaves what the next run can use:
// the night for its history, pip's answers, and the wheels that pip has built.
func (p Pipeline) saveCaches(ctx context.Context, s state) state {
	var saves []func() []string
	for _, l := range s.lanes {
		saves = append(saves, func() []string { return p.Builder.Stash(ctx, l.Lane) })
		if s.night != nil {
			saves = append(saves, func() []string { return p.Builder.SaveAnswers(ctx, l.Lane) })
		}
	}
	if s.night != nil && !p.Plan.Facts.IsFuture(s.night.Date) {
		saves = append(saves, func() []string {
			if err := p.Memory(s.images()).Add(ctx, *s.night, s.history().Remembered); err != nil {
				return []string{"the engine could not keep this night for the next one's comparison: " + err.Error()}
			}
			return nil
		})
	}
	warnings := lists.MapAtOnce(saves, func(save func() []string) []string { return save() })
	return s.withWarnings(slices.Concat(warnings...)...)
}
