package build

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestGPUCompilesAreCountedApart(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(dir+"/compiles.jsonl", []byte(`{"file": "a.cpp", "result": "hit", "gpu": false}
{"result": "miss"}
{"file": "a.cu", "result": "hit", "gpu": true}
{"file": "b.cu", "result": "miss", "gpu": true}
{"file": "c.cu", "result": "it keeps its intermediate files", "gpu": true}
`), 0o644))
	all := readCalls(dir)
	expect.Same(t, all.count(), record.Compiles{CacheHits: 2, CacheMisses: 3, GPUHits: 1, GPUMisses: 2})

	warnings := all.missed("cu13", nil)
	expect.Contains(t, strings.Join(warnings, "\n"), "lane cu13", "c.cu (it keeps its intermediate files)")
	warnings = all[:4].missed("cu13", nil)
	expect.List(t, warnings)
}

func TestABuildsCostIsAddedUp(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(dir+"/compiles.jsonl", []byte(`{"file": "a.c", "result": "hit", "cpu": 0.01}
{"file": "b.c", "result": "miss", "cpu": 29, "seconds": 29, "memory": 900}
{"file": "c.c", "result": "miss", "cpu": 70, "seconds": 35, "memory": 100}
{"file": "d.c", "result": "miss", "cpu": 50, "seconds": 50, "memory": 100}
{"file": "e.c", "result": "miss", "cpu": 31, "seconds": 31, "memory": 100}
{"file": "f.c", "result": "miss", "cpu": 40.5, "seconds": 40, "memory": 100}
`), 0o644))
	all := readCalls(dir)
	expect.Same(t, all.count(), record.Compiles{
		CacheHits: 1, CacheMisses: 5, CPUSeconds: 220.5, PeakMemory: 900,
		Slowest: []record.SlowFile{{File: "d.c", Seconds: 50}, {File: "f.c", Seconds: 40}, {File: "c.c", Seconds: 35}},
	})
	expect.Same(t, all[:2].count().Slowest, nil)
}

func TestTheToolkitIsCheckedOnlyForKernelsOfTorch(t *testing.T) {
	const always = "from torch.utils.cpp_extension import CUDAExtension\n"
	const ifSeen = always + "if torch.cuda.is_available(): pass"
	for _, c := range []struct {
		setupPy, variable string
		want              bool
	}{
		{always, "", true},
		{ifSeen, "", false},
		{ifSeen, "FORCE_CUDA", true},
		{ifSeen, "PYTORCH_ROCM_ARCH", true},
		{always + "cpp_extension._check_cuda_version = print", "", false},
		{"from torch.utils.cpp_extension import CppExtension  # no CUDAExtension", "TORCH_CUDA_ARCH_LIST", false},
		{"subprocess.run(['nvcc'])", "TORCH_CUDA_ARCH_LIST", false},
	} {
		var lane Lane
		var err error
		lane.Project, err = config.ReadProject(fstest.MapFS{"setup.py": {Data: []byte(c.setupPy)}})
		expect.NoError(t, err)
		lane.Env = map[string]string{c.variable: "1"}
		expect.Equal(t, c.setupPy+" with "+c.variable, lane.torchPython(task{gives: "wheel"}) != "", c.want)
	}
}
