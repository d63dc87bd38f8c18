package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/site"
)

// Yank withdraws a version from the site of every target that has it.
func (p *Pipeline) Yank(ctx context.Context, version, reason string) (string, error) {
	if p.Plan.Options.CI.PullRequest() {
		return "", errors.New("a pull request may not yank")
	}
	var done []string
	var problems, absent []error
	yanked := false
	for _, planned := range p.Plan.Targets {
		if !planned.IsSite() {
			done = append(done, planned.Name+": left as it is; withdraw it with that service's own tools")
			continue
		}
		if from := p.Plan.Options.CI.Repository; from != "" && planned.Repository != "" && !strings.EqualFold(from, planned.Repository) {
			done = append(done, planned.Name+": left as it is; it takes only runs of "+planned.Repository)
			continue
		}
		t, err := p.openTarget(ctx, planned)
		if err == nil {
			s := t.publisher.(siteTarget)
			err = s.host.Update(ctx, "Yank "+version, func(store site.Store) error { return s.in(store).Yank(ctx, version, reason, time.Now()) })
		}
		switch {
		case errors.Is(err, site.ErrNoSuchBuild):
			absent = append(absent, fmt.Errorf("%s: %w", planned.Name, err))
		case err != nil:
			problems = append(problems, fmt.Errorf("%s: %w", planned.Name, err))
		default:
			done, yanked = append(done, planned.Name+": yanked "+version), true
		}
	}
	text := strings.Join(done, "\n")
	if !yanked && len(problems) == 0 {
		problems = append(problems, errors.Join(absent...), errors.New("no git or s3 target has that build; for a folder, use yank-site"))
	}
	if len(problems) > 0 {
		return "", p.Redactor.Error(errors.Join(append(problems, errors.New(text))...))
	}
	return text, nil
}

// YankSite withdraws a version from a site that is a folder.
func (p *Pipeline) YankSite(ctx context.Context, version, reason string) (*dagger.Directory, error) {
	s := p.site
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	if err := s.Yank(ctx, version, reason, time.Now()); err != nil {
		return nil, err
	}
	return s.directory()
}
