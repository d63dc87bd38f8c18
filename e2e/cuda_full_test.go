//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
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
#ifndef __CUDA_ARCH__
    count = cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
#endif
    return count;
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
		{"setuptools", "setuptools.build_meta", "setup.py", startsNvcc("$(which nvcc)")},
	} {
		t.Run(c.requires, func(t *testing.T) {
			p := withKernel(t, c.requires, c.backend, c.file, c.text)
			r := p.run(record.Passed, "run")
			expect.Contains(t, r.log(r.Jobs[0], 0), "devices: 0")
			expect.Lacks(t, r.read("summary.md"), "compiler cache")

			p.nextDay()
			r = p.run(record.Passed, "--build-only", "run")
			expect.Same(t, hitsAndMisses(r.Builds[0]), record.Compiles{CacheHits: 1, GPUHits: 1})
			expect.Contains(t, r.read("summary.md"), "for the GPU 1 of 1")

			// nvcc -E does not show this pass.
			p.nextDay()
			p.commit("kernel.cu", strings.Replace(readFile(t, p.dir+"/kernel.cu"), "count : 0", "count : -7", 1))
			r = p.run(record.Passed, "run")
			expect.Contains(t, r.log(r.Jobs[0], 0), "devices: -7")
		})
	}
}

func TestKernelsThatPassTheCacheByAreAWarning(t *testing.T) {
	shareLab(t)
	p := withKernel(t, "setuptools", "setuptools.build_meta", "setup.py", startsNvcc("echo 'int x;' >x.c && cc -c x.c && env -i PATH=$PATH nvcc"))
	expect.Contains(t, p.run(record.Passed, "--build-only", "run").read("summary.md"), "holds GPU code, but the compiler cache saw no GPU compiler")
}

func TestPyTorchFindsNinjaAndRefusesAnotherToolkit(t *testing.T) {
	shareLab(t)
	const line = "int i = threadIdx.x;"
	const lane = `[version]
restamp = true
[lanes.py312]
dockerfile = "Dockerfile"
python = "3.12"
isolation = false
pip = ["torch==2.11.*", "setuptools>=77"]
env = { TORCH_CUDA_ARCH_LIST = "8.0 9.0" }
`
	p := newProject(t, lane, append(lookAlike(t, "cuda"),
		"twice.cu", "__global__ void twice(float *x) {\n"+line+"\nx[i] *= 2;\n}\n", "other.cu", "__global__ void other() {}\n",
		"module.c", "#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, \"twice\"};\n"+
			"PyMODINIT_FUNC PyInit_twice(void) { return PyModule_Create(&m); }\n",
		"setup.py", `
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="twice", version="1", packages=[], cmdclass={"build_ext": BuildExtension},
      ext_modules=[CUDAExtension("twice", ["module.c", "twice.cu", "other.cu"])])`)...)
	p.run(record.Passed, "--build-only", "run")
	edit := p.editKernel("twice.cu", line, "__CUDA_ARCH__ == 900")
	r := p.run(record.Passed, "--build-only", "run")
	expect.Contains(t, r.read(r.Builds[0].Log), "[3/3]")
	expect.Same(t, hitsAndMisses(r.Builds[0]), record.Compiles{CacheHits: 2, CacheMisses: 1, GPUHits: 1, GPUMisses: 1})
	expect.Equal(t, "the edit is in the wheel", strings.Contains(cubins(t, r.unpacked("twice*.so"))["sm_90"], edit), true)

	p.configure(lane + `before = ["bash portable.sh /tmp/old cuda-nvcc-tools=12.8.93", "ln -sf /tmp/old/bin/nvcc /usr/local/cuda/bin"]`)
	r = p.run(record.Failed, "--build-only", "run")
	expect.Contains(t, r.Builds[0].Reason, "is built for CUDA 13.0, but the lane has CUDA 12.8", "the lane's pip")
	expect.Lacks(t, r.read(r.Builds[0].Log), "build_ext")
}

func withKernel(t *testing.T, requires, backend, file, text string) *project {
	return newProject(t, cudaLane, file, text, "kernel.cu", cudaKernel+"int "+unique()+";\n", "kernel/__init__.py", "", "pyproject.toml",
		"[build-system]\nrequires = [\""+requires+"\"]\nbuild-backend = \""+backend+"\"\n[project]\nname = \"kernel\"\nversion = \"1.0\"\n")
}

// startsNvcc is a setup.py that compiles by those words.
func startsNvcc(nvcc string) string {
	return `
import subprocess
import sys
from setuptools import Distribution, setup

class Native(Distribution):
    def has_ext_modules(self):
        return True

if "bdist_wheel" in sys.argv:
    subprocess.run("` + nvcc + ` --compiler-options -fPIC -c $PWD/kernel.cu -o kernel.o"
                   " && g++ -shared kernel.o -L$(dirname $(which nvcc))/../lib -lcudart_static -o kernel/libkernel.so", shell=True, check=True)
setup(packages=["kernel"], package_data={"kernel": ["*.so"]}, distclass=Native)
`
}
