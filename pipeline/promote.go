package pipeline

import (
	"context"
	"errors"
	"slices"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// ownSite stands for the run's own site where targets go by name. No target has it.
const ownSite = ""

// promote asks the gate before each target's turn, since one that fails may stop those after it.
func (p Pipeline) promote(ctx context.Context, s state) state {
	if !p.Ends || s.stopped() {
		return s
	}
	s, yanks := p.readYanks(ctx, s)
	inTurn := slices.SortedStableFunc(slices.Values(s.targets), func(a, b openTarget) int {
		return a.planned.Turn - b.planned.Turn
	})
	for _, t := range inTurn {
		name := t.planned.Name
		if s.on(name).Status != record.Passed {
			continue
		}
		done, outcome := p.conclude(ctx, "on "+name, t, s.on(name).staged, p.decide(s, yanks).Targets[name])
		yanks[name] = append(yanks[name], done.Yanks...)
		s = s.withVisits(visit{target: name, Outcome: outcome, notes: done.Notes, promoted: done.Promoted})
		s = s.withWarnings(done.Warnings...)
		s.run.Promoted, s.run.Install = s.run.Promoted || done.Promoted, slices.Concat(s.run.Install, done.Install)
	}

	decision := p.decide(s, yanks)
	var staged []target.Staged
	for _, l := range s.lanes {
		if !l.IsCompanion {
			staged = append(staged, target.Staged{Result: l.Result})
		}
	}
	done, outcome := p.conclude(ctx, "on the run's site", p.Site, staged, decision.Site)
	if outcome.Status != record.Passed {
		s = s.withErrors(errors.New(outcome.Reason))
	}
	s.judged, s.run.Gaps, s.run.Promoted = true, decision.Gaps, s.run.Promoted || done.Promoted
	if len(s.run.Install) == 0 {
		s.run.Install = done.Install
	}
	switch {
	case s.run.Promoted:
		s = s.withWarnings(p.Plan.SiteRefusals()...)
	case decision.Site.Promote:
		s.run.Withheld = done.Notes // the site itself has kept another build
	default:
		s.run.Withheld = decision.Site.Reasons
	}
	return s.withWarnings(slices.Concat(done.Notes, done.Warnings)...)
}

func (p Pipeline) decide(s state, yanks map[string][]site.Yank) gate.Decision {
	e := gate.Evidence{
		Plan: p.Plan, Tier: p.Plan.Tier, Errors: slices.Concat(p.Errors, s.run.Errors),
		Builds: s.run.Builds, Installs: s.run.Installs, Jobs: s.run.Jobs, Hooks: s.run.Hooks,
		Targets: map[string]gate.Target{}, Site: gate.Target{Yanks: yanks[ownSite]},
	}
	for _, t := range p.Plan.Targets {
		v := s.on(t.Name)
		e.Targets[t.Name] = gate.Target{
			Failed: t.Stages && v.Status != record.Passed, Promoted: v.promoted, Yanks: yanks[t.Name],
		}
	}
	return gate.Decide(e)
}

type concluder interface {
	Conclude(context.Context, []target.Staged, gate.Verdict) (target.Concluded, error)
}

func (p Pipeline) conclude(
	ctx context.Context, subject string, t concluder, staged []target.Staged, v gate.Verdict,
) (done target.Concluded, _ record.Outcome) {
	outcome := p.Steps.do(ctx, "promote", subject, func(ctx context.Context) (err error) {
		done, err = t.Conclude(ctx, staged, v)
		return err
	})
	return done, outcome
}

// readYanks asks every site just before any has its turn, as what one has yanked, even tonight, is promoted on none.
// That includes a site that this run does not write to, and an optional one that has failed.
func (p Pipeline) readYanks(ctx context.Context, s state) (state, map[string][]site.Yank) {
	own, err := p.Site.Yanks(ctx)
	s = s.withErrors(err)
	yanks := map[string][]site.Yank{ownSite: own}
	writes := slices.ContainsFunc(p.Plan.Targets, func(t plan.Target) bool { return t.Stages })
	for _, t := range s.targets {
		name, needed := t.planned.Name, t.planned.Stages && t.planned.Required
		if !writes || !t.planned.IsSite() || needed && s.on(name).Status != record.Passed {
			continue // no target will promote, or this one has no yanks
		}
		outcome := p.Steps.do(ctx, "promote", "read the yanks on "+name, func(ctx context.Context) (err error) {
			site, open := t.site()
			if !open {
				return t.fault
			}
			yanks[name], err = site.Yanks(ctx)
			return err
		})
		if t.planned.Stages {
			s = s.withVisits(visit{target: name, Outcome: outcome})
		}
		if outcome.Status != record.Passed && !needed {
			s = s.withWarnings(name + " cannot be read, so a yank that only it holds does not count")
		}
	}
	return s, yanks
}
