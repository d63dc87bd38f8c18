// Package images holds the recipes of the containers that build and test, and
// the scripts that run in them. No recipe here reads the date or the version.
package images

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/words"
)

// Recipe says how to get an image with a given Python.
type Recipe struct {
	// Base is an image's name, unless there is a Dockerfile.
	Base       string
	Dockerfile *container.Dockerfile
	// Arch is the processor, or empty for the engine's own.
	Arch string

	// Python may be empty, for whichever the image has.
	Python, Interpreter string
	ShellInit           string
	// Apt and Dnf are system packages. An image takes those of its own manager.
	Apt, Dnf []string
	Indexes  []Index
	// Pip gives the settings of the pip calls in an image that is not yet set up. It may be nil.
	Pip func(Image) Pip
	// Compilers adds what a build needs, where the image lacks it.
	Compilers bool
}

// Index is one that every pip call in the image asks. Variable holds its token, in the commands that are given it.
type Index struct{ URL, User, Variable string }

// line is what enter.sh reads.
func (x Index) line() string {
	address, _ := url.Parse(x.URL) // the config has checked it
	return strings.Join([]string{x.URL, address.Hostname(), x.User, x.Variable}, " ")
}

// IndexLogins gives the addresses of the image's indexes with those tokens in them, or nothing if none has one.
// It is for a job's commands, whose secrets come after enter.sh has run.
func (i Image) IndexLogins(secrets map[string]string) (addresses []string) {
	opened := false
	for _, index := range i.indexes {
		address, _ := url.Parse(index.URL)
		if token, given := secrets[index.Variable]; given {
			address.User, opened = url.UserPassword(index.User, strings.TrimSpace(token)), true
		}
		addresses = append(addresses, address.String())
	}
	if !opened {
		return nil
	}
	return addresses
}

// Image is a container that knows what it was made from.
type Image struct {
	container.Container
	// Arch is its processor, as uname -m names it.
	Arch string
	// Glibc is its version, or empty if the image has another C library.
	Glibc string
	// Python is its version, with a t if it is free-threaded.
	// TorchElsewhere is that of another Python of the image, which has torch.
	Python, TorchElsewhere string
	// Torch is the version that no later pip call may replace, if any.
	Torch string
	// Base is the address by digest of the image that it started from; empty for a Dockerfile.
	// Packages are the Python packages that it had before pip added any.
	Base     string
	Packages map[string]string

	// recipe lists everything that went into the image, unless it is opaque:
	// made by the project's own steps, whose inputs we cannot list.
	recipe  []string
	opaque  bool
	pip     Pip
	indexes []Index
	// user is the base's own; nightwheel works as root.
	user string
	// bin is the folder of its Python.
	bin string
}

// Exists is false for the zero Image, which stands for one that was not made.
func (i Image) Exists() bool { return i.Container != nil }

// Build makes the image, and checks that its Python is the one asked for.
func Build(ctx context.Context, engine container.Engine, r Recipe) (Image, error) {
	image, err := r.base(ctx, engine.For(r.Arch))
	if err != nil {
		return Image{}, err
	}
	if err := image.runsAs(ctx, r.Arch); err != nil {
		return Image{}, err
	}
	if image.user, err = image.User(ctx); err != nil {
		return Image{}, err
	}
	asRoot := container.Change{User: new("0"), Terminal: Command("bash").Args}
	if r.ShellInit != "" {
		asRoot.Env = map[string]string{"NIGHTWHEEL_SHELL_INIT": r.ShellInit}
	}
	image = image.Then(image.With(asRoot)).withScripts(enter)

	if r.Pip != nil {
		image = image.WithPipSettings(r.Pip(image))
	}
	if image, err = image.withPython(ctx, r); err != nil {
		return Image{}, err
	}
	env := map[string]string{"PIP_ROOT_USER_ACTION": "ignore", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
	var indexes []string
	image.indexes = r.Indexes
	for _, index := range r.Indexes {
		indexes = append(indexes, index.line())
		env["NIGHTWHEEL_INDEXES"] += index.line() + "\n"
	}
	return image.Then(image.With(container.Change{Env: env}), append(indexes, r.ShellInit)...), nil
}

// runsAs is for a processor that was asked for. A registry gives an image that has only one build whatever the request.
func (i Image) runsAs(ctx context.Context, arch string) error {
	if arch == "" {
		return nil
	}
	said, err := progress.Quietly(ctx, "ask for the processor",
		i.Run(container.Command{Args: []string{"uname", "-m"}}).Stdout)
	if err != nil {
		return fmt.Errorf("the engine cannot run this image for %s; "+
			"build the lane on such a machine, or give the engine its emulator: %w", arch, err)
	}
	if found := strings.TrimSpace(said); found != arch {
		return fmt.Errorf("the lane's arch is %s, but its image is for %s: name an image that has a build for it",
			arch, found)
	}
	return nil
}

// ParsePackages reads what pip list --format=freeze prints.
func ParsePackages(list string) map[string]string {
	packages := map[string]string{}
	for line := range strings.Lines(list) {
		if name, version, ok := strings.Cut(strings.TrimSpace(line), "=="); ok {
			packages[wheel.Normalize(name)] = strings.TrimPrefix(version, "=")
		}
	}
	return packages
}

func (r Recipe) base(ctx context.Context, engine container.Engine) (Image, error) {
	if d := r.Dockerfile; d != nil {
		built, err := engine.Build(ctx, *d)
		if err != nil {
			return Image{}, fmt.Errorf("the dockerfile %s: %w", d.Path, err)
		}
		// The environment is part of an image, but not of its files.
		text, err := os.ReadFile(filepath.Join(d.Context, d.Path))
		return Image{Container: built, opaque: true, recipe: []string{string(text), fmt.Sprint(d.Args)}}, err
	}
	base, digest, err := engine.Pull(ctx, r.Base, container.Login{})
	if err != nil {
		return Image{}, fmt.Errorf("cannot get the image %s; "+
			"check that name in the config's image or runtime-image, and the engine's login to its registry: %w",
			r.Base+words.Prefixed(" for ", r.Arch), err)
	}
	return Image{Container: base, Base: digest, recipe: []string{digest}}, nil
}

// Then is the image after further steps, whose inputs it adds to the recipe.
func (i Image) Then(next container.Container, inputs ...string) Image {
	i.Container, i.recipe = next, slices.Concat(i.recipe, inputs)
	return i
}

// Opaque is the image after steps of the project's own.
func (i Image) Opaque(next container.Container) Image {
	i.Container, i.opaque = next, true
	return i
}

// Hash is the same for the same base, recipe and Python packages, on any engine.
// An opaque image is hashed by its files.
func (i Image) Hash(ctx context.Context) (hash string, err error) {
	var content string
	if i.opaque {
		content, err = i.Digest(ctx)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q", content, i.recipe))), nil
}

// Inherited gives the image's own value of a variable. An engine that fails here fails the next step too.
func (i Image) Inherited(ctx context.Context) func(name string) string {
	return func(name string) string {
		value, _ := i.Env(ctx, name)
		return value
	}
}

// ForJobs adds what a rank runs.
func (i Image) ForJobs() Image {
	own := []container.Script{supervisor, Ends, imports, frameworks, installed, terminal}
	return i.Then(i.With(container.Change{NoEntrypoint: true})).withScripts(slices.Concat(own, JobScripts, loadScripts)...)
}

// AsPublished is the container as users get it, with its base's user.
func (i Image) AsPublished() container.Container { return i.With(container.Change{User: &i.user}) }

func (i Image) withScripts(scripts ...container.Script) Image {
	return i.Then(i.With(container.Change{Scripts: scripts}), fmt.Sprint(scripts))
}
