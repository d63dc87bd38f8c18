package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner/gpu"
)

// ChooseVendor prefers NVIDIA for "auto", since many CPUs bring a small AMD GPU along.
func ChooseVendor(where, wanted string, hasAMD, hasNVIDIA bool) (string, error) {
	switch {
	case hasNVIDIA && (wanted == config.NVIDIA || wanted == config.AutoGPU):
		return config.NVIDIA, nil
	case hasAMD && (wanted == config.AMD || wanted == config.AutoGPU):
		return config.AMD, nil
	case wanted == "" || wanted == config.AutoGPU:
		return "", nil
	}
	return "", job.Halt{Status: record.Skipped, Reason: fmt.Sprintf("%s has no %s GPU", where, strings.ToUpper(wanted))}
}

// CountGPUs is never a Problem: a job waits longer for its driver, and asks from inside its own image.
// allotted is the run's share of the GPUs that exec sees, or nil for all.
func CountGPUs(ctx context.Context, where, vendor string, allotted []string, exec gpu.Exec) Finding {
	found, err := gpu.Wait(ctx, vendor, exec, 20*time.Second, 5*time.Second)
	finding := describeGPUs(where, found.Devices, err)
	finding.GPUs = &HostGPUs{Host: where, Kinds: found.Only(allotted).Kinds(vendor, nil)}
	return finding
}

func describeGPUs(where string, found []gpu.Device, err error) Finding {
	switch {
	case err != nil:
		return Warning.Says("%s: %v", where, err)
	case len(found) == 0:
		return Warning.Says("%s has the driver, but no GPU: suites that need one are skipped", where)
	case gpu.InUse(found) != "":
		return Warning.Says("%s has %d GPUs; %s", where, len(found), gpu.InUse(found))
	}
	return OK.Says("%s has %d GPUs", where, len(found))
}
