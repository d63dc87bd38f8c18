package config

import (
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const someGroups = `[dependency-groups]
Unit_Tests = ["pytest", {include-group = "COVER"}, "kern[gpu]; os_name == 'posix'"]
cover = ["coverage"]
all = [{include-group = "unit.tests"}, {include-group = "cover"}]
hen = [{include-group = "egg"}]
egg = [{include-group = "hen"}]
typo = [{include-group = "covr"}]
odd = [{path = "."}]
lone = "pytest"
a-b = []
A_B = []
`

func TestEverySpellingOfAGroupIsInlined(t *testing.T) {
	for _, line := range []string{
		"--group unit-tests", "--group=UNIT_tests", ` --group "all"  # why`,
		"--group python/pyproject.toml:all", "--group='./python/pyproject.toml:all'",
	} {
		got, err := InlineGroups([]string{".[test]", line, "--groups"}, "python", checkout("python/pyproject.toml", someGroups))
		expect.NoError(t, err)
		expect.List(t, got, ".[test]", "pytest", "coverage", "kern[gpu]; os_name == 'posix'", "--groups")
	}
}

func TestABadGroupIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"--group unit-test":             `unknown dependency group "unit-test"; the nearest is "Unit_Tests"`,
		"--group":                       `unknown dependency group ""`,
		"--group typo":                  `pyproject.toml:7: dependency-groups.typo[0].include-group: unknown dependency group "covr"; the nearest is "cover"`,
		"--group hen":                   "in a cycle: hen -> egg -> hen",
		"--group odd":                   "want a requirement in quotes",
		"--group lone":                  "want a list",
		"--group a.b":                   `another spelling of "a-b"`,
		"--group bare/pyproject.toml:a": "there are none",
		"--group gone/pyproject.toml:a": "commit gone/pyproject.toml",
		"--group ../pyproject.toml:a":   "leads out of the project",
	} {
		_, err := InlineGroups([]string{line}, ".", checkout("pyproject.toml", someGroups, "bare/pyproject.toml", ""))
		expect.Error(t, err, line, want)
	}
}
