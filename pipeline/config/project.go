package config

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/plan/version"
)

// Project is what pyproject.toml says about the package and its build.
type Project struct {
	// Name is empty if only the build knows it.
	Name, RequiresPython, Backend string
	BuildRequires                 []string
	// Version is empty unless it is static.
	Version string
	// StableABI is whether its build files speak of that, so that one wheel may serve several Pythons.
	StableABI bool
	// Rust is whether it has a Cargo.toml, or a back end that compiles one.
	Rust bool
	// Torch is how its build files use PyTorch's.
	Torch TorchUse
}

// TorchUse is what a project compiles with PyTorch's BuildExtension.
type TorchUse int

// Each use includes those before it.
const (
	NoTorch TorchUse = iota
	// TorchExtension is code for the CPU, or for a toolkit that the project checks by itself.
	TorchExtension
	// OptionalKernels are built only if the build sees a GPU, or is told to.
	OptionalKernels
	Kernels
)

func torchUse(buildFile string) TorchUse {
	code := commentLine.ReplaceAllString(buildFile, "")
	has := func(word string) bool { return strings.Contains(code, word) }
	switch {
	case !has("cpp_extension"):
		return NoTorch
	case !has("CUDAExtension") || has("_check_cuda_version"):
		return TorchExtension
	case has("is_available") || has("CppExtension"):
		return OptionalKernels
	}
	return Kernels
}

// StableABI matches the settings by which back ends build an abi3 wheel.
var StableABI = regexp.MustCompile(`(?i)abi3|limited[-_]api|py[-_]api`)

var compilesRust = regexp.MustCompile(`(?i)^(maturin|setuptools[-_.]rust)\b`)

// ErrNoProject means that a folder holds nothing that pip could build.
var ErrNoProject = errors.New("no pyproject.toml or setup.py; if the project is in a subfolder, name it in source.dir")

// ReadProjects reads the package in source.dir, and the others by their folders.
// One that no back end builds need not be there.
func (c *Config) ReadProjects(checkout fs.FS) (main Project, others map[string]Project, _ error) {
	others = map[string]Project{}
	for _, dir := range c.Dirs() {
		folder, _ := fs.Sub(checkout, dir) // the config has checked the path
		project, err := ReadProject(folder)
		usesBackend := slices.ContainsFunc(c.Lanes, func(l Lane) bool { return l.Dir == dir && l.Wheel && l.Command == "" })
		switch {
		case err == nil || errors.Is(err, ErrNoProject) && !usesBackend:
			others[dir] = project
		case len(c.Dirs()) == 1:
			return main, nil, err
		case errors.Is(err, ErrNoProject):
			return main, nil, fmt.Errorf("%s has no pyproject.toml or setup.py; check the dir of its lanes", dir)
		default:
			return main, nil, fmt.Errorf("in %s: %w", dir, err)
		}
	}
	main = others[c.Source.Dir]
	delete(others, c.Source.Dir)
	return main, others, nil
}

// ReadProject reads the project in dir, with the defaults of PEP 517 and 518.
func ReadProject(dir fs.FS) (Project, error) {
	project := Project{Backend: "setuptools.build_meta:__legacy__", BuildRequires: []string{"setuptools>=40.8.0"}}
	for _, name := range []string{projectFile, "setup.py", "setup.cfg", "Cargo.toml", "meson.build", "CMakeLists.txt"} {
		text, _ := fs.ReadFile(dir, name) // most projects lack most of them
		project.StableABI = project.StableABI || StableABI.Match(text)
		project.Rust = project.Rust || name == "Cargo.toml" && len(text) > 0
		project.Torch = max(project.Torch, torchUse(string(text)))
	}
	file, err := readFile(dir, projectFile)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = fs.Stat(dir, "setup.py"); err == nil {
			return project, nil
		} else if errors.Is(err, fs.ErrNotExist) {
			err = ErrNoProject
		}
	}
	if err != nil {
		return Project{}, err
	}
	root, err := parse(file)
	if err != nil {
		return Project{}, err
	}
	var d decoder
	d.into(root.get("project", "name"), &project.Name)
	d.into(root.get("project", "version"), &project.Version)
	d.into(root.get("project", "requires-python"), &project.RequiresPython)
	d.into(root.get("build-system", "build-backend"), &project.Backend)
	d.into(root.get("build-system", "requires"), &project.BuildRequires)
	project.Rust = project.Rust || slices.ContainsFunc(project.BuildRequires, compilesRust.MatchString)
	return project, d.err()
}

var (
	assignedVersion = regexp.MustCompile(`(?m)^(?:\w+ *= *)*__version__ *(?:: *\w+ *)?=(?: *\w+ *=)* *["']([^"'\n]+)["']`)
	commentLine     = regexp.MustCompile(`#.*`)
)

// ReadVersion reads version.file, which holds a version alone, or assigns one to __version__.
func ReadVersion(checkout fs.FS, name string) (string, error) {
	file, err := readFile(checkout, name)
	if err != nil {
		return "", fmt.Errorf("version.file: %w; give its path from the top folder", err)
	}
	text, err := file.plain()
	if err != nil {
		return "", err
	}
	if found := assignedVersion.FindSubmatch(text); found != nil {
		text = found[1]
	}
	if own := strings.TrimSpace(commentLine.ReplaceAllString(string(text), "")); version.Valid(own) {
		return own, nil
	}
	return "", fmt.Errorf(`version.file: %s must hold just a version of PEP 440, or a line such as __version__ = "1.2.0"`,
		name)
}
