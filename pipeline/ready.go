package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/runner"
)

// ready makes the images, and doctor's checks of all that the call will need.
// If it returns false, the run's errors say why nothing should be compiled.
func (p *Pipeline) ready(ctx context.Context, needs plan.Needs) bool {
	if needs&plan.ForTest != 0 {
		for _, j := range p.Plan.Jobs {
			p.run.Jobs = append(p.run.Jobs, report.Job{JobID: j.ID, Required: j.Suite.Required})
		}
	}
	problems := p.problems(ctx, needs)
	if problems == nil {
		return true
	}
	p.run.Errors = append(p.run.Errors, strings.Split(problems.Error(), "\n")...)
	stopped := report.Outcome{Status: report.Skipped, Reason: "the run stopped before the compile"}
	for _, l := range p.lanes {
		if l.ok() {
			l.result.Outcome = stopped
		}
	}
	for i := range p.run.Jobs {
		if p.run.Jobs[i].Status == "" {
			p.run.Jobs[i].Outcome = stopped
		}
	}
	return false
}

func (p *Pipeline) problems(ctx context.Context, needs plan.Needs) error {
	if err := errors.Join(p.Plan.MissingSecrets(needs), p.fetchSwaps(ctx)); err != nil {
		return err
	}
	if needs&plan.ForTest != 0 {
		if err := p.missingFiles(); err != nil {
			return err
		}
	}

	var problems []error
	p.makeImages(ctx, needs&plan.ForBuild != 0)
	if needs&plan.ForPublish != 0 {
		problems = append(problems, p.openSite(ctx), p.openTargets(ctx))
	}
	if needs&plan.ForTest != 0 {
		problems = append(problems, p.platformProblems(ctx))
		p.findPrevious(ctx)
	}
	return errors.Join(problems...)
}

// missingFiles looks for the sources and requirements files of the suites that will run.
func (p *Pipeline) missingFiles() error {
	var problems []error
	for _, suite := range p.Plan.Config.Suites {
		if slices.ContainsFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.ID.Suite == suite.Name }) {
			_, noSource := p.sources(suite, nil)
			_, _, noFile := p.requirements(suite.Requires)
			problems = append(problems, noSource, noFile)
		}
	}
	return errors.Join(problems...)
}

// platformProblems returns those that would stop a required job. The others stop only their own jobs.
func (p *Pipeline) platformProblems(ctx context.Context) error {
	var fatal []error
	for _, check := range p.checkPlatforms(ctx) {
		var problems []error
		for _, finding := range check.findings {
			switch finding.Level {
			case runner.Problem:
				problems = append(problems, fmt.Errorf("%s: %s", check.subject, finding.Text))
			case runner.Warning:
				p.warn("%s: %s", check.subject, finding.Text)
			}
		}
		if check.required {
			fatal = append(fatal, problems...)
		}
		p.broken[check.name] = errors.Join(problems...)
	}
	return errors.Join(fatal...)
}

// check is what was found out about a platform or a target.
type check struct {
	name, subject string
	required      bool
	findings      []runner.Finding
}

func (p *Pipeline) checkPlatforms(ctx context.Context) []*check {
	var checks []*check
	jobs, lanes := map[string][]plan.Job{}, map[string][]runner.Image{}
	for _, j := range p.Plan.Jobs {
		name := j.ID.Platform
		i := slices.IndexFunc(checks, func(c *check) bool { return c.name == name })
		if i < 0 {
			i, checks = len(checks), append(checks, &check{name: name, subject: "platform " + name})
		}
		checks[i].required = checks[i].required || j.Suite.Required
		jobs[name] = append(jobs[name], j)
		l := p.lane(j.ID.Lane)
		if l.runtime.Container != nil && !slices.ContainsFunc(lanes[name], func(i runner.Image) bool { return i.Lane == l.Name }) {
			lanes[name] = append(lanes[name], runner.Image{Image: l.runtime, Lane: l.Name})
		}
	}
	each(checks, func(c *check) {
		p.step(ctx, "check", c.subject, func(ctx context.Context) error {
			c.findings = p.runners[c.name].Check(ctx, jobs[c.name], lanes[c.name])
			return nil
		})
	})
	return checks
}

func (p *Pipeline) lane(name string) *lane {
	return p.lanes[slices.IndexFunc(p.lanes, func(l *lane) bool { return l.Name == name })]
}
