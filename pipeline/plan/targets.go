package plan

import (
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/words"
)

func (p *planner) planTargets() {
	for _, settings := range p.Config.Targets {
		if !slices.Contains(settings.Takes, p.Facts.Kind()) {
			p.leaveOut("target %s: it takes no %s", settings.Name, p.Facts.Kind())
			continue
		}
		target := p.permit(settings)
		target.keys().Vet(target, p.vetting("publish."+target.Name))
		if target.listens() {
			target.Stages = target.Promotes // a part of a night, or one on another branch, is no news
			p.Listeners = append(p.Listeners, target)
		} else {
			p.Targets = append(p.Targets, target)
		}
	}
	if reason := p.PublishesNowhere(); reason != "" {
		p.warn("%s", reason)
	}
}

// PublishesNowhere says why a call that is to publish a release has no place for it, if so.
func (p *Plan) PublishesNowhere() string {
	f := p.Facts
	takesBuilds := slices.ContainsFunc(p.Config.Targets, func(t config.Target) bool {
		return !Target{Target: t}.listens()
	})
	byHook := !takesBuilds && len(p.Config.Hooks) > 0
	return words.When(f.Publish && f.IsRelease() && len(p.Targets) == 0 && !f.HasSite && !byHook,
		`no target takes releases, so this one is published on none: `+
			`set takes = ["nightlies", "releases"] on those that should, or leave out --publish`)
}

// permit decides how far this run may go on a target.
func (p *planner) permit(settings config.Target) Target {
	t := Target{Target: settings}
	repository, unfit := p.Options.CI.Repository, p.Unfit()
	switch {
	case len(unfit) > 0:
		t.Reason = unfit[0]
	case !p.Facts.Publish:
		t.Reason = noPublish
	case t.Repository != "" && repository == "":
		t.Reason = fmt.Sprintf("it takes only runs of %s, and GITHUB_REPOSITORY is not set in the env file", t.Repository)
	case t.Repository != "" && !strings.EqualFold(t.Repository, repository):
		t.Reason = fmt.Sprintf("it takes only runs of %s, not %s", t.Repository, repository)
	case len(p.Withheld) > 0:
		t.Stages, t.Reason = true, p.Withheld[0]
	default:
		t.Reason = p.Facts.refusedBy(t.Branches)
		t.Stages, t.Promotes = true, t.Reason == ""
	}
	return t
}

// SiteRefusals says why the run is only a guest on the site that the caller brought, if so.
func (p *Plan) SiteRefusals() []string {
	if reason := p.Facts.refusedBy(p.Config.Site.Branches); p.Facts.HasSite && reason != "" {
		return []string{"the site: " + reason + "; see site.branches"}
	}
	return nil
}

// refusedBy says why a place that promotes those branches does not promote this run, or nothing.
func (f Facts) refusedBy(branches []string) string {
	switch {
	case f.IsRelease() && f.ConfigCommit == "":
		return "" // a tag is on no branch, and has its own config
	case f.Branch == "" && !f.IsRelease():
		return "the commit is on no branch"
	case f.Branch != "" && !config.Matches(branches, f.Branch):
		return fmt.Sprintf("branch %s is not among its branches (%s)", f.Branch, strings.Join(branches, ", "))
	case f.ConfigBranch != "" && !config.Matches(branches, f.ConfigBranch):
		return fmt.Sprintf("the config is that of branch %s, which is not among its branches", f.ConfigBranch)
	}
	return ""
}

// IsSite reports whether the target keeps records, and so knows what it has promoted and what was yanked.
func (t Target) IsSite() bool {
	_, is := t.Keys.(interface{ IsSite() })
	return is
}
