package build

import (
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/expect"
)

func TestALineThatNamesTheProjectsFolderNamesTonightsWheel(t *testing.T) {
	lane := Lane{by: Builder{Project: project.Project{Dir: "python"}}}
	for line, want := range map[string]string{
		".": "kern", ".[test]": "kern[test]", "./[test, gpu]": "kern[test, gpu]", "-e .[test]": "kern[test]", "--editable=.": "kern",
		"./python[test]": "kern[test]", `.[a]; python_version > "3"`: `kern[a]; python_version > "3"`,
		"./other[test]": "./other[test]", "../": "../", "pytest": "pytest",
	} {
		expect.List(t, lane.byName([]string{line}, []*wheel.Wheel{{Dist: wheel.Dist{Name: "kern"}}}), want)
	}
}
