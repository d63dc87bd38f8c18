package job

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"nightwheel/pipeline/job/supervisor"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/sys/progress"
)

const (
	driverPause = 2 * time.Second
	// oneAnswer is what a driver that is ready gets, where the platform will not wait at all.
	oneAnswer = 10 * time.Second
)

// awaitGPUs asks the driver from inside each container, since that is what the tests will see.
func (j *job) awaitGPUs(ctx context.Context) (err error) {
	if j.GPU == "" {
		return nil
	}
	ctx, done := progress.Start(ctx, j.Artifacts.Redactor, "wait for the GPUs")
	defer done(&err)

	wait := cmp.Or(j.Platform.GPUWait, oneAnswer)
	found := make([][]gpu.Device, len(j.ranks))
	err = j.eachRank(func(r *rank) (err error) {
		ask := func(ctx context.Context, args []string) ([]byte, int, error) {
			var out bytes.Buffer
			exit, err := r.Run(ctx, supervisor.Command{
				Args: args, Env: j.environment(r, plan.Step{}, 0), Timeout: wait,
			}, &out)
			return out.Bytes(), exit.Code, err
		}
		if found[r.index], err = gpu.Wait(ctx, j.GPU, ask, wait, driverPause); err == nil && len(j.Suite.Metrics) > 0 {
			r.models, err = gpu.Models(ctx, j.GPU, ask)
		}
		if 0 < r.allotted && r.allotted < len(found[r.index]) {
			// AMD's tools list the GPUs of other jobs too, and not which are whose.
			found[r.index] = make([]gpu.Device, r.allotted)
		}
		return err
	})
	if err != nil && j.GPUs == 0 {
		j.result.Warnings = append(j.result.Warnings, "going on without GPUs, as the suite asks for none: "+err.Error())
		return nil
	} else if err != nil {
		return err
	}

	for i, r := range j.ranks {
		j.result.Ranks[i].GPUs = len(found[i])
		if busy := gpu.InUse(found[i]); busy != "" {
			j.result.Warnings = append(j.result.Warnings, r.host+": "+busy)
		}
		if len(found[i]) < j.GPUs && err == nil {
			err = Halt{Status: record.Skipped, Reason: fmt.Sprintf("%s has %d of the %d GPUs that the suite needs", r.host, len(found[i]), j.GPUs)}
		}
	}
	return err
}
