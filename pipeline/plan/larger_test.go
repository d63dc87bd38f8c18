package plan_test

import (
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/sys/expect"
)

func TestFlashInfer(t *testing.T) {
	c := reference(t, "flashinfer", "flashinfer-python")
	c.facts.Version = "0.6.1.dev20261225"
	c.facts.Others = map[string]config.Project{"flashinfer-cubin": {Name: "flashinfer-cubin"}, "flashinfer-jit-cache": {Name: "flashinfer-jit-cache"}}
	p := c.plan(t)
	golden(t, "flashinfer", p)

	arm, _ := p.Lane("cu130-aarch64")
	expect.Same(t, []any{arm.Version, arm.Companions, len(p.Jobs)}, []any{"0.6.1.dev20261225+cu130", []string{"python", "cubin"}, 18})
	parts, err := spread.Divide(p, spread.Facts{})
	expect.NoError(t, err)
	expect.Same(t, []int{len(parts["companions"]), len(parts["companions"][0].RunsOn), len(parts["build"]), len(parts["test1"])}, []int{2, 0, 6, 18})
}

func TestAiter(t *testing.T) {
	p := reference(t, "aiter", "amd-aiter").plan(t)
	golden(t, "aiter", p)
	expect.Same(t, jobNames(p), "py310/mi325/ops; py310/mi355/ops; py312/mi325/ops; py312/mi355/ops")
	expect.Same(t, []any{p.Lanes[0].Isolation, len(p.Lanes[0].Indexes), p.Targets[0].Promotes}, []any{false, 1, true})
}

func TestFlashAttention(t *testing.T) {
	c := reference(t, "flash-attention", "flash_attn")
	expect.Equal(t, "a nightly's targets", len(c.plan(t).Targets), 0)
	p := c.released("2.8.4").plan(t)
	golden(t, "flash-attention", p)

	lane, _ := p.Lane("cuda12-torch2.9-abiTRUE-py312-aarch64")
	expect.Same(t, []any{len(p.Lanes), lane.Version, lane.Pip[0], lane.RunsOn}, []any{52, "2.8.4+cu12torch2.9cxx11abitrue", "torch==2.9.*", []string{"ubuntu-22.04-arm"}})
	expect.Same(t, []bool{p.Targets[0].Promotes, p.Targets[1].Promotes, p.Lanes[0].MakesSdist}, []bool{true, true, true})
}

func TestTorchAO(t *testing.T) {
	c := reference(t, "torchao", "torchao")
	c.facts.Version = "0.16.0.dev20261225"
	p := c.plan(t)
	golden(t, "torchao", p)
	expect.Same(t, laneNames(p), "cpu; cu126; cu128; cu130; rocm7.1; xpu; cpu-aarch64")
	expect.Same(t, p.Lanes[4].IndexURLs(), []string{"https://packages.example.com/whl/nightly/rocm7.1"})
}
