//go:build full

package e2e

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestTorchrunAllReduceAcrossTwoNodes(t *testing.T) {
	needLab(t)
	p := onNodes(t, py311+`apt = ["python3-torch"]

[platforms.pair]
`+onPodman+bothNodes+`
[suites.all-reduce]
nodes = 2
run = ['torchrun --nnodes $NNODES --node_rank $NODE_RANK --master_addr $MASTER_ADDR --master_port $MASTER_PORT --redirects 1 --tee 1 tests/reduce.py']
`, "tests/reduce.py", `
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 20])
dist.all_reduce(total)
print("the sum is", total.item())
`)
	r := p.run(record.Passed, "run")
	for rank := range 2 {
		expect.Contains(t, r.log(r.Jobs[0], rank), "the sum is 41")
	}
}

func TestHIPExtensionBuildsWithHipccAndHitsTheCache(t *testing.T) {
	shareLab(t)
	p := sample(t, `
[lanes.hip]
image = "debian:13"
python = "3.13"
apt = ["hipcc", "libamdhip64-dev"]
repair = true
before = [
  "hipcc --offload-arch=gfx90a -fPIC -c kernel.hip -o kernel.o",
  "hipcc -shared kernel.o -o src/sample_ext/libkernel.so",
]

[suites.load]
run = ['''python -c "import ctypes, sample_ext as s; print('devices:', ctypes.CDLL(s.__path__[0] + '/libkernel.so').devices())"''']
`, "MANIFEST.in", "include src/sample_ext/*.so\n", "kernel.hip", `
#include <hip/hip_runtime.h>

__global__ void twice(float *x) { x[threadIdx.x] *= 2; }

extern "C" int devices() {
    int count = 0;
    return hipGetDeviceCount(&count) == hipSuccess ? count : 0;
}
`)
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.log(r.Jobs[0], 0), "devices: 0")
	expect.Lacks(t, r.entries(0), "libamdhip64")

	p.date = "2026-12-26"
	p.commit("unique", unique())
	next := p.run(record.Passed, "run").Builds[0]
	expect.Equal(t, "the next night", hitsAndMisses(next), record.Compiles{CacheHits: 2, GPUHits: 1})
}
