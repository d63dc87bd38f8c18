package suite

import (
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

func TestTheInstallLeavesOutOnlyWhatEverySuiteDoes(t *testing.T) {
	suites := []config.Suite{{Imports: []string{"!kern.amd", "!kern.a"}}, {Imports: []string{"kern", "!kern.amd.ops"}}}
	expect.List(t, notOffered(suites), "kern.amd.ops")
	expect.List(t, notOffered(append(suites, config.Suite{})))
	expect.Same(t, onlyImports(suites) == nil, true)
	expect.List(t, onlyImports(suites[1:]), "kern")
}

func TestAnImportIsANeedUnlessTheLaneAssumesThatVeryPackage(t *testing.T) {
	assumes := []string{"--pre", "Torch>=2.4", "flash-attn", "cupy-cuda12x", "triton_kernels", "jaxlib"}
	expect.List(t, needs(assumes, []string{"torch", "flash_attn", "cupy"}), assumes[1:]...)
	expect.List(t, needs(assumes, []string{"jax", "triton", "jax"})[5:], "jax", "triton")
}

func TestTheInstallKnowsTheNamesOfAllSuitesVariables(t *testing.T) {
	expect.List(t, settings([]config.Suite{
		{Env: map[string]string{"B": "1"}, Secrets: []config.Secret{{Name: "A"}}}, {Env: map[string]string{"B": "2"}},
	}), "A", "B")
}
