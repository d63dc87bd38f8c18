package build

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
)

// Request asks for a lane's images.
type Request struct {
	plan.Lane
	// Variables are the run's facts, as the lane's commands get them.
	Variables map[string]string
	Swaps     []Swap
	// ToBuild is false if only the runtime image is needed.
	ToBuild bool
	// HandsOn is set if other calls will take the build.
	// Pulls is the image that such a call takes, for a lane with no wheel.
	HandsOn bool
	Pulls   record.Pushed
	// These are what its jobs need of earlier nights; see record.Build.
	Previous  *string
	Times     map[string]inventory.Times
	Baselines metric.Baselines
}

// Planned is the lane as the plan has it.
func (r Request) Planned() plan.Lane { return r.Lane }

// Lane is a lane with its images.
type Lane struct {
	Request
	// Builder compiles; Runtime is where the result is installed and tested.
	Builder, Runtime images.Image
	Cache            images.Cache
	// Series names what belongs to this lane of this project on hosts.
	Series string
	// Environments are what its images hold, and Cautions the warnings that came with them.
	Environments []inventory.Environment
	Cautions     []string
	// Sdists are made before the compile.
	Sdists []wheel.Dist
	// ImageLog is a path in the artifacts, if a command failed that was to make an image.
	ImageLog string

	// by adds the packages that only the wheels or a suite can name.
	by   Builder
	user *settled
	// outage is that of any of its environments.
	outage error
}

// Swap is a dependency's other ref, resolved once for all lanes.
type Swap struct {
	plan.Swap
	Commit   string
	snapshot string
}

// Fetch resolves a swap.
func (b Builder) Fetch(ctx context.Context, s plan.Swap) (Swap, error) {
	checkout, err := source.Fetch(ctx, source.Remote{URL: s.Repo, Token: b.Secrets.Token(s.Token), Ref: s.Ref},
		filepath.Join(b.Scratch, "swapped", s.Name))
	if err != nil {
		return Swap{}, fmt.Errorf("swap %s: %w", s.Name, err)
	}
	snapshot, err := project.NewTree(ctx, checkout).Snapshot()
	return Swap{s, checkout.Commit, snapshot}, err
}

// Prepare makes the images that can be made before the compile.
func (b Builder) Prepare(ctx context.Context, r Request) (Lane, error) {
	lane := b.bare(r)
	if r.Pulls.Address != "" {
		return b.pull(ctx, lane)
	}
	if r.pushes() {
		if err := b.checkRegistry(ctx, lane); err != nil {
			return lane, err
		}
	}
	if lane.dockerfileIsTheBuild() {
		return lane, nil
	}
	// A Dockerfile or an install may wait for ever on a remote that stalls.
	limit := max(lane.Timeout, 6*time.Hour)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	lane, err := b.withImages(limited, lane, r.ToBuild)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return lane, fmt.Errorf("the lane's image was not ready after %s: "+
			"see in the progress display which step waits", limit)
	} else if err != nil {
		lane.ImageLog = b.Artifacts.WriteFailure(lane.logName("image"), err)
		return lane, err
	}
	return lane, lane.CanInstall(lane.Manylinux)
}

// Shell gives the container in which a lane builds, with the source in place.
func (b Builder) Shell(ctx context.Context, r Request) (container.Container, error) {
	lane, err := b.withImages(ctx, b.bare(r), true)
	if err != nil {
		return nil, err
	}
	return b.withSource(ctx, lane, lane.Builder)
}

func (b Builder) bare(r Request) Lane {
	return Lane{Request: r, Series: wheel.Normalize(b.Name + "-" + r.Name), by: b, user: &settled{}}
}

func (l Lane) logName(name string) string { return path.Join("logs", l.Name, name+".log") }

// dockerfileIsTheBuild is whether making the lane's image is the long part, which waits for the checks.
func (l Lane) dockerfileIsTheBuild() bool { return !l.Wheel && l.Dockerfile != "" }

// withImages gives the lane with its runtime image and its cache, and its builder if that is needed.
func (b Builder) withImages(ctx context.Context, lane Lane, toBuild bool) (_ Lane, err error) {
	lane.Environments, lane.Cautions, lane.outage = nil, nil, nil
	if toBuild || lane.RuntimeImage == "" {
		recipe := images.Recipe{
			Base: lane.Image, Python: lane.Python, Interpreter: lane.Interpreter, ShellInit: lane.ShellInit,
			Apt: lane.Apt, Dnf: lane.Dnf,
			Compilers: lane.Wheel || lane.Command != "",
		}
		if recipe.Dockerfile, err = b.dockerfile(lane); err != nil {
			return lane, err
		}
		var builder images.Image
		if lane, builder, err = b.image(ctx, lane, "", recipe); err != nil {
			return lane, err
		}
		lane.Builder = builder
	}
	if lane.RuntimeImage == "" {
		lane.Runtime = lane.Builder
		return lane, nil
	}
	// The builder's interpreter and shell-init are its own.
	lane, runtime, err := b.image(ctx, lane, "runtime-", images.Recipe{
		Base: lane.RuntimeImage, Python: lane.Python, Apt: lane.Apt, Dnf: lane.Dnf,
	})
	lane.Runtime = runtime
	return lane, err
}

// image follows a recipe, and adds the lane's pip packages and swapped dependencies.
// It gives the lane with its cache, and with the image's environments under names that start with prefix.
func (b Builder) image(
	ctx context.Context, lane Lane, prefix string, recipe images.Recipe,
) (_ Lane, none images.Image, _ error) {
	lock, _ := b.Lock.Find(lane.Name)
	recorded, _ := lock.Find(prefix + "image")
	recipe.Base, recipe.Arch = cmp.Or(recorded.Image, recipe.Base), lane.Arch
	image, err := images.Build(ctx, b.Engine, lane.withPip(ctx, recipe))
	if err != nil {
		return lane, none, err
	}
	if image.TorchElsewhere != "" {
		lane.Cautions = append(lane.Cautions, fmt.Sprintf(
			"lane %s has Python %s, so it does not see the torch that its image has for Python %s",
			lane.Name, image.Python, image.TorchElsewhere))
	}
	if recipe.Compilers && lane.Ccache && lane.Project.Rust {
		if image, err = image.WithSccache(ctx); err != nil {
			lane.Cautions = append(lane.Cautions, fmt.Sprintf("lane %s has no compiler cache for Rust: %v", lane.Name, err))
		}
	}
	lane.Environments = append(lane.Environments, inventory.Environment{
		Name: prefix + "image", Image: image.Base, Packages: image.Packages,
	})
	if lane, err = b.withCache(ctx, lane, image); err != nil {
		return lane, none, err
	}
	_, tokens := lane.indexes()
	image = image.WithPipSettings(images.Pip{Secrets: tokens})
	if recipe.Compilers && lane.usesTorch() {
		if image, err = image.WithNinja(ctx, lane.Pinned("ninja")...); err != nil {
			lane.Cautions = append(lane.Cautions,
				fmt.Sprintf("lane %s may have no ninja, so PyTorch compiles one file at a time: %v", lane.Name, err))
		}
	}

	if !slices.ContainsFunc(lane.Pip, record.NamesTorch.MatchString) {
		image.Torch = image.Packages["torch"]
	}
	e, err := lane.add(ctx, image, layer{name: prefix + "pip", lines: lane.Pip, env: lane.Env})
	lane.Environments, lane.Cautions = inventory.With(lane.Environments, e.Added), append(lane.Cautions, e.Warnings...)
	lane.outage = cmp.Or(lane.outage, e.outage)
	if image = e.Image; err != nil {
		return lane, none, fmt.Errorf("install what the lane's pip lists: %w", err)
	}
	image.Torch = cmp.Or(e.Added.Packages["torch"], image.Packages["torch"])
	for _, s := range lane.Swaps {
		image.Torch = "" // this may be it
		dir := "/opt/nightwheel/swapped/" + s.Name
		// Copied, not mounted, so that an editable install still finds it.
		installed := image.With(container.Change{Copies: map[string]string{dir: s.snapshot}, Workdir: &dir}).
			Run(image.CallingPip(lane.Cache.Around(container.Command{Args: plan.Bash(s.Install)}))).
			With(container.Change{Workdir: new("")})
		image = image.Then(installed, s.Install, s.Commit)
	}
	if err := image.Sync(ctx); err != nil {
		return lane, none, err
	}
	return lane, image, nil
}

// withPip tells a recipe where the lane's packages come from.
func (l Lane) withPip(ctx context.Context, recipe images.Recipe) images.Recipe {
	recipe.Indexes, _ = l.indexes()
	recipe.Pip = func(image images.Image) images.Pip {
		// What else the lane's env tells pip is for the build.
		pip, _ := l.pipSettings(ctx, image, l.Env, l.Secrets)
		return pip.WhereFrom()
	}
	return recipe
}

func (b Builder) dockerfile(lane Lane) (*container.Dockerfile, error) {
	if lane.Dockerfile == "" {
		return nil, nil
	}
	snapshot, err := b.Project.Config.Snapshot()
	if err != nil {
		return nil, err
	}
	secrets, err := b.Secrets.Pick(lane.Secrets...)
	return &container.Dockerfile{
		Context: snapshot, Path: lane.Dockerfile, Secrets: slices.Sorted(maps.Keys(secrets)),
		Args: plan.Expand(lane.BuildArgs, lane.Variables, func(string) string { return "" }),
	}, err
}

// CanInstall refuses a manylinux tag for which pip in the lane's own image would refuse the wheel.
func (l Lane) CanInstall(tag string) error {
	var major, minor int
	if n, _ := fmt.Sscanf(tag, "manylinux_%d_%d", &major, &minor); n < 2 || l.Runtime.Glibc == "" {
		return nil
	}
	if gpu.NewerGlibc(fmt.Sprint(major, ".", minor), l.Runtime.Glibc) {
		return fmt.Errorf("lane %s has glibc %s, so it could not install a wheel tagged %s: lower manylinux for it",
			l.Name, l.Runtime.Glibc, tag)
	}
	return nil
}

// Pinned gives tools as requirements, at the versions that the lane asks for.
func (l Lane) Pinned(tools ...string) (requirements []string) {
	for _, tool := range tools {
		requirements = append(requirements, tool+"=="+l.Tools[tool])
	}
	return requirements
}
