package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

// planner fills in a Plan, and gathers all that is wrong on the way.
type planner struct {
	*Plan
	// allLanes are the lanes of a full run.
	allLanes []Lane
	errs     []error
	// claims and logins are what the tables that were vetted so far have taken.
	claims map[string]Lane
	logins map[string]config.Registry
}

// New decides what a run does. The error lists all that is wrong; missing
// secrets are left to MissingSecrets, since they depend on the function called.
func New(cfg *config.Config, opts config.Options, facts Facts) (*Plan, error) {
	p := &planner{Plan: &Plan{Config: cfg, Options: opts, Facts: facts, Tier: cmp.Or(opts.Tier, cfg.Tier)}}
	p.claims, p.logins = map[string]Lane{}, map[string]config.Registry{}
	if facts.IsRelease() {
		p.checkRelease()
	} else {
		p.checkNightly()
	}
	p.checkDate()
	p.planLanes()
	p.planJobs()
	p.planSwaps()
	p.withhold()
	p.planTargets()
	p.planHooks()
	if err := errors.Join(p.errs...); err != nil {
		return nil, err
	}
	return p.Plan, nil
}

func (p *planner) fail(format string, args ...any) {
	// Lanes may have a fault in common.
	if err := fmt.Errorf(format, args...); !slices.ContainsFunc(p.errs, func(known error) bool {
		return known.Error() == err.Error()
	}) {
		p.errs = append(p.errs, err)
	}
}

// refuse reports a key of the config that cannot be carried out.
func (p *planner) refuse(key, format string, args ...any) {
	p.fail("%s: %s: %s", cmp.Or(p.Config.File, "default config"), key, fmt.Sprintf(format, args...))
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *planner) leaveOut(format string, args ...any) {
	p.LeftOut = append(p.LeftOut, fmt.Sprintf(format, args...))
}

// choose gives the names that an option such as --lanes selects: all, if it is not set.
func (p *planner) choose(kind string, globs, names []string) []string {
	if len(globs) == 0 {
		return names
	}
	chosen, err := config.Select(kind, globs, names)
	if err != nil {
		p.fail("--%ss: %w", kind, err)
	}
	for _, name := range names {
		if !slices.Contains(chosen, name) {
			p.leaveOut("%s %s: not selected", kind, name)
		}
	}
	if len(chosen) < len(names) {
		p.Withheld = append(p.Withheld, fmt.Sprintf("--%ss selects only a part of the run", kind))
	}
	return chosen
}

// withhold adds the reasons for not promoting that are not about selection.
func (p *planner) withhold() {
	add := func(applies bool, reason string) {
		if applies {
			p.Withheld = append(p.Withheld, reason)
		}
	}
	add(p.Tier != p.Config.Tier, fmt.Sprintf("tier %s is not that of a full run, %s", p.Tier, p.Config.Tier))
	add(p.Options.Local, "--local replaces the config's platforms")
	add(p.Facts.Locked, "--locked tests an earlier run's packages, not those that a user gets tonight")
	add(p.Options.BuildOnly, "the run only builds")
	p.Withheld = append(p.Withheld, p.Unfit()...)
}

// unreviewed says why the code may not be what the repository's owners merged.
func (p *Plan) unreviewed() []string {
	var reasons []string
	if p.Options.CI.PullRequest() || strings.HasPrefix(p.Config.Source.Ref, "refs/pull/") {
		reasons = append(reasons, "the run is for a pull request")
	}
	if p.Facts.Dirty {
		reasons = append(reasons, "the checkout has uncommitted changes")
	}
	return reasons
}

// Unfit says why the build may go to no target at all.
func (p *Plan) Unfit() []string {
	reasons := p.unreviewed()
	for _, swap := range p.Swaps {
		reasons = append(reasons, fmt.Sprintf("dependency %s is swapped for %s", swap.Name, swap.Ref))
	}
	return reasons
}

// Publishes is whether the call says publish, and the config has somewhere to publish to.
func (p *Plan) Publishes() bool { return p.Facts.Publish && len(p.Targets) > 0 }

// UsesBuilds is whether anything follows the compile: a job, or a target.
func (p *Plan) UsesBuilds() bool {
	return len(p.AllJobs()) > 0 || slices.ContainsFunc(p.Targets, func(t Target) bool { return t.Stages })
}

// MayPromote is whether the run promotes anywhere if all goes well.
func (p *Plan) MayPromote() bool {
	if p.Publishes() {
		return slices.ContainsFunc(p.Targets, func(t Target) bool { return t.Promotes })
	}
	return len(p.Withheld)+len(p.SiteRefusals()) == 0
}

// MayPromoteOnOwnSite is the same for the site among the run's artifacts, which has its own branches.
func (p *Plan) MayPromoteOnOwnSite() bool { return p.MayPromote() && len(p.SiteRefusals()) == 0 }

const noPublish = "the call does not say publish"

func (p *planner) planHooks() {
	for _, hook := range p.Config.Hooks {
		if hook.Image == "" && p.Config.HookImage() == "" {
			p.refuse("hooks."+hook.Name+".image", "is required, since the first lane has a Dockerfile and no image")
		}
	}
	reasons := p.unreviewed()
	if !p.Facts.Publish {
		reasons = append(reasons, noPublish)
	}
	if len(reasons) == 0 {
		p.Hooks = p.Config.Hooks
		return
	}
	for _, hook := range p.Config.Hooks {
		p.leaveOut("hook %s: %s", hook.Name, reasons[0])
	}
}
