package gate_test

import (
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

func TestAJobFailsOnlyForAGPUThatItNeedsAndThatIsKnownNotToFit(t *testing.T) {
	cuda := record.Audit{Audit: inventory.Audit{GPU: []gpucode.Library{{Code: gpucode.Set{"sm_90"}, Driver: 580}}}}
	withTriton := cuda
	withTriton.RunTimeKernels = "it requires triton"
	prebuilt := withTriton
	prebuilt.File = "kern-1-py3-none-any.whl"
	byDefault, explicit := plan.Job{GPUs: 1}, plan.Job{GPUs: 1, Suite: config.Suite{GPUs: new(1)}}
	type gpus = []gpucode.GPU
	for name, c := range map[string]struct {
		job          plan.Job
		wheel        record.Audit
		gpus         gpus
		warns, fails bool
	}{
		"it fits":                     {explicit, cuda, gpus{{Arch: "sm_90", Driver: 580}}, false, false},
		"another GPU":                 {byDefault, cuda, gpus{{Arch: "sm_80"}}, true, true},
		"an old driver":               {byDefault, cuda, gpus{{Arch: "sm_90", Driver: 570}}, true, true},
		"a driver that names no GPU":  {byDefault, cuda, gpus{{Driver: 470}}, true, true},
		"one of two fits":             {explicit, cuda, gpus{{Arch: "sm_75"}, {Arch: "sm_90"}}, false, false},
		"an unknown GPU":              {explicit, cuda, gpus{{Arch: "sm_75"}, {Driver: 580}}, false, false},
		"no GPU":                      {explicit, cuda, nil, false, false},
		"no GPU code":                 {explicit, record.Audit{}, gpus{{Arch: "sm_80", Driver: 470}}, false, false},
		"another GPU, with Triton":    {explicit, withTriton, gpus{{Arch: "sm_80"}}, true, true},
		"some kernels are prebuilt":   {explicit, prebuilt, gpus{{Arch: "sm_80"}}, true, false},
		"the job needs none":          {plan.Job{}, cuda, gpus{{Arch: "sm_80"}}, true, false},
		"the other vendor by default": {byDefault, cuda, gpus{{Arch: "gfx942"}}, true, false},
		"the other vendor on request": {explicit, cuda, gpus{{Arch: "gfx942"}}, true, true},
		"the other vendor by Triton":  {explicit, withTriton, gpus{{Arch: "gfx942"}}, true, false},
	} {
		reason, fails := gate.JudgeGPUs(c.job, []record.Audit{c.wheel}, c.gpus)
		expect.Equal(t, name, []bool{reason != "", fails}, []bool{c.warns, c.fails})
	}
}
