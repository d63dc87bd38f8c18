package project

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

var always = regexp.MustCompile(``)

// settingsFiles are where test tools look for settings. Each has what shows that it holds pytest's, if it can.
var settingsFiles = map[string]*regexp.Regexp{
	"pyproject.toml": regexp.MustCompile(`(?m)^\W*tool\.pytest[.\]]`),
	"tox.ini":        regexp.MustCompile(`(?m)^\[pytest\]`),
	"setup.cfg":      regexp.MustCompile(`(?m)^\[tool:pytest\]`),
	"pytest.ini":     always,
	".pytest.ini":    always,
	"pytest.toml":    always,
	".pytest.toml":   always,
	"conftest.py":    always,
	".coveragerc":    nil,
}

// SettingsFiles are the paths at which the project in dir, or its repository, may keep the settings of test tools.
func SettingsFiles(dir string) (paths []string) {
	for name := range settingsFiles {
		paths = append(paths, name, path.Join(dir, name))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// settings finds the checkout that has the tests, and its files of settings.
// Another's were not written for those tests.
func (p Project) settings(tests []string) (*Tree, []string) {
	tree := p.Built
	if !slices.ContainsFunc(tests, p.Built.has) && slices.ContainsFunc(tests, p.Config.has) {
		tree = p.Config
	}
	return tree, slices.DeleteFunc(SettingsFiles(p.Dir), func(name string) bool { return !tree.Tracks(name) })
}

func (t *Tree) has(pattern string) bool {
	matches, _ := fs.Glob(os.DirFS(t.Dir), path.Clean(pattern))
	return len(matches) > 0
}

// SettingsLeftOut names the files with pytest's settings that a suite's own sources leave out;
// nil for the default, for sources = [] and for a suite whose commands do not mention pytest.
func (p Project) SettingsLeftOut(suite config.Suite) (leftOut []string) {
	mentionsPytest := func(c config.Command) bool { return strings.Contains(c.Run+" "+c.List, "pytest") }
	if len(suite.Sources) == 0 || !slices.ContainsFunc(commands(suite), mentionsPytest) {
		return nil
	}
	tree, settings := p.settings(suite.Sources)
	for _, name := range settings {
		text, _ := os.ReadFile(filepath.Join(tree.Dir, name))
		if sign := settingsFiles[path.Base(name)]; sign != nil && sign.Match(text) && !covers(suite.Sources, name) {
			leftOut = append(leftOut, name)
		}
	}
	return leftOut
}

// covers is whether a glob matches the file, or a folder above it.
func covers(globs []string, name string) bool {
	if name == "." {
		return slices.Contains(globs, ".")
	}
	return config.Matches(globs, name) || covers(globs, path.Dir(name))
}

// commands are those of all the suite's tiers.
func commands(suite config.Suite) []config.Command {
	return slices.Concat(append(slices.Collect(maps.Values(suite.Tiers)), suite.Run)...)
}
