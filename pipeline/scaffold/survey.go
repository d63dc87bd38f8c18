package scaffold

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/version"
	"nightwheel/pipeline/words"
)

// start is what the config's template is filled with.
type start struct {
	// Guesses are sentences for the maintainer to check.
	Guesses []string
	// Dir is the project's folder.
	Dir         string
	Restamp     bool
	VersionFile string
	// Build has the keys of that table.
	Build map[string]any
	Lanes []lane
	GPU   string
	// Tests is the folder of the tests, if there is one.
	Tests string
	// These are the suite's. Sources is nil where the default will do.
	Run, Requires, Sources []string
}

func (s *start) guess(format string, args ...any) {
	s.Guesses = append(s.Guesses, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

func (s *start) setEnv(name, value string) {
	if s.Build["env"] == nil {
		s.Build["env"] = map[string]any{}
	}
	s.Build["env"].(map[string]any)[name] = value
}

func survey(checkout fs.FS) (*start, error) {
	dirs, err := projectDirs(checkout)
	if err != nil {
		return nil, err
	}
	s := &start{Dir: dirs[0], Build: map[string]any{}}
	if len(dirs) > 1 {
		s.guess("The project is in %s, and not in %s.", s.Dir, words.Commas(dirs[1:]...))
	}
	p, err := readProject(checkout, s.Dir)
	if err != nil {
		return nil, err
	}
	theirs := p.Tool.Cibuildwheel.onLinux()
	s.chooseVersion(checkout, p)
	if s.Lanes, err = lanesFor(s.chooseToolchain(checkout, p), p.Project.RequiresPython, theirs); err != nil {
		return nil, err
	}
	s.guess("It builds for %s only. Add a lane for each other Python.", words.Count(len(s.Lanes), "Python"))
	s.chooseTests(checkout, p)
	s.takeOver(checkout, theirs)
	if s.Run == nil {
		s.guess("It has no folder of tests, so the only test is that the wheels import.")
	} else if s.GPU == "" {
		s.guess("The tests need no GPU. They get those that the engine's machine has.")
	}
	return s, nil
}

func (s *start) chooseVersion(checkout fs.FS, p metadata) {
	if s.Restamp = !p.versionedByGit(); !s.Restamp {
		s.guess("The build takes its version from git, so the repository needs a tag such as v0.1.0.")
		return
	}
	for _, name := range []string{p.Tool.Hatch.Version.Path, "version.txt", "VERSION"} {
		if _, err := config.ReadVersion(checkout, path.Join(s.Dir, name)); err == nil && name != "" && p.Project.Version == "" {
			s.VersionFile = cmp.Or(s.VersionFile, path.Join(s.Dir, name))
		}
	}
	s.guess("The version follows %s. The build does not ask git, so restamp writes it into the wheels.",
		cmp.Or(s.VersionFile, words.When(p.Project.Version != "", "pyproject.toml"), "the highest tag"))
}

type lane struct{ Python, Image string }

// Name is the one that a matrix would give the lane.
func (l lane) Name() string { return "py" + config.Lane{Python: l.Python}.Py() }

// laneChoices are in order of preference. Each image's own Python is that of its lane.
var laneChoices = [][]lane{
	{{"3.11", "debian:12"}, {"3.13", "debian:13"}},
	{{"3.10", config.DefaultImage("3.10")}, {"3.12", config.DefaultImage("3.12")}},
	{{"3.14", "python:3.14-slim"}},
	{{"3.9", "python:3.9-slim"}},
}

// lanesFor gives what the project allows of the first choice that it does not rule out. Failing that, the first image gets another Python.
func lanesFor(choices [][]lane, requires string, theirs cibuildwheel) ([]lane, error) {
	choices = slices.Clone(choices)
	for _, other := range slices.Concat(laneChoices...) {
		choices = append(choices, []lane{{other.Python, choices[0][0].Image}})
	}
	for _, selection := range []cibuildwheel{theirs, nil} {
		for _, choice := range choices {
			var lanes []lane
			for _, l := range choice {
				allowed, err := version.Allows(requires, l.Python)
				if err != nil {
					return nil, err
				}
				if allowed && selection.builds(l) {
					lanes = append(lanes, l)
				}
			}
			if len(lanes) > 0 {
				return lanes, nil
			}
		}
	}
	return nil, fmt.Errorf("requires-python is %s, which allows no Python from 3.9 to 3.14; "+
		"write a %s whose lane has an image and a python", requires, configFile)
}
