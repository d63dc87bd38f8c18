package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// Yank withdraws a version that any site has, on all of them: a rerun could bring it to one that lacks it.
func (p Pipeline) Yank(ctx context.Context, version, reason string) (string, error) {
	if p.Plan.Options.CI.PullRequest() {
		return "", errors.New("a pull request may not yank")
	}
	sites, lines, problems := p.openSites(ctx)

	var yank site.Yank
	var absent []error
	for _, s := range sites {
		found, err := s.Find(ctx, version)
		if err == nil {
			yank, yank.Reason = found, reason
			break
		}
		absent = append(absent, fmt.Errorf("%s: %w", s.name, err))
	}
	if yank.Version == "" {
		allAnswered := len(problems) == 0 && !slices.ContainsFunc(absent, func(err error) bool { return !errors.Is(err, site.ErrNoSuchBuild) })
		if sites, problems = nil, append(problems, absent...); allAnswered {
			problems = append(problems, errors.New("no git, s3 or github target has that build; for a folder, use yank-site"))
		}
	}

	for _, s := range sites {
		if err := s.Withdraw(ctx, yank); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", s.name, err))
		} else {
			lines = append(lines, s.name+": yanked "+version)
		}
	}
	text := strings.Join(lines, "\n")
	if len(problems) > 0 {
		return "", errors.Join(append(problems, errors.New(text))...)
	}
	return text, nil
}

type namedSite struct {
	name string
	target.Site
}

// openSites gives the sites that this call may write to, and a line for each target that it leaves alone.
func (p Pipeline) openSites(ctx context.Context) (sites []namedSite, left []string, problems []error) {
	from := p.Plan.Options.CI.Repository
	for _, planned := range p.Plan.Targets {
		if from != "" && planned.Repository != "" && !strings.EqualFold(from, planned.Repository) {
			left = append(left, planned.Name+": left as it is; it takes only runs of "+planned.Repository)
			continue
		}
		if t, err := p.Targets.Open(planned, nil); err == nil && !isSite(t) {
			left = append(left, planned.Name+": left as it is; withdraw it with that service's own tools")
			continue
		}
		t, err := p.Targets.Open(planned, nil)
		if checked := p.checkTarget(ctx, openTarget{planned: planned, Target: t, fault: err}); checked.Status == record.Passed {
			sites = append(sites, namedSite{planned.Name, t.(target.Site)})
		} else {
			problems = append(problems, fmt.Errorf("%s: %s", planned.Name, checked.Reason))
		}
	}
	return sites, left, problems
}

func isSite(t target.Target) bool {
	_, is := t.(target.Site)
	return is
}
