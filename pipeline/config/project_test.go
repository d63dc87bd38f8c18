package config

import (
	"errors"
	"testing"

	"nightwheel/pipeline/expect"
)

func TestProjectDeclaresItsNameAndBackend(t *testing.T) {
	project, err := ReadProject(checkout(projectFile, "\ufeff[build-system]\r\nrequires = ['meson-python']\r\nbuild-backend = 'mesonpy'\r\n"+
		"[project]\r\nname = 'Kern.Ops'\r\nrequires-python = '>=3.11'\r\nauthors = [{ name = 'x' }]"))
	expect.Same(t, err, nil)
	expect.Same(t, project, Project{Name: "Kern.Ops", RequiresPython: ">=3.11", Backend: "mesonpy", BuildRequires: []string{"meson-python"}})
}

func TestProjectWithoutABuildSystemUsesSetuptools(t *testing.T) {
	for _, file := range []string{"setup.py", projectFile} {
		project, err := ReadProject(checkout(file, ""))
		expect.Same(t, err, nil)
		expect.Same(t, project, Project{Backend: "setuptools.build_meta:__legacy__", BuildRequires: []string{"setuptools>=40.8.0"}})
	}
}

func TestMissingOrBrokenProjectIsNamed(t *testing.T) {
	_, err := ReadProject(checkout())
	expect.Same(t, errors.Is(err, ErrNoProject), true)
	mentions(t, err, "source.dir")

	_, err = ReadProject(checkout(projectFile, "[project]\nrequires-python = 3.10"))
	mentions(t, err, "pyproject.toml:2: project.requires-python: want text in quotes, got 3.10")
}
