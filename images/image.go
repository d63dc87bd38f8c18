// Package images holds the recipes of the containers that build and test, and
// the scripts that run in them. No recipe here reads the date or the version.
package images

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"nightwheel/internal/dagger"
)

// Recipe says how to get an image with a given Python.
type Recipe struct {
	// Base is an image's name, unless there is a Dockerfile.
	Base       string
	Dockerfile *Dockerfile

	// Python may be empty, for whichever the image has.
	Python, Interpreter string
	ShellInit           string
	Apt                 []string
	// Compilers adds what a build needs, where the image lacks it.
	Compilers bool
}

// Dockerfile is a project's own recipe.
type Dockerfile struct {
	Context *dagger.Directory
	Path    string
	Args    map[string]string
	// Secrets bear the names that the Dockerfile mounts them by.
	Secrets []*dagger.Secret
}

// Image is a container that knows what it was made from.
type Image struct {
	*dagger.Container
	// Glibc is its version, or empty if the image has another C library.
	Glibc string

	// recipe lists everything that went into the image, unless it is opaque:
	// made by the project's own steps, whose inputs we cannot list.
	recipe []string
	opaque bool
	// resolved is set once pip has chosen versions, which on another day may be others.
	resolved bool
	// user is the base's own; nightwheel works as root.
	user string
}

// Build makes the image, and checks that its Python is the one asked for.
func Build(ctx context.Context, r Recipe) (Image, error) {
	image, err := r.base(ctx)
	if err != nil {
		return Image{}, err
	}
	if image.user, err = image.User(ctx); err != nil {
		return Image{}, err
	}
	image.Container = image.WithUser("0").WithDefaultTerminalCmd(InLane("bash"))
	if r.ShellInit != "" {
		image.Container = image.WithEnvVariable("NIGHTWHEEL_SHELL_INIT", r.ShellInit)
	}
	image = image.withScripts("enter.sh")

	setUp := InLane(Script("python.sh", append([]string{r.Python, r.Interpreter, strconv.FormatBool(r.Compilers)}, r.Apt...)...)...)
	ran := image.With(Mount("python.sh")).WithExec(setUp)
	found, err := ran.Stdout(ctx)
	if err != nil {
		return Image{}, err
	}
	bin, libc, _ := strings.Cut(strings.TrimSpace(found), "\n")
	image.Glibc = strings.TrimPrefix(libc, "glibc ")
	return image.Then(ran.WithoutMount(scriptDir+"python.sh").
		WithEnvVariable("NIGHTWHEEL_BIN", bin).
		WithEnvVariable("PATH", bin+":$PATH", dagger.ContainerWithEnvVariableOpts{Expand: true}).
		WithEnvVariable("PIP_ROOT_USER_ACTION", "ignore").
		WithEnvVariable("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
		append(setUp, r.ShellInit, text("scripts/python.sh"))...), nil
}

func (r Recipe) base(ctx context.Context) (Image, error) {
	if d := r.Dockerfile; d != nil {
		opts := dagger.DirectoryDockerBuildOpts{Dockerfile: d.Path, Secrets: d.Secrets}
		for _, name := range slices.Sorted(maps.Keys(d.Args)) {
			opts.BuildArgs = append(opts.BuildArgs, dagger.BuildArg{Name: name, Value: d.Args[name]})
		}
		built, err := d.Context.DockerBuild(opts).Sync(ctx)
		if err != nil {
			return Image{}, fmt.Errorf("%s: %w", d.Path, err)
		}
		// The environment is part of an image, but not of its files.
		dockerfile, err := d.Context.File(d.Path).Contents(ctx)
		return Image{Container: built, opaque: true, recipe: []string{dockerfile, fmt.Sprint(d.Args)}}, err
	}
	base := dag.Container().From(r.Base)
	digest, err := base.ImageRef(ctx)
	if err != nil {
		return Image{}, fmt.Errorf("cannot get the image %s; check its name, and the engine's login to its registry: %w", r.Base, err)
	}
	return Image{Container: base, recipe: []string{digest}}, nil
}

// Then is the image after further steps, whose inputs it adds to the recipe.
func (i Image) Then(next *dagger.Container, inputs ...string) Image {
	i.Container, i.recipe = next, slices.Concat(i.recipe, inputs)
	return i
}

// Opaque is the image after steps of the project's own.
func (i Image) Opaque(next *dagger.Container) Image {
	i.Container, i.opaque = next, true
	return i
}

// Hash is the same for the same base, recipe and Python packages, on any engine. An opaque image is hashed by its files.
func (i Image) Hash(ctx context.Context) (string, error) {
	recipe := i.recipe
	if i.opaque {
		files, err := i.Rootfs().Digest(ctx)
		if err != nil {
			return "", err
		}
		recipe = append([]string{files}, recipe...)
	} else if i.resolved {
		packages, err := i.WithExec(InLane("python", "-m", "pip", "freeze")).Stdout(ctx)
		if err != nil {
			return "", err
		}
		recipe = append([]string{packages}, recipe...)
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", recipe))), nil
}

// ForJobs adds what a rank runs.
func (i Image) ForJobs() Image {
	return i.Then(i.WithoutEntrypoint()).withScripts("supervisor.py", "imports.py")
}

// AsPublished is the container as users get it, with its base's user.
func (i Image) AsPublished() *dagger.Container { return i.WithUser(i.user) }

func (i Image) withScripts(names ...string) Image {
	for _, name := range names {
		i = i.Then(i.WithFile(scriptDir+name, file(name)), text("scripts/"+name))
	}
	return i
}
