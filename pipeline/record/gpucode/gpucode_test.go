package gpucode

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func set(names string) (s Set) {
	for name := range strings.FieldsSeq(names) {
		s = append(s, Arch(name))
	}
	return s
}

func TestWhichGPURunsWhichCode(t *testing.T) {
	gpus := set("sm_75 sm_80 sm_86 sm_90 sm_100 sm_103 sm_120 gfx90a:sramecc+:xnack- gfx942 gfx1100 gfx1151")
	for code, want := range map[Arch]string{
		"sm_80": "sm_80 sm_86", "sm_86": "sm_86", "sm_100a": "sm_100", "sm_100f": "sm_100 sm_103",
		"compute_90": "sm_90 sm_100 sm_103 sm_120", "compute_90a": "sm_90", "compute_100f": "sm_100 sm_103",
		"gfx90a": "gfx90a:sramecc+:xnack-", "gfx90a:xnack-": "gfx90a:sramecc+:xnack-", "gfx90a:xnack+": "",
		"gfx942:xnack+": "gfx942", "gfx11-generic": "gfx1100 gfx1151", "gfx9-generic": "", "gfx9-4-generic": "gfx942",
		"amdgcnspirv": "gfx90a:sramecc+:xnack- gfx942 gfx1100 gfx1151", "other": "",
	} {
		expect.Equal(t, string(code), gpus.Where(code.RunsOn).String(), want)
	}
}

func TestTheSpellingsOfAList(t *testing.T) {
	type table = map[string]string
	for _, c := range []struct {
		env, settings table
		want          string
	}{
		{table{"TORCH_CUDA_ARCH_LIST": "8.0 8.6;9.0a,12.0+PTX"}, nil, "sm_80 sm_86 sm_90a sm_120 compute_120"},
		{table{"TORCH_CUDA_ARCH_LIST": "Ampere;Hopper+PTX"}, nil, "sm_80 sm_86 sm_90 compute_90"},
		{table{"PYTORCH_ROCM_ARCH": "gfx1100;gfx90a:xnack+ gfx9-4-generic"}, nil, "gfx90a:xnack+ gfx1100 gfx9-4-generic"},
		{table{"CUDAARCHS": "80-real;100f;90-virtual"}, nil, "sm_80 sm_100f compute_90"},
		{table{"NVTE_CUDA_ARCHS": "89", "GPU_ARCHS": "gfx942"}, nil, "sm_89 gfx942"},
		{table{"HERMETIC_CUDA_COMPUTE_CAPABILITIES": "sm_80,compute_90"}, nil, "sm_80 compute_90"},
		{table{"CMAKE_ARGS": "-DA=1 -DCMAKE_CUDA_ARCHITECTURES=80;90 -DCMAKE_CXX_STANDARD=17"}, nil, "sm_80 sm_90"},
		{table{"CMAKE_ARGS": `-D CMAKE_CUDA_ARCHITECTURES:STRING="80;90" -G Ninja`}, nil, "sm_80 sm_90"},
		{table{"CMAKE_ARGS": `'-DGPU_TARGETS=gfx908' -DGPU_TARGETS=gfx942`}, nil, "gfx942"},
		{table{"CMAKE_ARGS": "-DCMAKE_CUDA_ARCHITECTURES=90", "CUDAARCHS": "80"}, nil, "sm_90"},
		{table{"SKBUILD_CMAKE_ARGS": `-DA=1;-DAMDGPU_TARGETS=gfx90a\;gfx942;-DB=2`}, nil, "gfx90a gfx942"},
		{table{"SKBUILD_CMAKE_DEFINE": `A=1;CMAKE_CUDA_ARCHITECTURES=80\;90;B=20`}, nil, "sm_80 sm_90"},
		{nil, table{"cmake.define.CMAKE_HIP_ARCHITECTURES": "gfx90a;gfx942"}, "gfx90a gfx942"},
		{nil, table{"cmake.args": "-DCMAKE_CUDA_ARCHITECTURES=86;-DX=ON"}, "sm_86"},
		{table{"EXCLUDE_CUDA_ARCHS": "70", "MIN_CUDA_ARCH": "60", "MAX_JOBS": "80", "CUDAARCHS": "OFF"}, nil, ""},
		{table{"TORCH_CUDA_ARCH_LIST": ""}, nil, ""},
	} {
		requests := Requests(c.env, c.settings)
		expect.Same(t, Asked(requests).String(), c.want)
		expect.Same(t, requests == nil, c.want == "")
		for _, r := range requests {
			expect.Equal(t, r.Name, r.Unknown, nil)
		}
	}
}

func TestWordsThatNameNoArchitecture(t *testing.T) {
	for _, word := range []string{"all", "all-major", "native", "Common"} {
		expect.Same(t, Requests(map[string]string{"CUDAARCHS": word}, nil), []Request{{Name: "CUDAARCHS", Vendor: NVIDIA}})
	}
	expect.Same(t, Requests(map[string]string{"GPU_TARGETS": "gfx94X-dcgpu;mi300"}, nil),
		[]Request{{Name: "GPU_TARGETS", Vendor: AMD, Unknown: []string{"mi300"}}})
}

func TestParseGPU(t *testing.T) {
	for name, want := range map[string]GPU{
		"8.6": {"sm_86", 580}, "12.0": {"sm_120", 580}, "gfx942:xnack-": {"gfx942:xnack-", 0},
	} {
		gpu, err := ParseGPU(name, "580.65.06")
		expect.NoError(t, err)
		expect.Same(t, gpu, want)
	}
	_, err := ParseGPU("[N/A]", "")
	expect.Error(t, err, "[N/A]", "compute capability")
}

func TestTheDriverDependsOnTheCodeThatTheGPUTakes(t *testing.T) {
	libraries := []Library{
		{Code: set("sm_80 compute_80"), Driver: DriverForToolkit(12), PTXDriver: DriverForPTX(8, 7)},
		{Code: set("sm_75 sm_80"), Driver: DriverForToolkit(13)},
		{Empty: set("sm_52"), Relocatable: set("sm_70")},
	}
	for gpu, want := range map[Arch]int{"sm_52": 0, "sm_70": 0, "sm_75": 580, "sm_86": 525, "sm_90": 570} {
		driver, runs := DriverFor(gpu, libraries)
		expect.Equal(t, string(gpu), []any{driver, runs}, []any{want, want > 0})
	}
}
