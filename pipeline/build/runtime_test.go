package build

import (
	"testing"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

func TestASuiteReplacesOnlyWhatAUserHasInAnotherVersion(t *testing.T) {
	lane := Lane{Environments: []inventory.Environment{
		{Name: "image", Packages: map[string]string{"numpy": "1", "six": "1"}},
		{Name: "build", Packages: map[string]string{"cmake": "1"}},
	}}
	user := lane.userPackages(inventory.Environment{Name: "install", Packages: map[string]string{"numpy": "2"}})
	expect.Same(t, user, map[string]string{"numpy": "2", "six": "1"})
	expect.List(t, replaced(user, map[string]string{"numpy": "1", "six": "1", "cmake": "2"}), "numpy")
}
