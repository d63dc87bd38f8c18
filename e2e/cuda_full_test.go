//go:build full

package e2e

import (
	"testing"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/report"
)

// cudaLane has NVIDIA's own nvcc, from its wheels, laid out as a toolkit is.
const cudaLane = py311 + `pip = ["nvidia-cuda-nvcc==13.0.88", "nvidia-cuda-crt==13.0.88", "nvidia-nvvm==13.0.88", "nvidia-cuda-runtime==13.0.96", "nvidia-cuda-cccl==13.0.85"]
shell-init = '''
for toolkit in /opt/nightwheel/venv/lib/*/site-packages/nvidia/cu13; do
  [ ! -d $toolkit ] || { ln -sfn lib $toolkit/lib64; ln -sf libcudart.so.13 $toolkit/lib/libcudart.so; export PATH=$toolkit/bin:$PATH; }
done'''

[version]
restamp = true

[suites.load]
run = ['''python -c "import ctypes, kernel; print('devices:', ctypes.CDLL(kernel.__path__[0] + '/libkernel.so').devices())"''']
`

const cudaKernel = `
#include <cuda_runtime.h>

__global__ void twice(float *x) { x[threadIdx.x] *= 2; }

extern "C" int devices() {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}
`

func TestCUDAKernelBuildsWithNvccAndHitsTheCache(t *testing.T) {
	shareLab(t)
	for _, c := range []struct{ requires, backend, file, text string }{
		{"scikit-build-core", "scikit_build_core.build", "CMakeLists.txt", `
cmake_minimum_required(VERSION 3.24)
project(kernel CUDA)
add_library(kernel SHARED kernel.cu)
install(TARGETS kernel DESTINATION kernel)
`},
		{"meson-python", "mesonpy", "meson.build", `
project('kernel', 'cuda')
python = import('python').find_installation(pure: false)
python.install_sources('kernel/__init__.py', subdir: 'kernel')
shared_library('kernel', 'kernel.cu', install: true, install_dir: python.get_install_dir() / 'kernel')
`},
		// It reads the variables of PyTorch's BuildExtension, and has its options.
		{"setuptools", "setuptools.build_meta", "setup.py", `
import os
import subprocess
from setuptools import setup

skip = os.getenv("TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES") == "1"
dependencies = "" if skip else "--generate-dependencies-with-compile --dependency-output kernel.o.d"
subprocess.run(f"$PYTORCH_NVCC {dependencies} --compiler-options -fPIC -c $PWD/kernel.cu -o kernel.o"
               " && g++ -shared kernel.o -L$(dirname $(which nvcc))/../lib -lcudart_static -o kernel/libkernel.so", shell=True, check=True)
setup(packages=["kernel"], package_data={"kernel": ["*.so"]})
`},
	} {
		t.Run(c.requires, func(t *testing.T) {
			p := newProject(t, cudaLane, c.file, c.text, "kernel.cu", cudaKernel+"int "+unique()+";\n", "kernel/__init__.py", "", "pyproject.toml",
				"[build-system]\nrequires = [\""+c.requires+"\"]\nbuild-backend = \""+c.backend+"\"\n[project]\nname = \"kernel\"\nversion = \"1.0\"\n")
			r := p.run(report.Passed, "run")
			expect.Contains(t, r.log(r.Jobs[0], 0), "devices: 0")

			p.date = "2026-12-26"
			p.commit("unique", unique())
			next := p.run(report.Passed, "--build-only", "run").Builds[0]
			// Misses remain where nvcc links, for which it compiles a stub under a new name.
			if first := r.Builds[0]; next.CacheHits == 0 || next.CacheMisses >= first.CacheMisses {
				t.Errorf("the next night had %d cache hits and %d misses, the first %d misses", next.CacheHits, next.CacheMisses, first.CacheMisses)
			}
		})
	}
}
