package build

import (
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

func laneOf(python, variant string) Lane {
	var l Lane
	l.Name, l.Python, l.Variant, l.Image, l.Wheel = python+variant, python, variant, "python:"+python, true
	return l
}

func TestTheABI3SourceIsTheNextOlderPythonThatBuildsAlike(t *testing.T) {
	lanes := []Lane{laneOf("3.13", ""), laneOf("3.9", ""), laneOf("3.10", ""), laneOf("3.12", "cu128"), laneOf("3.14t", "")}
	var planned []plan.Lane
	for i := range lanes {
		lanes[i].Project.StableABI = true
		planned = append(planned, lanes[i].Lane)
	}
	for i, want := range []string{lanes[2].Name, "", lanes[1].Name, "", ""} {
		expect.Equal(t, "the source of "+lanes[i].Name, lanes[i].ABI3Source(planned), want)
		lanes[i].Project.StableABI = false
		expect.Equal(t, "with no sign of abi3", lanes[i].ABI3Source(planned), "")
	}
}

func TestLaneTakesWheelsOnlyIfAllServeIt(t *testing.T) {
	stable, own := &wheel.Wheel{Tags: []string{"cp310-abi3-linux_x86_64"}}, &wheel.Wheel{Tags: []string{"cp310-cp310-linux_x86_64"}}
	takes := func(python string, wheels ...*wheel.Wheel) bool {
		_, serves := laneOf(python, "").Take(Result{Wheels: wheels})
		return serves
	}
	expect.Same(t, []bool{takes("3.12", stable), takes("3.12", stable, own), takes("3.14t", stable), takes("3.12")}, []bool{true, false, false, false})
}
