package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// ownSite stands for the run's own site where targets go by name. No target has it.
const ownSite = ""

// promote asks the gate before each target's turn, since one that fails may stop those after it.
// It gives the tested results too, as the sites' earlier nights may have turned a pass into a failure.
func (p Pipeline) promote(ctx context.Context, tested results, targets []openTarget) results {
	yanks, last, r := p.readSites(ctx, tested, targets)
	tested = p.withCasesReviewed(ctx, tested, last)
	r = sum(r, p.compare(ctx, tested, last))
	for _, t := range slices.SortedStableFunc(slices.Values(targets), func(a, b openTarget) int { return cmp.Compare(a.planned.Turn, b.planned.Turn) }) {
		name, all := t.planned.Name, sum(tested, r)
		if all.on(name).Status != record.Passed {
			continue
		}
		done, outcome := p.conclude(ctx, "on "+name, t, all.on(name).staged, p.decide(all, yanks).Targets[name])
		yanks[name] = append(yanks[name], done.Yanks...)
		r = sum(r, results{
			visits: []visit{{target: name, Outcome: outcome, notes: done.Notes, promoted: done.Promoted}}, promoted: done.Promoted, install: done.Install,
			warnings: done.Warnings,
		})
	}

	decision := p.decide(sum(tested, r), yanks)
	var staged []target.Staged
	for _, built := range tested.built {
		if !built.IsCompanion {
			staged = append(staged, target.Staged{Result: built})
		}
	}
	done, outcome := p.conclude(ctx, "on the run's site", p.Site, staged, decision.Site)
	r = sum(r, results{promoted: done.Promoted, gaps: decision.Gaps, warnings: done.Notes})
	if outcome.Status != record.Passed {
		r.errors = append(r.errors, outcome.Reason)
	}
	if len(r.install) == 0 {
		r.install = done.Install
	}
	if !r.promoted {
		r.withheld = decision.Site.Reasons
	}
	r.memorable = len(p.Plan.Withheld) == 0 && !p.Plan.Facts.IsRelease()
	return sum(tested, r)
}

func (p Pipeline) decide(r results, yanks map[string][]site.Yank) gate.Decision {
	e := gate.Evidence{
		Plan: p.Plan, Tier: p.Plan.Tier, Errors: r.errors, Builds: r.builds, Installs: r.installs, Jobs: r.jobs, Hooks: r.hooks,
		Targets: map[string]gate.Target{}, Site: gate.Target{Yanks: yanks[ownSite]},
	}
	for _, t := range p.Plan.Targets {
		v := r.on(t.Name)
		e.Targets[t.Name] = gate.Target{Failed: t.Stages && v.Status != record.Passed, Promoted: v.promoted, Yanks: yanks[t.Name]}
	}
	return gate.Decide(e)
}

// vouchForStored asks the gate about the stored runs alone. If they prove too little, the results say why.
func (p Pipeline) vouchForStored() (_ results, proven bool) {
	runs := p.Stored
	d := gate.Decide(gate.Evidence{Plan: p.Plan, Tier: runs.Tier, Errors: runs.Errors, Builds: runs.Builds, Jobs: runs.Jobs})
	return results{
		errors: []string{"these runs have not passed every required job for the same wheels"},
		builds: runs.Builds, withheld: d.Unproven,
	}, len(d.Unproven) == 0
}

type concluder interface {
	Conclude(context.Context, []target.Staged, gate.Verdict) (target.Concluded, error)
}

func (p Pipeline) conclude(ctx context.Context, subject string, t concluder, staged []target.Staged, v gate.Verdict) (done target.Concluded, _ record.Outcome) {
	outcome := p.Steps.do(ctx, "promote", subject, func(ctx context.Context) (err error) {
		done, err = t.Conclude(ctx, staged, v)
		return err
	})
	return done, outcome
}

// readSites asks every site before any has its turn, as what one has yanked is promoted on none.
// That includes a site that this run does not write to, and an optional one that has failed.
// It also gives the project's earlier nights.
func (p Pipeline) readSites(ctx context.Context, tested results, targets []openTarget) (yanks map[string][]site.Yank, last inventory.Lanes, r results) {
	own, err := p.Site.Holdings(ctx)
	yanks, last, r = map[string][]site.Yank{ownSite: own.Yanks}, own.History, stop(err)
	for _, planned := range p.Plan.Targets {
		name, needed := planned.Name, planned.Stages && planned.Required
		if len(targets) == 0 || needed && tested.on(name).Status != record.Passed {
			continue // no target will promote
		}
		t, err := p.reopen(planned, targets)
		if err == nil && !isSite(t) {
			continue
		}
		outcome := p.Steps.do(ctx, "promote", "read the yanks on "+name, func(ctx context.Context) error {
			if err != nil {
				return err
			}
			held, err := t.(target.Site).Holdings(ctx)
			yanks[name], last = held.Yanks, append(last, held.History...)
			return err
		})
		if planned.Stages {
			r.visits = append(r.visits, visit{target: name, Outcome: outcome})
		}
		if outcome.Status != record.Passed && !needed {
			r.warnings = append(r.warnings, fmt.Sprintf("%s cannot be read, so a yank that only it holds does not count", name))
		}
	}
	return yanks, last, r
}

// reopen prefers the target that is open, which remembers what it has fetched and whether its remote has stalled.
func (p Pipeline) reopen(planned plan.Target, open []openTarget) (target.Target, error) {
	for _, t := range open {
		if t.planned.Name == planned.Name && t.Target != nil {
			return t.Target, nil
		}
	}
	return p.Targets.Open(planned, nil)
}

func isSite(t target.Target) bool {
	_, is := t.(target.Site)
	return is
}
