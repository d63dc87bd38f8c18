package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"nightwheel/images"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/site"
)

// nothingToRun is the one reason for a skip that does not count against a run.
const nothingToRun = "the project's list is empty, so no machine was taken"

// maxList is as much as ends.py passes on uncut.
const maxList = 8 << 20

func hadNothingToRun(j report.Job) bool {
	return j.Status == report.Skipped && j.Reason == nothingToRun
}

// list runs a command that prints a job's commands: on the engine, with no GPU, in the checkout with its history.
func (p *Pipeline) list(ctx context.Context, l *lane, j plan.Job, image images.Image, step plan.Step) (string, error) {
	const configDir = "/nightwheel/config"
	env := p.Plan.Env(l.Lane)
	env["NIGHTWHEEL_SUITE"], env["NIGHTWHEEL_PLATFORM"], env["NIGHTWHEEL_CONFIG_DIR"] = j.ID.Suite, j.ID.Platform, configDir
	facts := maps.Clone(env)
	for _, more := range []map[string]string{j.Env, step.Env} {
		maps.Copy(env, plan.Expand(more, facts, func(name string) string {
			value, _ := image.EnvVariable(ctx, name)
			return cmp.Or(env[name], value)
		}))
	}
	timeout := fmt.Sprint(cmp.Or(step.Timeout, j.Suite.Timeout).Seconds())
	command := images.Script("ends.py", "timeout", "--verbose", "--kill-after=10", timeout, "bash", "-e", "-o", "pipefail", "-c", step.Run)
	out, err := image.WithMountedDirectory(sourceDir, engineDirectory(p.built.Dir)).WithWorkdir(sourceDir).
		WithMountedDirectory(configDir, engineDirectory(p.home.Dir)).
		With(withEnv(env)).With(images.Mount("ends.py")).With(images.Fresh(p.id)).
		WithExec(images.InLane(command...)).Stdout(ctx)
	if err != nil {
		return "", fmt.Errorf("the list %q failed: %w", step.Run, images.Explain(err))
	}
	if len(out) > maxList {
		return "", fmt.Errorf("the list %q printed more than %d MiB: it must print only commands, one on a line", step.Run, maxList>>20)
	}
	return out, nil
}

// findPrevious gives lists the commit of the last promoted build, unless the source told one.
func (p *Pipeline) findPrevious(ctx context.Context) {
	facts := &p.Plan.Facts
	lists := slices.ContainsFunc(p.Plan.Jobs, func(j plan.Job) bool {
		return slices.ContainsFunc(j.Steps, func(s plan.Step) bool { return s.Lists })
	})
	if !lists || facts.Previous != "" {
		return
	}
	facts.Previous, _ = p.site.LastPromoted(ctx) // openSite has reported a site that cannot be read
	for _, planned := range p.Plan.Targets {
		if !planned.IsSite() || facts.Previous != "" {
			continue
		}
		t, err := p.newSiteTarget(&target{Target: planned})
		if err == nil {
			err = t.host.View(ctx, func(store site.Store) (err error) {
				facts.Previous, err = t.in(store).LastPromoted(ctx)
				return err
			})
		}
		if err != nil {
			p.warn("lists get no previous commit from %s: %v", planned.Name, err)
		}
	}
}
