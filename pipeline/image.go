package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"nightwheel/images"
	"nightwheel/internal/dagger"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/wheel"
)

// dockerfileIsTheBuild is whether making the lane's image is the long part, which waits for the checks.
func (l *lane) dockerfileIsTheBuild() bool { return !l.Wheel && l.Dockerfile != "" }

// makeImages makes what can be made before the compile.
func (p *Pipeline) makeImages(ctx context.Context, toBuild bool) {
	p.eachLane(func(l *lane) {
		if l.dockerfileIsTheBuild() {
			return
		}
		defer p.takeCompileSlot()()
		p.laneStep(ctx, "image", l, func(ctx context.Context) error {
			if err := p.makeImage(ctx, l, toBuild); err != nil {
				return err
			}
			return l.canInstall(l.Manylinux)
		})
	})
}

func (p *Pipeline) takeCompileSlot() (release func()) {
	p.compiles <- struct{}{}
	return func() { <-p.compiles }
}

// makeImage sets the lane's runtime image and its cache, and its builder if that is needed.
func (p *Pipeline) makeImage(ctx context.Context, l *lane, toBuild bool) (err error) {
	recipe := images.Recipe{Base: l.Image, Python: l.Python, Interpreter: l.Interpreter, ShellInit: l.ShellInit, Apt: l.Apt}
	if toBuild || l.RuntimeImage == "" {
		builder := recipe
		builder.Compilers = l.Wheel || l.Command != ""
		if builder.Dockerfile, err = p.dockerfile(l); err != nil {
			return err
		}
		if l.builder, err = p.follow(ctx, l, builder); err != nil {
			return err
		}
	}
	if l.RuntimeImage == "" {
		l.runtime = l.builder
		return nil
	}
	// The builder's interpreter and shell-init are its own.
	l.runtime, err = p.follow(ctx, l, images.Recipe{Base: l.RuntimeImage, Python: l.Python, Apt: l.Apt})
	return err
}

// follow makes an image of the lane from a recipe, with its pip packages and swapped dependencies.
func (p *Pipeline) follow(ctx context.Context, l *lane, recipe images.Recipe) (images.Image, error) {
	image, err := images.Build(ctx, recipe)
	if err != nil {
		return images.Image{}, err
	}
	if l.cache, err = image.OpenCache(ctx, p.series(l), p.id, p.Plan.Options.ClearCache); err != nil {
		return images.Image{}, err
	}
	if image, err = p.withPip(image, l.cache, l.Pip); err != nil {
		return images.Image{}, err
	}
	for _, s := range p.swaps {
		dir := "/opt/nightwheel/swapped/" + s.Name
		// Copied, not mounted, so that an editable install still finds it.
		installed := image.WithDirectory(dir, engineDirectory(s.snapshot)).WithWorkdir(dir).
			With(l.cache.Exec(false, "bash", "-e", "-o", "pipefail", "-c", s.Install)).WithoutWorkdir()
		image = image.Then(installed, s.Install, s.commit)
	}
	_, err = image.Sync(ctx)
	return image, err
}

// series names what belongs to this lane of this project, on the engine and on hosts.
func (p *Pipeline) series(l *lane) string {
	return wheel.Normalize(cmp.Or(p.Plan.Facts.Project.Name, "project") + "-" + l.Name)
}

func (p *Pipeline) dockerfile(l *lane) (*images.Dockerfile, error) {
	if l.Dockerfile == "" {
		return nil, nil
	}
	snapshot, err := p.home.snapshot()
	if err != nil {
		return nil, err
	}
	secrets, err := p.secretValues(l.Secrets...)
	if err != nil {
		return nil, err
	}
	d := &images.Dockerfile{
		Context: engineDirectory(snapshot), Path: l.Dockerfile,
		Args: plan.Expand(l.BuildArgs, p.Plan.Env(l.Lane), func(string) string { return "" }),
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		d.Secrets = append(d.Secrets, dag.SetSecret(name, secrets[name]))
	}
	return d, nil
}

// Image gives the container in which a lane builds, with the source in place.
func (p *Pipeline) Image(ctx context.Context, name string) (*dagger.Container, error) {
	if _, ok := p.Plan.Lane(name); !ok {
		var names []string
		for _, l := range p.lanes {
			names = append(names, l.Name)
		}
		return nil, config.Unknown("lane", name, names)
	}
	l := p.lane(name)
	if err := errors.Join(p.fetchSwaps(ctx), p.makeImage(ctx, l, true)); err != nil {
		return nil, p.Redactor.Error(images.Explain(err))
	}
	container, err := p.workshop(ctx, l, l.builder)
	return container, p.Redactor.Error(err)
}

// runtimeImage is the lane's image with its build installed.
func (p *Pipeline) runtimeImage(l *lane) images.Image {
	image := l.withDependencies()
	if l.Wheel {
		const list = "/opt/nightwheel/wheels.txt"
		pins := pinnedFiles(l.wheels)
		installed := image.With(withWheels(l.wheels...)).WithNewFile(list, pins).
			WithExec(images.InLane(append(slices.Clone(pipInstall), list)...))
		for _, w := range l.wheels {
			installed = installed.WithoutMount(wheelPath(w))
		}
		image = image.Then(installed, pins)
	}
	return image.Then(image.
		WithLabel("org.opencontainers.image.version", l.Version).
		WithLabel("org.opencontainers.image.revision", p.Plan.Facts.Commit).
		WithLabel(orderLabel, p.order()))
}

func (p *Pipeline) order() string {
	return p.Plan.Facts.Date + " " + p.Plan.Facts.CommitTime.UTC().Format(time.RFC3339)
}
