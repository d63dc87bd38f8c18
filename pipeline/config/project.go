package config

import (
	"errors"
	"io/fs"
)

// Project is what pyproject.toml says about the package and its build.
type Project struct {
	// Name is empty if only the build knows it.
	Name, RequiresPython, Backend string
	BuildRequires                 []string
}

// ErrNoProject means that a folder holds nothing that pip could build.
var ErrNoProject = errors.New("no pyproject.toml or setup.py; if the project is in a subfolder, name it in source.dir")

// ReadProject reads the project in dir, with the defaults of PEP 517 and 518.
func ReadProject(dir fs.FS) (Project, error) {
	project := Project{Backend: "setuptools.build_meta:__legacy__", BuildRequires: []string{"setuptools>=40.8.0"}}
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
	d.into(root.get("project", "requires-python"), &project.RequiresPython)
	d.into(root.get("build-system", "build-backend"), &project.Backend)
	d.into(root.get("build-system", "requires"), &project.BuildRequires)
	return project, d.err()
}
