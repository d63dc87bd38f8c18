package build

import (
	"testing"

	"nightwheel/images"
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

func TestOnlyTheOutageOfAnIndexThatTheConfigNamesStopsALane(t *testing.T) {
	pip := images.Pip{Env: map[string]string{"PIP_EXTRA_INDEX_URL": "https://Wheels.example.com:8443/simple"}}
	for silent, want := range map[string]bool{"wheels.example.com": true, "old-wheels.example.com": false} {
		expect.Equal(t, silent, Lane{}.namesIndex(silent, pip), want)
		lower := images.Pip{Env: map[string]string{"PIP_INDEX_URL": "https://wheels.example.com"}}
		expect.Equal(t, silent, Lane{}.namesIndex(silent, lower), want)
	}
}
