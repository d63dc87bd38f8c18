package plan

import (
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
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
	if p.Facts.Publish && p.Facts.IsRelease() && len(p.Targets) == 0 && slices.ContainsFunc(p.Config.Targets, func(t config.Target) bool { return !Target{Target: t}.listens() }) {
		p.warn(`no target takes releases, so this one is published on none: set takes = ["nightlies", "releases"] on those that should`)
	}
}

// permit decides how far this run may go on a target.
func (p *planner) permit(settings config.Target) Target {
	t := Target{Target: settings}
	repository, branch, unfit := p.Options.CI.Repository, p.Facts.Branch, p.Unfit()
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
	case p.Facts.IsRelease() && p.Facts.ConfigCommit == "":
		t.Stages, t.Promotes = true, true // a tag is on no branch, and has its own config
	case branch == "" && !p.Facts.IsRelease():
		t.Stages, t.Reason = true, "the commit is on no branch"
	case branch != "" && !config.Matches(t.Branches, branch):
		t.Stages, t.Reason = true, fmt.Sprintf("branch %s is not among its branches (%s)", branch, strings.Join(t.Branches, ", "))
	case p.Facts.ConfigBranch != "" && !config.Matches(t.Branches, p.Facts.ConfigBranch):
		t.Stages, t.Reason = true, fmt.Sprintf("the config is that of branch %s, which is not among its branches", p.Facts.ConfigBranch)
	default:
		t.Stages, t.Promotes = true, true
	}
	return t
}
