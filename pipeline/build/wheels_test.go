package build

import (
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site/sitetest"
)

func TestAWheelOfAnotherVersionIsRestampedOnlyIfTheConfigAllows(t *testing.T) {
	b := Builder{Scratch: t.TempDir(), Project: project.Project{Built: &project.Tree{Checkout: &source.Checkout{}}}}
	var lane Lane
	lane.Name, lane.Python, lane.Version = "py", "3.12", "1.1.dev5"
	check := func(version string) ([]*wheel.Wheel, error) {
		r, err := b.checkWheels(t.Context(), Result{Lane: lane}, []*wheel.Wheel{sitetest.Wheel(t, "kern", version, "")})
		return r.Wheels, err
	}
	_, err := check("1.1.0.dev5")
	expect.NoError(t, err)
	_, err = check("1.0")
	expect.Error(t, err, "kern has version 1.0, not 1.1.dev5", "version.restamp")

	b.Restamp = true
	wheels, err := check("1.0")
	expect.NoError(t, err)
	expect.Same(t, wheels[0].File, "kern-1.1.dev5-py3-none-any.whl")
}

func TestACleanBuildMustGiveTheSameFiles(t *testing.T) {
	built := func(version, text string) []*wheel.Wheel {
		return []*wheel.Wheel{sitetest.Wheel(t, "kern", version, text)}
	}
	expect.NoError(t, compare(built("1", "a"), built("1", "a")))
	expect.Error(t, compare(built("1", "a"), built("1", "b")), "these files differ", "kern.py")
	expect.Error(t, compare(built("1", "a"), built("2", "a")), "other names")
}
