// Package container says what the stages need of a container engine, in plain values.
// Package adapter provides it on Dagger, so that no stage imports Dagger's client.
package container

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"nightwheel/pipeline/sys/logtext"
)

// Engine is where containers come from. Its calls to a registry end by themselves if the registry stalls.
type Engine interface {
	// For is the engine that takes images for that processor, and emulates it if need be. For "" it takes its own.
	For(arch string) Engine
	// Resolve gives the address by digest of the image that a tag names now.
	Resolve(ctx context.Context, address string, login Login) (string, error)
	// Pull gives an image, and its address by digest.
	Pull(ctx context.Context, address string, login Login) (Container, string, error)
	// Build runs a Dockerfile.
	Build(ctx context.Context, dockerfile Dockerfile) (Container, error)
}

// OCIArch is what registries and Kubernetes call a processor that uname -m names.
func OCIArch(arch string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[arch], arch)
}

// Foreign is whether the engine has to emulate a processor. The module runs on the engine's machine.
func Foreign(arch string) bool { return arch != "" && OCIArch(arch) != runtime.GOARCH }

// Login is an account on a registry, with the name of its secret. With no user, the engine's own login applies.
type Login struct{ User, Secret string }

// Dockerfile is a project's own recipe.
type Dockerfile struct {
	// Context is a local folder, and Path the file in it.
	Context, Path string
	Args          map[string]string
	// Secrets name those of the call that it may mount.
	Secrets []string
}

// Container is an image and the steps that follow it. It never changes, and its steps run only
// when a result is asked for. The engine answers from its cache for steps that it has seen succeed.
type Container interface {
	// With is the container after a change.
	With(Change) Container
	// Run is the container after a command. If that exits with another code than 0, results are a *Failure.
	Run(Command) Container
	// WithFilesOf is this container's settings with the other's files, less one folder.
	WithFilesOf(other Container, without string) Container

	// Terminal runs a command on the caller's terminal, which is an error if there is none.
	Terminal(ctx context.Context, args []string) error
	// Sync runs the steps.
	Sync(ctx context.Context) error
	// Stdout is what the last command printed there, and Output all that it printed.
	Stdout(ctx context.Context) (string, error)
	Output(ctx context.Context) (string, error)
	// Read gives a small file.
	Read(ctx context.Context, path string) (string, error)
	// Export copies a folder to a local one.
	Export(ctx context.Context, folder, local string) error

	Env(ctx context.Context, name string) (string, error)
	// Environ gives all variables, as NAME=VALUE.
	Environ(ctx context.Context) ([]string, error)
	Label(ctx context.Context, name string) (string, error)
	User(ctx context.Context) (string, error)
	// Digest is a hash of the files.
	Digest(ctx context.Context) (string, error)

	// Push sends the image to a registry, and gives its address by digest.
	Push(ctx context.Context, address string, login Login) (string, error)
	// Save writes the image to a local file that docker and podman load.
	Save(ctx context.Context, local string) error
}

// Change is what stays in a container. Maps of files go from the container's path to the content.
// A local path, here and in Command, lies below the working folder.
type Change struct {
	Env, Labels, Annotations map[string]string

	Texts   map[string]string
	Scripts []Script
	// Copies are local folders, and Mounts local files or folders. A mount is no part of the image.
	Copies, Mounts map[string]string

	// Workdir and User stay as they are if nil.
	Workdir, User *string
	// Terminal is the command of a debugging shell.
	Terminal     []string
	NoEntrypoint bool
}

// Command is a program to run, and what it has only while it runs.
type Command struct {
	Args []string
	// Env and Volatile stay set afterwards. The cache ignores the values of Volatile,
	// and each of its names has one value in a whole call: commands that run side by side need names of their own.
	Env, Volatile map[string]string
	// Secrets maps variables to the names of secrets that the call has. Every form of them is masked in the output.
	Secrets map[string]string

	Scripts []Script
	// Mounts are local files or folders, and Caches the names of volumes that outlast the run.
	Mounts, Caches map[string]string
	// Temps are empty folders in memory, each with its size or 0.
	Temps map[string]int64

	Privileged bool
	// NVIDIA lists that vendor's GPUs, or is just "all".
	NVIDIA []string
	// Socket is the path at which it finds the docker socket of the call.
	Socket string
}

// Failure is a command that ran and failed. It has only the end of a long output.
type Failure struct {
	Code           int
	Stdout, Stderr string
}

// Error gives the first error and the end of what the command printed, which say more than its exit code.
func (f *Failure) Error() string {
	for _, said := range []string{f.Stderr, f.Stdout} {
		excerpt := logtext.Excerpt(logtext.Cause([]byte(said)), logtext.Tail([]byte(said)))
		if said = strings.TrimSpace(excerpt); said != "" {
			return said
		}
	}
	return fmt.Sprintf("exit code %d", f.Code)
}

// Fresh is a change that keeps the next command from being answered by the cache, when value is new.
func Fresh(value string) Change { return Change{Env: map[string]string{"NIGHTWHEEL_FRESH": value}} }
