package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/wheel"
)

// test runs a lane's jobs: platforms side by side, and on each the suites in the order of the config.
func (p *Pipeline) test(ctx context.Context, l *lane) {
	type task struct {
		plan.Job
		result *report.Job
		done   chan struct{}
	}
	tasks := map[plan.JobID]*task{}
	queues := map[string][]*task{}
	for i, j := range p.Plan.Jobs {
		if j.ID.Lane == l.Name {
			tasks[j.ID] = &task{j, &p.run.Jobs[i], make(chan struct{})}
			queues[j.ID.Platform] = append(queues[j.ID.Platform], tasks[j.ID])
		}
	}

	each(slices.Collect(maps.Values(queues)), func(queue []*task) {
		for _, t := range queue {
			if !l.ok() {
				t.Skip = "the lane was not built"
			}
			for _, id := range t.Needs {
				if <-tasks[id].done; tasks[id].result.Status != report.Passed && !hadNothingToRun(*tasks[id].result) {
					t.Skip = cmp.Or(t.Skip, fmt.Sprintf("it needs %s, which did not pass", id))
				}
			}
			if t.result.Outcome = (report.Outcome{Status: report.Skipped, Reason: t.Skip}); t.Skip == "" {
				t.result.Outcome = p.step(ctx, "test", t.ID.String(), func(ctx context.Context) error { return p.runJob(ctx, l, t.Job, t.result) })
			}
			close(t.done)
			p.hooksAfterJob(ctx, l, *t.result)
		}
	})
}

func (p *Pipeline) runJob(ctx context.Context, l *lane, j plan.Job, result *report.Job) (err error) {
	if err := p.broken[j.ID.Platform]; err != nil {
		return err
	}
	image := l.withDependencies()
	if j.Suite.InRuntimeImage {
		image = p.runtimeImage(l)
	}
	if image, err = p.withPip(image, l.cache, j.Suite.Requires); err != nil {
		return err
	}
	if _, err := image.Sync(ctx); err != nil {
		return fmt.Errorf("install the requirements: %w", images.Explain(err))
	}

	if len(j.Steps) > 0 {
		if j.Steps, err = j.Listed(func(step plan.Step) (string, error) { return p.list(ctx, l, j, image, step) }); err != nil {
			return err
		}
		if len(j.Steps) == 0 {
			result.Required = false
			return job.Halt{Status: report.Skipped, Reason: nothingToRun}
		}
	}

	spec, err := p.spec(l, j, l.wheels)
	if err != nil {
		return err
	}
	sources, err := p.sources(j.Suite, l.topLevel())
	if err != nil {
		return err
	}
	maps.Copy(spec.Files, sources)
	for _, w := range l.wheels {
		result.Tested = append(result.Tested, w.SHA256)
	}
	if !l.Wheel {
		result.Tested = []string{l.result.Image}
	}
	series := p.series(l) + "/" + wheel.Normalize(j.ID.Suite)
	return execute(ctx, p.runners[j.ID.Platform], runner.Image{Image: image.ForJobs(), Lane: l.Name, Series: series}, spec, result)
}

// spec gives a job the wheels, and the two commands that start every job: the install and the import check.
func (p *Pipeline) spec(l *lane, j plan.Job, wheels []*wheel.Wheel) (spec job.Spec, err error) {
	spec = job.Spec{Job: j, Facts: p.Plan.Env(l.Lane), Files: map[string]string{}, Artifacts: p.artifacts}
	if spec.Secrets, err = p.secretValues(j.Suite.Secrets...); err != nil {
		return spec, err
	}

	var first []plan.Step
	if len(wheels) > 0 && !j.Suite.InRuntimeImage {
		const list = wheelDir + "/requirements.txt"
		for _, w := range wheels {
			spec.Files[wheelPath(w)] = w.Path
		}
		if spec.Files[list], err = p.scratchFile(pinnedFiles(wheels)); err != nil {
			return spec, err
		}
		first = append(first, plan.Step{Name: "install", Run: strings.Join(pipInstall, " ") + " " + list})
	}
	modules := j.Suite.Imports
	if modules == nil {
		modules = l.topLevel()
	}
	spec.Before = slices.Concat(first, j.Before)
	// After the suite's own set-up, which may provide what an import needs.
	if len(modules)+len(wheels) > 0 {
		env := map[string]string{"NIGHTWHEEL_IMPORTS": strings.Join(modules, " ")}
		for _, w := range wheels {
			env["NIGHTWHEEL_WHEELS"] += w.File + " "
		}
		spec.Before = append(spec.Before, plan.Step{Name: "imports", Run: images.ImportCheck, Env: env})
	}
	return spec, nil
}

// pinnedFiles is a requirements file that names the wheels at their wheelPath, by hash.
func pinnedFiles(wheels []*wheel.Wheel) string {
	var text strings.Builder
	for _, w := range wheels {
		fmt.Fprintf(&text, "%s @ %s --hash=sha256:%s\n", w.Name, &url.URL{Scheme: "file", Path: wheelPath(w)}, w.SHA256)
	}
	return text.String()
}

// topLevel leaves out tests, which a bare find_packages() puts into many a wheel, and suites take from the checkout.
func (l *lane) topLevel() (modules []string) {
	for _, w := range l.wheels {
		modules = append(modules, w.Imports...)
	}
	modules = slices.DeleteFunc(modules, func(name string) bool { return name == "tests" || name == "test" })
	slices.Sort(modules)
	return slices.Compact(modules)
}

// execute has a runner start the containers, and runs the job in them.
func execute(ctx context.Context, r runner.Runner, image runner.Image, spec job.Spec, result *report.Job) error {
	lease, err := r.Start(ctx, spec.Job, image)
	if err != nil {
		return err
	}
	spec.GPU = lease.GPU
	err = job.Run(ctx, spec, lease.Containers, result)
	// If the platform ended the job, that is why it did not pass.
	if ended := lease.Release(); err != nil && ended != nil {
		return ended
	}
	return err
}

func (p *Pipeline) scratchFile(text string) (string, error) {
	file, err := os.CreateTemp(p.path(), "file")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}
