package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/site"
	"nightwheel/pipeline/wheel"
)

// publisher is one type of target.
type publisher interface {
	// check proves the credentials, and changes nothing.
	check(ctx context.Context) error
	// stage takes a lane's build before it is tested. Lanes call it side by side.
	stage(ctx context.Context, l *lane) error
	// conclude takes the verdict on all lanes.
	conclude(ctx context.Context, verdict site.Verdict) error
}

// target is a publisher, and what has become of it in this run.
type target struct {
	plan.Target
	publisher

	mu     sync.Mutex
	result report.Publish
}

func (t *target) failed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result.Status != report.Passed
}

func (t *target) note(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.result.Notes, note) {
		t.result.Notes = append(t.result.Notes, note)
	}
}

// targetStep is a step on a target that has not failed yet.
func (p *Pipeline) targetStep(ctx context.Context, stage string, t *target, what string, do func(context.Context) error) {
	if t.failed() {
		return
	}
	outcome := p.step(ctx, stage, what+t.Name, do)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Seconds += outcome.Seconds
	if outcome.Status != report.Passed && t.result.Status == report.Passed {
		t.result.Status, t.result.Reason = outcome.Status, outcome.Reason
	}
}

// openTargets checks those that this run writes to, and returns what is wrong with the required ones.
func (p *Pipeline) openTargets(ctx context.Context) error {
	var problems []error
	for _, planned := range p.Plan.Targets {
		if !planned.Stages {
			if p.call.Publish {
				p.run.Publishes = append(p.run.Publishes, report.Publish{
					Target: planned.Name, Type: planned.Type, Required: planned.Required,
					Outcome: report.Outcome{Status: report.Skipped, Reason: planned.Reason},
				})
			}
			continue
		}
		t, err := p.openTarget(ctx, planned)
		if err != nil && planned.Required {
			problems = append(problems, fmt.Errorf("target %s: %w", planned.Name, err))
		} else {
			p.targets = append(p.targets, t)
		}
	}
	if len(problems) > 0 {
		p.targets = nil
	}
	return errors.Join(problems...)
}

func (p *Pipeline) openTarget(ctx context.Context, planned plan.Target) (*target, error) {
	t := &target{Target: planned, result: report.Publish{
		Target: planned.Name, Type: planned.Type, Required: planned.Required, Outcome: report.Outcome{Status: report.Passed},
	}}
	p.targetStep(ctx, "check", t, "target ", func(ctx context.Context) (err error) {
		for _, name := range []string{t.Token, t.AccessKey, t.SecretKey} {
			if _, err := p.secretValues(config.Secret{Name: name, Optional: name == ""}); err != nil {
				return err
			}
		}
		switch t.Type {
		case config.PyPITarget:
			t.publisher = &indexTarget{p: p, t: t, copies: map[*lane][]*wheel.Wheel{}}
		case config.RegistryTarget:
			t.publisher = &registryTarget{p: p, t: t}
		default:
			if t.publisher, err = p.newSiteTarget(t); err != nil {
				return err
			}
		}
		return t.check(ctx)
	})
	if t.failed() {
		return t, errors.New(t.result.Reason)
	}
	return t, nil
}
