package config

import (
	"errors"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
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

func FuzzProjectReadsTheSameFromWindows(f *testing.F) {
	f.Add("[build-system]\nrequires = ['a', '''b\n''']\nbuild-backend = 'c'\n[project]\nname = 'kern'\n")
	f.Add("project = { name = 'kern', requires-python = 3.10 }")
	f.Add("[[project]]\n[project.name]\n")
	f.Fuzz(func(t *testing.T, text string) {
		project, err := ReadProject(checkout(projectFile, text))
		if err != nil {
			expect.Error(t, err, projectFile)
		} else if windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"); isPlain(text) && Size(len(windows)) <= MaxFileSize {
			again, err := ReadProject(checkout(projectFile, windows))
			expect.NoError(t, err)
			expect.Same(t, again, project)
		}
	})
}

func isPlain(text string) bool {
	plain, err := (&File{Text: []byte(text)}).plain()
	return err == nil && string(plain) == text
}

func TestAVersionFileAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{
		"1.2.0", "\ufeff1.2.0\r\n", "\xff\xfe1\x00.\x002\x00.\x000\x00", "# bumped by hand\n 1.2.0 # soon\n\n",
		"import os\n__version__ = '1.2.0'\n", "__version__: str = \"1.2.0\"", "__version__ = version = '1.2.0'", "VERSION = __version__ = '1.2.0'",
	} {
		got, err := ReadVersion(checkout("v", text), "v")
		expect.NoError(t, err)
		expect.Equal(t, text, got, "1.2.0")
	}
	for _, text := range []string{"", "1.2.0\n1.3.0", "__version__ = get()"} {
		_, err := ReadVersion(checkout("v", text), "v")
		expect.Error(t, err, "version.file", "just a version")
	}
}
