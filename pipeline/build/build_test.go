package build

import (
	"errors"
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

func TestASuiteImportsTheWheelsPackagesUnlessItSaysOtherwise(t *testing.T) {
	r := Result{Wheels: []*wheel.Wheel{{Imports: []string{"kern", "tests"}}, {Imports: []string{"extra", "kern"}}}}
	expect.List(t, r.Imports(config.Suite{}), "extra", "kern")
	expect.List(t, r.Imports(config.Suite{Imports: []string{"!extra"}}), "kern")
	expect.List(t, r.Imports(config.Suite{Imports: []string{"kern.ops"}}), "kern.ops")
	expect.List(t, r.Imports(config.Suite{Imports: []string{}}))
}

func TestALaneRefusesATagThatItsOwnPipWould(t *testing.T) {
	var l Lane
	l.Runtime.Glibc = "2.28"
	for _, tag := range []string{"", "manylinux2014", "manylinux_2_5", "manylinux_2_28"} {
		expect.NoError(t, l.CanInstall(tag))
	}
	expect.Error(t, l.CanInstall("manylinux_2_34"), "glibc 2.28", "lower manylinux")
}

func TestOnlyAnOutageKeepsTonightsPackagesFromBeingForeseen(t *testing.T) {
	var l Lane
	l.Cautions = []string{"the cache's store did not answer, so the build starts cold"}
	_, err := Builder{}.Foresee(t.Context(), l, inventory.Lane{}, nil)
	expect.NoError(t, err)
	l.outage = errors.New("the index is down")
	_, err = Builder{}.Foresee(t.Context(), l, inventory.Lane{}, nil)
	expect.Same(t, err, l.outage)
}
