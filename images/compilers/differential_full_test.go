//go:build full

package compilers

import (
	"fmt"
	"strings"
	"testing"
)

const overrides, alignment = "CCC_OVERRIDE_OPTIONS", "'#+-falign-functions='$((64<<%d))"

var (
	clang     = toolchain{"clang", cuda13, "clang++-15 -g -x c++", "@", overrides, alignment, "", ""}
	clangHIP  = toolchain{"clang's HIP", cuda13, "clang++-15 -g -x hip --rocm-path=/usr --hip-device-lib-path=/usr/lib/$(uname -m)-linux-gnu/amdgcn/bitcode" + clangAMD, "@", overrides, alignment, "", ""}
	clangCUDA = toolchain{
		"clang's CUDA", cuda12, "clang++-15 -nocudainc -nocudalib --cuda-gpu-arch=sm_80 --cuda-gpu-arch=sm_86", "@",
		overrides, alignment, "cuda/bin/ptxas", "--maxrregcount=3%d",
	}
)

func TestEveryCompilerOverManyEdits(t *testing.T) {
	nvcc12 := nvcc13
	nvcc12.name, nvcc12.toolkit = "nvcc 12", cuda12
	for _, c := range []toolchain{gcc, nvcc12, nvcc13, hipcc, clang, clangHIP, clangCUDA} {
		t.Run(c.name, func(t *testing.T) { newMachine(t, c.toolkit, condaForges).agree(c, c.command(), c.edits(), 2) })
	}
}

func TestEveryWayToTheCompiler(t *testing.T) {
	const cmake = `cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80 86)
project(kernel %s)
add_library(kernel OBJECT kernel.cu)
set_source_files_properties(kernel.cu PROPERTIES LANGUAGE %[1]s)
target_include_directories(kernel PRIVATE first second)
target_compile_definitions(kernel PRIVATE BY_FILE=1)
target_compile_options(kernel PRIVATE %s)`
	// For nvcc, Meson searches the last folder first.
	const meson = `project('kernel', 'cuda', default_options: ['buildtype=plain'])
shared_library('kernel', 'kernel.cu', include_directories: ['second', 'first'], cuda_args: ['-DBY_FILE=1', %s])`
	// Meson takes the sccache that it finds, which the build without a cache must not.
	const withoutSccache = `[ -n "${NIGHTWHEEL_CACHE:-}" ] || export CUDACXX=nvcc; `
	const setupPy = `import subprocess, sys
subprocess.run(sys.argv[1:], check=True)`
	gencode := "'-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_86,code=sm_86'"
	// PyTorch asks for the dependencies in these words.
	long := strings.NewReplacer("$PWD/../cuda/bin/nvcc", "${PYTORCH_NVCC:-nvcc} --generate-dependencies-with-compile --dependency-output build/d").Replace(nvcc13.command())

	for _, way := range []struct {
		name                string
		c                   toolchain
		file, text, command string
	}{
		{"CMake and ninja", nvcc13, "CMakeLists.txt", fmt.Sprintf(cmake, "CUDA", ""), "cmake -B build -G Ninja && cmake --build build"},
		{"CMake and make", nvcc13, "CMakeLists.txt", fmt.Sprintf(cmake, "CUDA", ""), "cmake -B build && cmake --build build"},
		{"CMake and hipcc", hipcc, "CMakeLists.txt", fmt.Sprintf(cmake, "CXX", "-xhip"+clangAMD), "CXX=hipcc cmake -B build && cmake --build build"},
		{"Meson", nvcc13, "meson.build", fmt.Sprintf(meson, gencode), withoutSccache + "meson setup build && ninja -C build"},
		{"a setup.py", nvcc13, "setup.py", setupPy, "python setup.py " + long + " && grep second/b.h build/d"},
		{"a project's own ccache", hipcc, "setup.py", setupPy, "python setup.py ccache " + hipcc.command()},
	} {
		t.Run(way.name, func(t *testing.T) {
			m := newMachine(t, cuda13, condaForges)
			m.write(way.file, way.text)
			m.agree(way.c, way.command, passEdits, 1)
		})
	}
}

func TestEveryCompilerAcrossPythons(t *testing.T) {
	nvcc12 := nvcc13
	nvcc12.name, nvcc12.toolkit = "nvcc 12", cuda12
	withLines := nvcc13
	withLines.name, withLines.compile = "nvcc with debug information", nvcc13.compile+" -lineinfo -rdc=true"
	edits := []string{"code for A", "a header of the host", "a header that hides another", "a flag in a file of options"}
	for _, c := range []toolchain{gcc, nvcc12, nvcc13, withLines, hipcc, clang, clangHIP, clangCUDA} {
		t.Run(c.name, func(t *testing.T) { newMachine(t, c.toolkit, condaForges).agreeAcrossPythons(c, edits) })
	}
}

func TestAnotherListOfArchitectures(t *testing.T) {
	for c, third := range map[toolchain]string{
		nvcc13: " -gencode arch=compute_$(cat sm),code=sm_$(cat sm)",
		hipcc:  " --offload-arch=$(cat gfx)",
	} {
		t.Run(c.name, func(t *testing.T) {
			newMachine(t, c.toolkit, debians).agree(c, c.command()+third, []string{"an architecture", "code for B"}, 3)
		})
	}
}
