package job

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job/supervisor"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/progress"
)

const driverPause = 2 * time.Second

// awaitGPUs asks the driver from inside each container, since that is what the tests will see.
func (j *job) awaitGPUs(ctx context.Context) (err error) {
	if j.GPU == "" {
		return nil
	}
	ctx, done := progress.Start(ctx, j.Artifacts.Redactor, "wait for the GPUs")
	defer done(&err)

	wait := cmp.Or(j.Platform.GPUWait, gpu.OneAnswer)
	found, kinds := make([][]gpu.Device, len(j.ranks)), make([][]gpucode.GPU, len(j.ranks))
	err = j.eachRank(func(r *rank) (err error) {
		env := j.environment(r, plan.Step{}, 0)
		ask := r.exec(env, wait)
		seen, err := gpu.Wait(ctx, j.GPU, ask, wait, driverPause)
		if err == nil && len(j.Suite.Metrics) > 0 {
			r.models, err = gpu.Models(ctx, j.GPU, ask)
		}
		if r.gpus = seen; err == nil && len(seen.Devices) > 0 {
			err = gpu.NoteHealth(ctx, j.GPU, ask)
		}
		found[r.index] = seen.Devices
		kinds[r.index] = gpu.Doubt(seen.Kinds(j.GPU, r.inherit(env)), CommandSettings(j.Job)...)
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
			err = Halt{
				Status: record.Skipped,
				Reason: fmt.Sprintf("%s has %d of the %d GPUs that the suite needs", r.host, len(found[i]), j.GPUs),
			}
		}
	}
	return cmp.Or(err, j.matchGPUs(kinds))
}

// exec runs probes on the rank.
func (r *rank) exec(env map[string]string, timeout time.Duration) gpu.Exec {
	return func(ctx context.Context, args []string) ([]byte, int, error) {
		var out bytes.Buffer
		exit, err := r.Run(ctx, supervisor.Command{Args: args, Env: env, Timeout: timeout}, &out)
		return out.Bytes(), exit.Code, err
	}
}

// inherit gives all the variables of a command that has those of its own.
func (r *rank) inherit(env map[string]string) map[string]string {
	whole := maps.Collect(maps.All(r.Env))
	maps.Copy(whole, env)
	return whole
}

// matchGPUs records each rank's kinds of GPU, and holds them against the wheels' code. A visitor gets the shell anyway.
func (j *job) matchGPUs(kinds [][]gpucode.GPU) (err error) {
	for i, r := range j.ranks {
		if !slices.ContainsFunc(kinds[i], func(kind gpucode.GPU) bool { return kind.Arch == "" }) {
			j.result.Ranks[i].GPUKinds = kinds[i]
		}
		switch reason, fails := gate.JudgeGPUs(j.Job, j.Audits, kinds[i]); {
		case fails && j.Visit == nil:
			err = cmp.Or(err, Failed("%s: %s", r.host, reason))
		case reason != "":
			warning := r.host + ": the job goes on without the wheels' GPU code, since " + reason
			j.result.Warnings = lists.AppendNew(j.result.Warnings, []string{warning}...)
		}
	}
	return err
}

// CommandSettings gives a job's commands and their own variables, which a probe before them cannot see at work.
func CommandSettings(j plan.Job) (settings []string) {
	for _, step := range slices.Concat(j.Before, j.Steps) {
		settings = append(append(settings, step.Run), slices.Concat(Assignments(step.Env), Assignments(step.Sweep))...)
	}
	return settings
}

// Assignments writes variables as NAME=VALUE.
func Assignments(env map[string]string) (all []string) {
	for name, value := range env {
		all = append(all, name+"="+value)
	}
	return all
}
