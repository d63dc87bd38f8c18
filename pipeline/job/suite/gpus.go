package suite

import (
	"context"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/sys/progress"
)

// GPUSettings gives the text of all that may change which code a host's GPUs run in the job, for gpu.Doubt.
func (Tester) GPUSettings(ctx context.Context, j plan.Job, built build.Result) ([]string, error) {
	settings := append(job.CommandSettings(j), job.Assignments(j.Env)...)
	for _, secret := range j.Suite.Secrets {
		settings = append(settings, secret.Name)
	}
	probe := images.Command(gpu.Probe(gpucode.AMD, gpu.Probe(gpucode.NVIDIA)...)...)
	inImage, err := progress.Quietly(ctx, "look for the image's GPU settings", built.Runtime.Run(probe).Stdout)
	return append(settings, inImage), err
}
