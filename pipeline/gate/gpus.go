package gate

import (
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
)

// JudgeGPUs says why none of the GPUs that a job has on one machine can run its wheels' code, and whether that fails
// the job. It gives no reason if one of them can, or may: a processor's small GPU often sits beside the real ones.
func JudgeGPUs(job plan.Job, wheels []record.Audit, gpus []gpucode.GPU) (reason string, fails bool) {
	code := gpucode.CodeOf(record.GPULibraries(wheels))
	otherVendor := false
	for _, gpu := range gpus {
		if reason = CannotRun(wheels, gpu); gpu.Arch == "" {
			reason = driverTooOld(wheels, code.Of(gpucode.NVIDIA), gpu.Driver)
		}
		if reason == "" {
			return "", false
		}
		otherVendor = gpu.Arch != "" && len(code.Of(gpu.Arch.Vendor())) == 0
	}
	// On the other vendor's platform, a suite may well test only what runs on the CPU, or is compiled as it runs.
	compiles := slices.ContainsFunc(wheels, func(w record.Audit) bool { return w.RunTimeKernels != "" })
	excused := job.GPUs == 0 || otherVendor && (job.Suite.GPUs == nil || compiles) || compiles && onlyPrebuilt(wheels)
	return reason, reason != "" && !excused
}

// driverTooOld is for a driver that is too old even to name its GPU, and refuses only what would run on none.
func driverTooOld(wheels []record.Audit, code gpucode.Set, driver int) (reason string) {
	for _, arch := range code {
		if reason = CannotRun(wheels, gpucode.GPU{Arch: arch.GPU(), Driver: driver}); reason == "" {
			break
		}
	}
	return reason
}
