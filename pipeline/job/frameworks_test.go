package job

import (
	"maps"
	"strings"
	"testing"

	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

type files = map[string]string

// torchFor stands in for a build of torch that sees so many GPUs.
func torchFor(cuda, hip, count string) files {
	return files{
		"torch/version.py": "cuda: Optional[str] = " + cuda + "\nhip = " + hip + "\n",
		"torch/__init__.py": "print('torch is imported')\nclass cuda:\n    def device_count(): return " + count +
			"\n    def init():\n        if not " + count + ": raise RuntimeError('Found no NVIDIA\\ndriver')",
	}
}

var (
	cpuTorch, rocmTorch   = torchFor("None", "None", "0"), torchFor("None", "'6.4'", "0")
	goodTorch, blindTorch = torchFor("'13.0'", "None", "2"), torchFor("'13.0'", "None", "0")
	cpuJAX                = files{"jax/version.py": "", "jax/__init__.py": "import os\ndef local_devices(backend):\n" +
		"    assert os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'] == 'false'\n    return [0, 1]"}
	cudaPlugin = files{"jax_plugins/xla_cuda12/__init__.py": ""}
	brokenCuPy = files{"cupy/_version.py": "", "cupy/__init__.py": "raise ImportError('no libnvrtc')"}
	usesTorch  = files{"kern.py": "import torch"}
)

// withFrameworks has a suite that needs two GPUs, and whose set-up installs those files.
func withFrameworks(t *testing.T, installed ...files) *trial {
	tr, site := withStandIn(newTrial(t, 1, "true")), t.TempDir()
	for _, some := range append([]files{{"kern.py": ""}}, installed...) {
		for name, text := range some {
			writeFile(t, site+"/new", name, text)
		}
	}
	script := supervisortest.Script(t, "imports.py")
	maps.Copy(tr.Env, files{"PYTHONPATH": site + "/site", "PYTHON": script[0], "CHECK": script[1]})
	tr.Before = []plan.Step{
		{Name: "own", Run: "mv " + site + "/new " + site + "/site"},
		{Name: ImportCheck, Run: `"$PYTHON" -S "$CHECK" kern`},
	}
	return tr
}

func TestAFrameworkThatMissesTheGPUsIsAnError(t *testing.T) {
	t.Parallel()
	for says, installed := range map[string][]files{
		"torch sees no GPU (Found no NVIDIA driver): check that the host's": {blindTorch},
		"torch sees 1 of the 2 GPUs":                                        {torchFor("'13.0'", "None", "1")},
		"torch is built for the CPU alone: install a build for CUDA":        {cpuTorch, usesTorch},
		"torch is built for ROCm and jax is built for the CPU alone: ":      {rocmTorch, cpuJAX},
		"jax is built for the CPU alone: install a build for CUDA":          {goodTorch, cpuJAX, {"kern.py": "import jax"}},
		"cupy sees no GPU (no libnvrtc)":                                    {goodTorch, brokenCuPy},
		"torch sees no GPU":                                                 {blindTorch, {"kern.py": "import torch; torch.cuda.init()"}},
	} {
		tr := withFrameworks(t, installed...)
		tr.run()
		tr.ends(record.Error, "imports: node0: the GPUs are not usable: "+says, record.Passed, record.Error, record.Skipped)
	}
}

func TestSoundWorkWithFrameworksGoesOn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		installed []files
		env       files
		imports   int
	}{
		"no framework":            {},
		"torch is imported once":  {installed: []files{goodTorch, usesTorch}, imports: 1},
		"a helper for the CPU":    {installed: []files{cpuTorch, cpuJAX, cudaPlugin}},
		"one for another vendor":  {installed: []files{goodTorch, brokenCuPy, {"cupy_rocm_7_0-14.dist-info/RECORD": ""}}, imports: 1},
		"the suite takes one GPU": {[]files{torchFor("'13.0'", "None", "1")}, files{"CUDA_VISIBLE_DEVICES": "1"}, 1},
		"the suite hides them":    {installed: []files{blindTorch}, env: files{"CUDA_VISIBLE_DEVICES": ""}},
		"JAX is kept to the CPU":  {installed: []files{cpuJAX}, env: files{"JAX_PLATFORMS": "cpu"}},
		"the suite names one":     {[]files{goodTorch, brokenCuPy}, files{"NIGHTWHEEL_FRAMEWORKS": "torch"}, 1},
		"the suite names none":    {installed: []files{cpuTorch}, env: files{"NIGHTWHEEL_FRAMEWORKS": ""}},
	} {
		tr := withFrameworks(t, c.installed...)
		maps.Copy(tr.Env, c.env)
		tr.run()
		expect.Equal(t, name, tr.result.Reason, "")
		expect.Equal(t, name, strings.Count(tr.log(1, 0), "torch is imported"), c.imports)
	}
}

func TestAnImportThatFailsBesideUsableGPUsIsTheProjects(t *testing.T) {
	t.Parallel()
	tr := withFrameworks(t, goodTorch, files{"kern.py": "import torch, absent"})
	tr.run()
	tr.ends(record.Failed, "imports: exit code 1", record.Passed, record.Failed, record.Skipped)
}

func TestGPUsThatNoSuiteAskedForMustStillBeSeenByABuildForThem(t *testing.T) {
	t.Parallel()
	tr := withFrameworks(t, blindTorch)
	tr.GPUs = 0
	tr.run()
	tr.ends(record.Error, "torch sees no GPU", record.Passed, record.Error, record.Skipped)
}

func TestAFrameworkThatMayBeMeantToMissGPUsIsAWarning(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		gpus      int
		installed []files
	}{
		"torch is built for the CPU alone. ": {0, []files{cpuTorch, usesTorch}},
		"jax is built for the CPU alone. ":   {2, []files{goodTorch, cpuJAX, {"kern.py": "import torch, jax"}}},
		"torch sees 1 of the job's 2 GPUs":   {1, []files{torchFor("'13.0'", "None", "1")}},
	} {
		tr := withFrameworks(t, c.installed...)
		tr.GPUs = c.gpus
		tr.run()
		tr.ends(record.Passed, "", record.Passed, record.Passed, record.Passed)
		expect.Contains(t, strings.Join(tr.result.Warnings, "\n"), "GPU tests may skip themselves, as "+says)
	}
}
