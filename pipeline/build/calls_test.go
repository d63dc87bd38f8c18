package build

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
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

func TestANativeProgramCountsOnlyInAWheelThatHoldsOne(t *testing.T) {
	log := calls{{Args: []string{"-march=native"}, Program: true}, {Args: []string{"-arch=native"}}}
	for name, want := range map[string][]string{
		"a/_c.so":      {"-arch=native"},
		"a/libb.so.1":  {"-arch=native"},
		"a/bin/solver": {"-march=native", "-arch=native"},
	} {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		expect.NoError(t, archive.AddFS(fstest.MapFS{name: {Data: []byte(elf.ELFMAG)}, "a/b.py": {}}))
		expect.NoError(t, archive.Close())
		path := filepath.Join(t.TempDir(), "a.whl")
		expect.NoError(t, os.WriteFile(path, data.Bytes(), 0o644))
		expect.List(t, log.native(path), want...)
	}
}

func TestAClustersWorkIsCountedAndItsFaultsAreAWarning(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(dir+"/compiles.jsonl", []byte(`{"file": "a.c", "result": "miss", "workers": ["one:1"]}
{"file": "b.cu", "result": "miss", "workers": ["one:1", "two:1"]}
{"file": "c.c", "result": "miss", "workers": [], "why_here": "the cluster was full", "trouble": false}
{"file": "src/d.c", "result": "miss", "workers": [], "why_here": "the scheduler does not answer", "trouble": true}
`), 0o644))
	all := readCalls(dir)
	workers := map[string]int{"one:1": 2, "two:1": 1}
	expect.Same(t, all.count(), record.Compiles{CacheMisses: 4, OnCluster: 2, Workers: workers})
	expect.List(t, all[:3].clusterTrouble("py312"))
	expect.List(t, all.clusterTrouble("py312"),
		"lane py312 compiled d.c without the cluster, which only cost time: the scheduler does not answer")
}
