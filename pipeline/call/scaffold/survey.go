package scaffold

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// start is what the config's template is filled with.
type start struct {
	// Guesses are sentences for the maintainer to check.
	Guesses []string
	// Dir is the project's folder.
	Dir string
	// Version and Build have the keys of those tables.
	Version, Build map[string]any
	Lanes          []lane
	GPU            string
	// Dockerfile is the project's own, which is offered in place of the image.
	Dockerfile string
	// Tests is the folder of the tests, if there is one.
	Tests string
	// These are the suite's. Sources is nil where the default will do.
	Run, Requires, Sources []string
}

func (s *start) guess(format string, args ...any) {
	s.Guesses = append(s.Guesses, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

// set adds an entry to a table of the build, such as env.
func (s *start) set(table, name string, value any) {
	if s.Build[table] == nil {
		s.Build[table] = map[string]any{}
	}
	s.Build[table].(map[string]any)[name] = value
}

func survey(checkout fs.FS, repo Repository) (*start, error) {
	dirs, err := projectDirs(checkout)
	if err != nil {
		return nil, err
	}
	s := &start{Dir: dirs[0], Version: map[string]any{}, Build: map[string]any{}}
	if len(dirs) > 1 {
		s.guess("The project is in %s, and not in %s.", s.Dir, words.Commas(dirs[1:]...))
	}
	p, err := readProject(checkout, s.Dir)
	if err != nil {
		return nil, err
	}
	s.chooseVersion(checkout, p, repo)
	s.chooseTests(checkout, p)
	tools := readToolchain(checkout, s.Dir, p, s.Tests)
	if err := s.chooseToolchain(tools, p); err != nil {
		return nil, err
	}
	s.guess("It builds for %s only. Add a lane for each other Python.", words.Count(len(s.Lanes), "Python"))
	s.takeOver(checkout, p.Tool.Cibuildwheel.onLinux())
	switch {
	case s.Run == nil:
		s.guess("It has no folder of tests, so the only test is that the wheels import.%s",
			words.When(tools.vendor != nil, " That asks for no GPU, and runs no kernel."))
	case tools.vendor == nil:
		s.guess("The tests need no GPU. They get those that the engine's machine has.")
	default:
		s.GPU = tools.vendor.gpu
		s.Requires = append(s.Requires, tools.undeclaredByTests(s.Requires)...)
		s.guess("The tests need an %s GPU.", strings.ToUpper(s.GPU))
	}
	return s, nil
}

type lane struct {
	Python, Image string
	// torch is the release that fits both, if the lane was chosen for one.
	torch string
}

// Name is the one that a matrix would give the lane.
func (l lane) Name() string { return "py" + config.Lane{Python: l.Python}.Py() }

// laneChoices are in order of preference. Each image's own Python is that of its lane.
var laneChoices = [][]lane{
	{{Python: "3.11", Image: "debian:12"}, {Python: "3.13", Image: "debian:13"}},
	{{Python: "3.10", Image: config.DefaultImage("3.10")}, {Python: "3.12", Image: config.DefaultImage("3.12")}},
	{{Python: "3.14", Image: "python:3.14-slim"}},
	{{Python: "3.9", Image: "python:3.9-slim"}},
}

// lanesFor gives what the project allows of the first choice that it does not rule out.
// Failing that, the first image gets another Python.
func lanesFor(choices [][]lane, requires string, theirs cibuildwheel) ([]lane, error) {
	choices = slices.Clone(choices)
	for _, other := range slices.Concat(laneChoices...) {
		choices = append(choices, []lane{{Python: other.Python, Image: choices[0][0].Image}})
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
