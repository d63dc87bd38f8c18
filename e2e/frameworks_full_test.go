//go:build full

package e2e

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestAJobBlamesGPUsThatAreSickOrThatItsFrameworkMisses(t *testing.T) {
	shareLab(t)
	p := sample(t, `
[lanes.gpu]
dockerfile = "Dockerfile"
python = "3.11"

[platforms.box]
gpu = "nvidia"

[suites.blind]
requires = ["cupy-cuda12x<14"]
run = ["true"]

[suites.sick]
run = ["echo 3 lost >/tmp/sick-gpus; echo CUDA error: unspecified launch failure; false"]
`, "gpu-smi", standIn(t, "gpu-smi"), "Dockerfile", withHopper)
	r := p.run(record.Error, "run")
	r.job("gpu/box/blind", record.Error, "cupy sees no GPU", "libcuda.so.1")
	// Each try loses its fourth GPU, and the next goes without that one.
	r.job("gpu/box/sick", record.Error, "GPU-00000006", "fallen off the bus")
	expect.Contains(t, r.read("summary.md"), "Faulty GPUs", "GPU-00000003", "GPU-00000004", "GPU-00000005")
}
