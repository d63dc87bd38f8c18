package images

import (
	"context"
	"strings"

	"nightwheel/internal/dagger"
)

const cacheDir = "/var/cache/nightwheel"

// Cache is a lane's compiler cache and pip's downloads.
type Cache struct {
	volume *dagger.CacheVolume
	// Generation changes when the cache is cleared. Layers that name it are then made anew.
	Generation string
}

// OpenCache finds the cache of that name, emptied first if empty is set.
func (i Image) OpenCache(ctx context.Context, name, runID string, empty bool) (Cache, error) {
	cache := Cache{volume: dag.CacheVolume(name)}
	next := ""
	if empty {
		next = runID
	}
	generation, err := i.With(Mount("cache.sh")).WithMountedCache(cacheDir, cache.volume).
		With(Fresh(runID)).WithExec(Script("cache.sh", cacheDir, next)).Stdout(ctx)
	cache.Generation = strings.TrimSpace(generation)
	return cache, err
}

// Fresh keeps the next exec from being answered by the cache, when value is new.
func Fresh(value string) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container { return c.WithEnvVariable("NIGHTWHEEL_FRESH", value) }
}

// Exec runs a command in the lane with the cache at hand, and leaves no trace of it in the container.
func (c Cache) Exec(ccache bool, command ...string) dagger.WithContainerFunc {
	env := []string{"env", "PIP_CACHE_DIR=" + cacheDir + "/pip", "NIGHTWHEEL_CACHE_GENERATION=" + c.Generation}
	if ccache {
		env = append(env, "CCACHE_DIR="+cacheDir+"/ccache")
	}
	return func(container *dagger.Container) *dagger.Container {
		if c.volume == nil {
			container = container.WithMountedTemp(cacheDir)
		} else {
			container = container.WithMountedCache(cacheDir, c.volume)
		}
		return container.WithExec(InLane(append(env, command...)...)).WithoutMount(cacheDir)
	}
}

// WithPip installs the lines of a requirements file.
func (i Image) WithPip(cache Cache, requirements []string, constraints ...string) Image {
	if len(requirements) == 0 {
		return i
	}
	const path = "/opt/nightwheel/requirements.txt"
	lines := strings.Join(requirements, "\n") + "\n"
	if len(constraints) > 0 {
		const pins = "/opt/nightwheel/constraints.txt"
		text := strings.Join(constraints, "\n") + "\n"
		i = i.Then(i.WithNewFile(pins, text), text)
		lines += "--constraint " + pins + "\n"
	}
	i.resolved = true
	return i.Then(i.WithNewFile(path, lines).
		With(cache.Exec(false, "python", "-m", "pip", "install", "--requirement", path)), lines, cache.Generation)
}

// WithBuildEnv adds the environment of an isolated build.
func (i Image) WithBuildEnv(cache Cache, requirements []string) Image {
	return i.Opaque(i.With(Mount("build-env.sh")).With(cache.Exec(false, Script("build-env.sh", requirements...)...)))
}

// WithTool installs one of Python's packaging tools in a folder of its own,
// apart from the project's environment. The packages after the first go with it.
func (i Image) WithTool(versions map[string]string, packages ...string) Image {
	install := []string{"python", "-m", "pip", "install", "--no-cache-dir", "--no-warn-conflicts", "--target", toolDir(packages[0])}
	for _, name := range packages {
		install = append(install, name+"=="+versions[name])
	}
	return i.Opaque(i.WithExec(InLane(install...)))
}

// RunTool runs a command with that tool on its paths, whatever the lane's shell-init makes of them.
func RunTool(name string, command ...string) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		return c.WithEnvVariable("NIGHTWHEEL_BIN", toolDir(name)+"/bin:$NIGHTWHEEL_BIN", dagger.ContainerWithEnvVariableOpts{Expand: true}).
			WithExec(InLane(append([]string{"env", "PYTHONPATH=" + toolDir(name)}, command...)...))
	}
}

func toolDir(name string) string { return "/opt/nightwheel/tools/" + name }
