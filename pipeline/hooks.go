package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/runner"
)

const (
	hookResults = "/nightwheel/results.json"
	hookKept    = "/nightwheel/kept"
	hookSummary = "/nightwheel/summary.md"
)

// A hook always gets the shape of run.json: after a build or a job, with only that part and its status.

func (p *Pipeline) hooksAfterBuild(ctx context.Context, l *lane) {
	p.runHooks(ctx, "build", l.Name, func() report.Run { return p.part(l.result.Outcome, l) })
}

func (p *Pipeline) hooksAfterJob(ctx context.Context, l *lane, j report.Job) {
	p.runHooks(ctx, "job", j.String(), func() report.Run { return p.part(j.Outcome, l, j) })
}

// hooksAfterEarlierJobs catches up, since the calls that built and tested did not say publish.
func (p *Pipeline) hooksAfterEarlierJobs(ctx context.Context, l *lane) {
	p.hooksAfterBuild(ctx, l)
	for _, j := range p.run.Jobs {
		if j.Lane == l.Name {
			p.hooksAfterJob(ctx, l, j)
		}
	}
}

func (p *Pipeline) hooksAfterRun(ctx context.Context) {
	p.runHooks(ctx, "run", "", p.record)
}

func (p *Pipeline) part(outcome report.Outcome, l *lane, jobs ...report.Job) report.Run {
	p.mu.Lock()
	defer p.mu.Unlock()
	part := p.run
	part.Outcome, part.Builds, part.Jobs, part.Publishes, part.Hooks = outcome, []report.Build{*l.result}, jobs, nil, nil
	return part
}

func (p *Pipeline) runHooks(ctx context.Context, event, subject string, results func() report.Run) {
	for _, hook := range p.Plan.Hooks {
		if !slices.Contains(hook.After, event) {
			continue
		}
		called := report.Hook{Name: hook.Name, After: cmp.Or(subject, event), Required: hook.Required}
		called.Outcome = p.step(ctx, "hooks", hook.Name+" after "+called.After, func(ctx context.Context) error {
			return p.runHook(ctx, hook, event, subject, results(), &called)
		})
		p.mu.Lock()
		p.run.Hooks = append(p.run.Hooks, called)
		p.mu.Unlock()
	}
}

func (p *Pipeline) runHook(ctx context.Context, hook config.Hook, event, subject string, results report.Run, called *report.Hook) error {
	image, err := p.hookImage(ctx, hook)
	if err != nil {
		return err
	}
	// Its name as a job puts its log in logs/hooks/NAME/.
	j := chore(plan.JobID{Lane: "hooks", Platform: hook.Name, Suite: called.After},
		config.Suite{Timeout: hook.Timeout, Secrets: hook.Secrets, Imports: []string{}, Keep: []string{hookSummary}})
	j.Env, j.Steps = hook.Env, []plan.Step{{Name: hook.Name, Run: hook.Run}}
	l := p.lanes[0]
	if subject != "" {
		l = p.lane(results.Builds[0].Lane)
	}
	spec, err := p.spec(l, j, nil)
	if err != nil {
		return err
	}
	spec.Facts["NIGHTWHEEL_EVENT"], spec.Facts["NIGHTWHEEL_STATUS"] = event, string(results.Status)
	spec.Facts["NIGHTWHEEL_RESULTS"], spec.Facts["NIGHTWHEEL_KEPT"], spec.Facts["NIGHTWHEEL_SUMMARY"] = hookResults, hookKept, hookSummary
	if err := p.addHookFiles(spec.Files, hook, subject, results); err != nil {
		return err
	}

	var result report.Job
	err = execute(ctx, p.shared.For(j.Platform), runner.Image{Image: image.ForJobs()}, spec, &result)
	exit := lastExit(result)
	called.Log, called.Tail = exit.Log, exit.Tail

	kept := p.artifacts.Path(path.Join("kept", j.ID.String()))
	summary, _ := os.ReadFile(filepath.Join(kept, "rank0", hookSummary)) // it need not write one
	called.Summary = string(summary)
	return errors.Join(err, os.RemoveAll(kept))
}

func (p *Pipeline) addHookFiles(files map[string]string, hook config.Hook, subject string, results report.Run) error {
	text, err := results.JSON()
	if err != nil {
		return err
	}
	if files[hookResults], err = p.scratchFile(p.Redactor.String(string(text))); err != nil {
		return err
	}
	for _, pattern := range hook.Sources {
		if _, err := p.home.addFiles(files, pattern, nil); err != nil {
			return err
		}
	}
	kept := p.artifacts.Path("kept")
	return filepath.WalkDir(filepath.Join(kept, subject), func(local string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[hookKept+strings.TrimPrefix(local, kept)] = local
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// hookImage does not wait for a lane, since a hook must also hear of one that never got an image.
func (p *Pipeline) hookImage(ctx context.Context, hook config.Hook) (images.Image, error) {
	image, err := images.Build(ctx, images.Recipe{Base: cmp.Or(hook.Image, p.Plan.Config.HookImage()), Apt: hook.Apt})
	if err != nil {
		return image, err
	}
	return p.withPip(image, images.Cache{}, hook.Pip)
}
