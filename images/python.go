package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
)

// withPortable lends a command the scripts that fetch from conda-forge.
func withPortable(c container.Command) container.Command {
	c.Scripts = append(c.Scripts, anyPython, script("portable.sh"), script("portable.py"))
	return c
}

// withPython adds the recipe's system packages, and puts its Python first on PATH:
// the image's own, else apt's, else a portable one.
func (i Image) withPython(ctx context.Context, r Recipe) (Image, error) {
	setUp := script("python.sh").Command(r.Python, r.Interpreter, strconv.FormatBool(r.Compilers),
		strings.Join(r.Apt, " "), strings.Join(r.Dnf, " "))
	setUp.Scripts = append(setUp.Scripts, anyPython)
	i = i.Then(i.Run(InLane(setUp)), slices.Concat(setUp.Args, []string{setUp.Scripts[0].Text})...)
	said, err := progress.Quietly(ctx, "set up Python and the system packages", i.Stdout)
	if err != nil {
		return i, err
	}
	found := map[string]string{}
	for line := range strings.Lines(said) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[name] = value
	}
	if found["bin"] == "" {
		return i.withPortablePython(ctx, r)
	}

	i.bin, i.Glibc, i.Python, i.TorchElsewhere = found["bin"], found["glibc"], found["python"], found["torch-is-in"]
	i.Arch = found["arch"]
	list, err := i.Read(ctx, "/opt/nightwheel/packages.txt")
	if err != nil {
		return i, err
	}
	i.Packages = ParsePackages(list)
	path, err := i.Env(ctx, "PATH")
	return i.Then(i.With(container.Change{
		Env: map[string]string{"NIGHTWHEEL_BIN": i.bin, "PATH": i.bin + ":" + path},
	})), err
}

func (i Image) withPortablePython(ctx context.Context, r Recipe) (Image, error) {
	const folder = "/opt/nightwheel/python"
	version, freeThreaded := strings.CutSuffix(cmp.Or(r.Python, "3.12"), "t")
	spec := "python=" + version
	if freeThreaded {
		spec = "python-freethreading=" + version
	}
	fetch := container.Command{Args: script("portable.sh").Args(folder, spec)}
	// Its patch release is that of the day, so the recipe does not list all.
	i = i.Opaque(i.Run(InLane(i.CallingPip(withPortable(fetch)))))
	if _, err := progress.Quietly(ctx, "fetch a portable Python", i.Stdout); err != nil {
		return i, fmt.Errorf("the image has no Python %s, and a portable one could not be had; "+
			"check the lane's python, or choose an image that has it: %w", r.Python, err)
	}
	return i.withPython(ctx, Recipe{Python: r.Python, Interpreter: folder + "/bin/python"})
}

// WithSccache adds a compiler cache for Rust. It needs no package manager.
func (i Image) WithSccache(ctx context.Context) (Image, error) {
	return i.withPortable(ctx, "sccache.sh")
}

func (i Image) withPortable(ctx context.Context, installer string) (Image, error) {
	return i.ifPossible(ctx, i.Then(i.Run(InLane(i.CallingPip(withPortable(script(installer).Command()))))))
}

// WithNinja adds that release of ninja, which a build finds if it has no other.
func (i Image) WithNinja(ctx context.Context, requirement ...string) (Image, error) {
	return i.ifPossible(ctx, i.WithTool("ninja", requirement...))
}

// ifPossible gives the image as it was, if the other cannot be made.
func (i Image) ifPossible(ctx context.Context, with Image) (Image, error) {
	if err := with.Sync(ctx); err != nil {
		return i, err
	}
	return with, nil
}

// WithTool installs requirements in a folder of that name, apart from the project's environment.
func (i Image) WithTool(name string, requirements ...string) Image {
	install := withPortable(script("tool.sh").Command(append([]string{toolDir(name)}, requirements...)...))
	return i.Then(i.Run(InLane(i.CallingPip(install))), requirements...)
}

// RunTool runs a command with those tools and their Python on its paths, whatever the lane's shell-init makes of them.
func (i Image) RunTool(command container.Command, names ...string) container.Container {
	var dirs []string
	for _, name := range names {
		dirs = append(dirs, toolDir(name))
	}
	bin := strings.Join(append(slices.Clone(dirs), toolDir("python"), ""), "/bin:") + i.bin
	command.Args = append([]string{"env", "PYTHONPATH=" + strings.Join(dirs, ":")}, command.Args...)
	return i.With(container.Change{Env: map[string]string{"NIGHTWHEEL_BIN": bin}}).Run(InLane(command))
}

func toolDir(name string) string { return "/opt/nightwheel/tools/" + name }
