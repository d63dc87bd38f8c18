package build

import (
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/expect"
)

func builtAgainst(version string, undeclared bool) Result {
	torch := inventory.Torch{Interface: inventory.UnstableTorch, Version: version, Undeclared: undeclared}
	r := Result{Wheels: []*wheel.Wheel{{}}, Audits: []record.Audit{{Audit: inventory.Audit{Torch: torch}}}}
	tree := &project.Tree{Checkout: &source.Checkout{}}
	r.by.Project = project.Project{Config: tree, Built: tree}
	return r
}

func TestTheCommandNamesTheTorchThatMetadataCannot(t *testing.T) {
	for version, want := range map[string][2]string{
		"":                   {"", ""},
		"2.9.1":              {"", "torch==2.9.*"},
		"2.9.1+cpu":          {"", "torch==2.9.*"},
		"2.9.1+rocm7.2":      {"torch==2.9.1+rocm7.2", "torch==2.9.1+rocm7.2"},
		"2.10.0.dev20261201": {"torch==2.10.0.dev20261201", "torch==2.10.0.dev20261201"},
	} {
		got := [2]string{builtAgainst(version, false).TorchRequirement(), builtAgainst(version, true).TorchRequirement()}
		expect.Equal(t, version, got, want)
	}
	stable := builtAgainst("2.9.1+cu130", true)
	stable.Audits[0].Torch.Interface = inventory.StableTorch
	expect.Same(t, stable.TorchRequirement(), "")
}

func TestTheInstallJobConfirmsOnlyATorchThatIsThere(t *testing.T) {
	for has, want := range map[string]bool{"": false, "2.9.0+cpu": true, "2.9.1 @ file:///t.whl": true, "2.90.0": false} {
		user := Environment{Added: inventory.Environment{Name: "install", Packages: map[string]string{"torch": has}}}
		expect.Equal(t, has, Result{}.Meets(user, "torch==2.9.*"), want)
		expect.Equal(t, has, Result{}.Meets(user, ""), false)
	}
}

func TestTheCommandNamesTorchsIndexAndNoneThatMayHoldASecret(t *testing.T) {
	const index = "https://wheels.example.com/whl/cu130"
	for address, named := range map[string]bool{
		index: true, index + "?token=x": false, "https://me:x@wheels.example.com/whl/cu130": false,
		"https://wheels.example.com/${TOKEN}/cu130": false, "https://mirror.example.com/simple": false,
	} {
		byPip, byEnv := builtAgainst("2.9.1+cu130", true), builtAgainst("2.9.1+cu130", false)
		byPip.Pip, byEnv.Env = []string{"--extra-index-url=" + address, "torch"}, map[string]string{"PIP_INDEX_URL": address}
		var want []string
		if named {
			want = []string{address}
		}
		expect.List(t, byPip.UserIndexes(), want...)
		expect.List(t, byEnv.UserIndexes(), want...)
	}
	plain := builtAgainst("2.9.1", true)
	plain.Env = map[string]string{"PIP_INDEX_URL": index}
	expect.List(t, plain.UserIndexes())
}
