package scaffold_test

import (
	"fmt"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const (
	cudaExtension = "from torch.utils.cpp_extension import CUDAExtension\n"
	hipExtension  = cudaExtension + "sources = ['ring.hip']\n"
)

func buildRequires(lines ...string) string {
	return named + "[build-system]\nrequires = ['''" + strings.Join(lines, "''', '''") + "''']\n"
}

// firstLane gives its image without the repository, its Python and its pip.
func firstLane(t *testing.T, pairs ...string) string {
	t.Helper()
	_, p := proposed(t, pairs...)
	_, tag, _ := strings.Cut(p.Lanes[0].Image, ":")
	return fmt.Sprint(strings.Split(tag, "-")[0], " ", p.Lanes[0].Python, " ", p.Lanes[0].Pip)
}

func TestTorchAndTheCUDAImageFitTheRequirement(t *testing.T) {
	const address = "torch @ https://wheels.example.com/cu126/torch-2.8.0%2Bcu126-cp310-cp310-linux_x86_64.whl"
	for lines, want := range map[string]string{
		"torch":                   "13.0.2 3.12 [torch==2.11.*]",
		"torch>=2.6":              "13.0.2 3.12 [torch==2.11.*]",
		"Torch [opt] (>= 2.13)":   "13.0.2 3.12 [torch==2.13.*]",
		"torch>2.14.1":            "13.2.0 3.12 [torch==2.15.*]",
		"torch>=2.6,<2.11":        "12.8.1 3.12 [torch==2.10.*]",
		"torch>=2.6|torch<2.10":   "12.8.1 3.12 [torch==2.9.*]",
		"torch==2.9.0":            "12.8.1 3.12 [torch==2.9.0]",
		"torch~=2.9.0,!=2.9.1":    "12.8.1 3.12 [torch==2.9.0]",
		"torch<=2.8":              "12.8.1 3.12 [torch==2.8.0]",
		"torch==2.7.*":            "12.6.3 3.12 [torch==2.7.*]",
		"torch===2.6.0":           "12.4.1 3.12 [torch==2.6.0]",
		"torch>=2.0.0.dev0,<2.2":  "12.1.1 3.10 [torch==2.1.*]",
		"torch<2":                 "11.7.1 3.10 [torch==1.13.*]",
		"torch|torchvision<0.23":  "12.6.3 3.12 [torch==2.7.*]",
		"torch|torchaudio==2.8.0": "12.8.1 3.12 [torch==2.8.0]",
		"torch==2.8.0+cu129":      "12.9.1 3.12 [torch==2.8.0+cu129]",
		address:                   "12.6.3 3.10 [" + address + "]",

		`torch==2.4.1; python_version < "3.11"|torch==2.8.*; python_version >= "3.11"`:       "12.8.1 3.12 [torch==2.8.*]",
		`torch<2.3; sys_platform == "darwin"|torch>=2.6; sys_platform != "darwin"`:           "13.0.2 3.12 [torch==2.11.*]",
		`torch<2.8; os_name == "nt" or ("linux" in sys_platform and "3.9" < python_version)`: "12.6.3 3.12 [torch==2.7.*]",
		`torch|torch<2.8; platform_machine not in "x86_64 AMD64" and os_name == "posix"`:     "13.0.2 3.12 [torch==2.11.*]",
	} {
		got := firstLane(t, "setup.py", cudaExtension, "pyproject.toml", buildRequires(strings.Split(lines, "|")...))
		expect.Equal(t, lines, got, want)
	}
}

func TestTheWheelsOwnRequirementBindsTheBuildsTorch(t *testing.T) {
	for _, pairs := range [][]string{
		{"pyproject.toml", named + "dependencies = ['torch<2.9']"},
		{"setup.py", cudaExtension + "setup(install_requires=[\n  'six',  # why\n  \"torch<2.9\",\n])"},
		{"setup.py", cudaExtension + "needs = ['torch<2.9']\nsetup(install_requires=needs)"},
		{"setup.py", cudaExtension + "setup(setup_requires=['torch<2.9'])"},
		{"setup.cfg", "[options]\r\ninstall_requires =\r\n  six\r\n  torch<2.9\r\n"},
		{"setup.py", cudaExtension + "open('requirements.txt')", "requirements.txt", "-r base.txt", "base.txt", "torch<2.9 # why"},
		{"pyproject.toml", named + "[tool.setuptools.dynamic]\ndependencies.file = 'needs.in'", "needs.in", "torch<2.9"},
	} {
		got := firstLane(t, append([]string{"setup.py", cudaExtension}, pairs...)...)
		expect.Equal(t, pairs[1], got, "12.8.1 3.12 [torch==2.8.* setuptools>=77]")
	}
}

func TestThePythonHasTheTorchThatIsPinned(t *testing.T) {
	python := func(specifier string) string { return named + "requires-python = '" + specifier + "'" }
	expect.Same(t, firstLane(t, "setup.py", cudaExtension, "pyproject.toml", python("<3.10")),
		"12.8.1 3.9 [torch==2.8.* setuptools>=77]")
	expect.Same(t, firstLane(t, "setup.py", hipExtension, "pyproject.toml", python("<3.12")),
		"rocm7.2.4_ubuntu22.04_py3.10_pytorch_release_2.8.0 3.10 [setuptools>=77]")

	_, p := proposed(t, "pyproject.toml", buildRequires("torch==2.3.1"))
	expect.Same(t, []any{len(p.Lanes), p.Lanes[0].Python, p.Lanes[0].Pip}, []any{1, "3.11", []string{"torch==2.3.1"}})
}

func TestABuildForOldGPUsStaysOnCUDA12(t *testing.T) {
	expect.Same(t, firstLane(t, "setup.py", cudaExtension+"flags = ['arch=compute_70,code=sm_70']"),
		"12.8.1 3.12 [torch==2.10.* setuptools>=77]")
}

func TestTheROCmImageBringsATorchThatFits(t *testing.T) {
	for line, want := range map[string]string{
		"torch>=2.6":  "rocm7.1.1_ubuntu24.04_py3.12_pytorch_release_2.8.0",
		"torch>=2.9":  "rocm7.1.1_ubuntu24.04_py3.12_pytorch_release_2.9.1",
		"torch<2.7":   "rocm6.4.1_ubuntu24.04_py3.12_pytorch_release_2.6.0",
		"torch>=2.12": "rocm7.14_ubuntu24.04_py3.12_pytorch_release_2.12.0",
	} {
		expect.Equal(t, line, firstLane(t, "setup.py", hipExtension, "pyproject.toml", buildRequires(line)), want+" 3.12 []")
	}
}

func TestAROCmProjectThatOnlyRunsWithTorchGetsItFromTheImage(t *testing.T) {
	for _, pairs := range [][]string{
		{"pyproject.toml", named + "dependencies = ['torch']"},
		{"pyproject.toml", named, "tests/ops/test_a.py", "import torch.distributed"},
	} {
		_, p := proposed(t, append(pairs, "CMakeLists.txt", "project(k HIP)")...)
		expect.Contains(t, p.Lanes[0].Image, "rocm/pytorch:")
		expect.Same(t, p.Lanes[0].Isolation, true)
	}
}

func TestATorchThatNoImageFitsIsNamed(t *testing.T) {
	text, p := proposed(t, "setup.py", cudaExtension, "pyproject.toml", buildRequires("torch>=3"))
	expect.Contains(t, text, "init knows no CUDA image for torch>=3 on Python 3.12")
	expect.List(t, p.Lanes[0].Pip, "torch>=3")

	text, p = proposed(t, "setup.py", hipExtension, "pyproject.toml", buildRequires("torch>=3"))
	expect.Contains(t, text, "init knows no ROCm image for torch>=3", "which has that torch")
	expect.List(t, p.Lanes[0].Pip)

	text, _ = proposed(t, "setup.py", cudaExtension, "pyproject.toml", buildRequires("torch==2.8.0+cu129"))
	expect.Contains(t, text, "name the index that has it in indexes")
}

func TestWithoutIsolationPipBringsAllThatSetupNeeds(t *testing.T) {
	_, p := proposed(t, "setup.py", "import os, torch\nimport pkg_resources\nfrom wheel import bdist_wheel\n"+
		"CUDAExtension()\nsetup(setup_requires=['psutil', 'wheel'])")
	expect.List(t, p.Lanes[0].Pip, "torch==2.11.*", "psutil", "wheel", "setuptools<81", "setuptools>=77")
	expect.Same(t, p.Lanes[0].Isolation, false)

	_, p = proposed(t, "setup.py", cudaExtension, "pyproject.toml", buildRequires("setuptools<70"))
	expect.List(t, p.Lanes[0].Pip, "torch==2.11.*", "setuptools<70", "wheel")
}

func TestTestsOfKernelsGetWhatTheyTakeForGranted(t *testing.T) {
	const test = "import torch\nimport numpy\nfrom einops import pack\ndef test():\n    import scipy"
	suite := proposedSuite(t, "setup.py", cudaExtension+"setup(install_requires=['numpy'])", "tests/a.py", test)
	expect.List(t, suite.Requires, "pytest", "einops")
}
