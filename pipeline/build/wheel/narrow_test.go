package wheel

import (
	"cmp"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func requiring(t *testing.T, requirement string) *Wheel {
	return newSample("demo", "1", "cp312-cp312-linux_x86_64", "Requires-Dist: "+requirement+"\n").open(t)
}

func TestNarrowedKeepsAllElseOfARequirement(t *testing.T) {
	for requirement, want := range map[string]string{
		"torch":                                "torch==2.9.*",
		"Torch >=2.4, <3":                      "Torch>=2.4, <3,==2.9.*",
		"torch (>=2.9.1)":                      "torch>=2.9.1,==2.9.*",
		"torch<2.10":                           "torch<2.10,==2.9.*",
		"torch~=2.9":                           "torch~=2.9,==2.9.*",
		"torch>=2.7,<2.10,!=2.8.*":             "torch>=2.7,<2.10,!=2.8.*,==2.9.*",
		`torch[a,b]>=2 ; python_version>"3.9"`: `torch[a,b]>=2,==2.9.*; python_version>"3.9"`,
		`torch; extra == "gpu"`:                `torch==2.9.*; extra == "gpu"`,
		"torch==2.9.1":                         "",
		"torch==2.9.1+cu130":                   "",
		"torch~=2.9.0":                         "",
		"torch==2.9.*":                         "",
		"torch>=2.9,<2.10":                     "",
		"torch @ https://example.org/t.whl":    "",
		`torch==2.2; sys_platform == "darwin"`: "",
		"torchvision>=0.20":                    "",
	} {
		w := requiring(t, requirement)
		requires, err := w.Narrowed("torch", "2.9.1+cu130")
		expect.NoError(t, err)
		rewritten, err := w.Rewrite(t.TempDir(), Change{Requires: requires})
		expect.NoError(t, err)
		expect.List(t, rewritten.Requires, cmp.Or(want, requirement))
	}
}

func TestNarrowedTakesPrereleasesAndRefusesAContradiction(t *testing.T) {
	for _, built := range []string{"2.10.0.dev20260101+cu130", "2.10.0a0+b558c98.nv25.11"} {
		requires, err := requiring(t, "torch>=2.4").Narrowed("torch", built)
		expect.NoError(t, err)
		expect.List(t, requires, "torch>=2.4,==2.10.*")
	}
	_, err := requiring(t, "torch>=2.10").Narrowed("torch", "2.9.1")
	expect.Error(t, err, "requires torch>=2.10", "built against torch 2.9.1")
}

func TestARequirementOfAnExtraIsNotDeclared(t *testing.T) {
	expect.Same(t, requiring(t, `torch; python_version > "3.9"`).Declares("torch"), true)
	expect.Same(t, requiring(t, `torch; extra == "test"`).Declares("torch"), false)
}
