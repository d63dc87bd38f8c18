package project

import (
	"maps"
	"slices"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

func pytestSuite(sources ...string) config.Suite {
	return config.Suite{Name: "unit", Sources: sources, Run: []config.Command{{Run: "python -m pytest tests"}}}
}

func sources(t *testing.T, p Project, suite config.Suite) []string {
	t.Helper()
	files, err := p.Sources(suite, nil)
	expect.NoError(t, err)
	return slices.Sorted(maps.Keys(files))
}

func TestAGroupIsThatOfTheProjectsFolder(t *testing.T) {
	dir := commit(t, t.TempDir(), "pyproject.toml", "dependency-groups.test = ['ruff']",
		"python/pyproject.toml", "dependency-groups.test = ['pytest']", "ci.txt", "--group pyproject.toml:test")
	got, _, err := open(t, dir, config.Source{Dir: "python"}).Requirements([]string{"--group test", "-r ci.txt", ".[gpu]"})
	expect.NoError(t, err)
	expect.List(t, got, "pytest", "ruff", ".[gpu]")
}

func TestSettingsComeAlongUnlessASuiteNamesItsSources(t *testing.T) {
	dir := commit(t, t.TempDir(), ".coveragerc", "", "tox.ini", "[tox]", "setup.cfg", "[tool:pytest]", "docs/conftest.py", "",
		"python/pyproject.toml", "[tool.pytest.ini_options]", "python/conftest.py", "", "python/tests/a.py", "")
	p := open(t, dir, config.Source{Dir: "python"})
	expect.List(t, sources(t, p, pytestSuite()),
		".coveragerc", "python/conftest.py", "python/pyproject.toml", "python/tests/a.py", "setup.cfg", "tox.ini")
	expect.List(t, sources(t, p, pytestSuite("python/tests")), "python/tests/a.py")

	expect.List(t, p.SettingsLeftOut(pytestSuite("python/tests")), "python/conftest.py", "python/pyproject.toml", "setup.cfg")
	expect.List(t, p.SettingsLeftOut(pytestSuite("python")), "setup.cfg")
	inTier := config.Suite{Sources: []string{"*.cfg", "*/*.toml"}, Tiers: map[string][]config.Command{"quick": {{Run: "pytest"}}}}
	expect.List(t, p.SettingsLeftOut(inTier), "python/conftest.py")
	for _, quiet := range []config.Suite{
		pytestSuite(), pytestSuite("."), pytestSuite([]string{}...), {Sources: []string{"docs"}, Run: []config.Command{{Run: "make"}}},
	} {
		expect.Same(t, p.SettingsLeftOut(quiet), nil)
	}
}

func TestSettingsAreThoseOfTheCheckoutThatHasTheTests(t *testing.T) {
	own := commit(t, t.TempDir(), "tests/own.py", "", "pytest.ini", "")
	built := commit(t, t.TempDir(), "pyproject.toml", "")
	expect.List(t, sources(t, open(t, own, config.Source{Dir: ".", Repo: built}), pytestSuite()), "pytest.ini", "tests/own.py")
	commit(t, built, "tests/built.py", "")
	expect.List(t, sources(t, open(t, own, config.Source{Dir: ".", Repo: built}), pytestSuite()), "pyproject.toml", "tests/built.py")
}
