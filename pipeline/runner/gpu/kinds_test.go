package gpu

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/runner/gpu/gputest"
	"nightwheel/pipeline/sys/expect"
)

func probe(t *testing.T, vendor string, scripts map[string]string) Found {
	found, err := Wait(t.Context(), vendor, machine(t, scripts), time.Minute, time.Hour)
	expect.NoError(t, err)
	return found
}

func variables(text string) map[string]string {
	env := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

func TestAMDsTargetsAreThoseThatTheJobSees(t *testing.T) {
	m := gputest.Mixed(t)
	found := probe(t, "amd", map[string]string{"rocm-smi": "cat testdata/rocm-smi.txt"})
	for env, want := range map[string]string{
		"":                      "[{gfx942 0} {gfx90a 0} {gfx1036 0}]",
		"HIP_VISIBLE_DEVICES=1": "[{gfx90a 0}]",
		"HIP_VISIBLE_DEVICES=":  "[]",
		"ROCR_VISIBLE_DEVICES=2,0 HIP_VISIBLE_DEVICES=0":                   "[{gfx1036 0}]",
		"HSA_OVERRIDE_GFX_VERSION=9.0.10":                                  "[{gfx90a 0}]",
		"HSA_OVERRIDE_GFX_VERSION=9.4.2 HSA_OVERRIDE_GFX_VERSION_3=10.3.0": "[{gfx942 0} {gfx1030 0}]",
		"HSA_OVERRIDE_GFX_VERSION=gfx90a":                                  "[{ 0}]",
	} {
		expect.Equal(t, env, fmt.Sprint(found.Kinds("amd", variables(env))), want)
	}
	expect.Same(t, found.Only([]string{"/dev/dri/renderD129"}).Kinds("amd", nil), []gpucode.GPU{{Arch: "gfx90a"}})

	m.Remove("dev/dri/renderD131")
	expect.Equal(t, "with no tool", fmt.Sprint(probe(t, "amd", nil).Kinds("amd", nil)), "[{gfx90a 0} {gfx1036 0}]")
	m.Remove("sys/class/kfd")
	expect.Equal(t, "with no topology", fmt.Sprint(probe(t, "amd", nil).Kinds("amd", nil)), "[{ 0}]")
}

const twoKinds = `echo "0, 1, 15360, GPU-aa11, 535.104.05, 7.5"; echo "1, 1, 81559, GPU-bb22, 535.104.05, 9.0"`

func TestNVIDIAsArchitecturesAreThoseThatTheJobSees(t *testing.T) {
	found := probe(t, "nvidia", map[string]string{"nvidia-smi": twoKinds})
	for env, want := range map[string]string{
		"":                            "[{sm_75 535} {sm_90 535}]",
		"CUDA_VISIBLE_DEVICES=GPU-bb": "[{sm_90 535}]",
		"CUDA_VISIBLE_DEVICES=-1":     "[]",
		"CUDA_VISIBLE_DEVICES=0":      "[]",
		"CUDA_VISIBLE_DEVICES=0 CUDA_DEVICE_ORDER=PCI_BUS_ID": "[{sm_75 535}]",
	} {
		expect.Equal(t, env, fmt.Sprint(found.Kinds("nvidia", variables(env))), want)
	}
	expect.Same(t, found.Only([]string{"MIG-cc33"}).Kinds("nvidia", nil), []gpucode.GPU{{}})
}

func TestANewerLibcudaCountsAsTheDriver(t *testing.T) {
	m := gputest.Mixed(t)
	m.Write("old/libcuda.so.525.60.13", "")
	m.Write("compat/libcuda.so.580.65.06", "")
	for folder, want := range map[string]int{"/old": 535, "/compat": 580} {
		t.Setenv("LD_LIBRARY_PATH", "/absent:"+m.Root+folder)
		expect.Same(t, probe(t, "nvidia", map[string]string{"nvidia-smi": twoKinds}).Kinds("nvidia", nil)[0].Driver, want)
	}
}

func TestADriverThatCannotNameItsGPUStillCountsIt(t *testing.T) {
	found := probe(t, "nvidia", map[string]string{"nvidia-smi": `case $2 in
		*compute_cap) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;;
		*) echo "0, 1, 15360, GPU-aa11, 470.182.03";;
	esac`})
	expect.Same(t, found.Devices, []Device{{0, 1, 15360}})
	expect.Same(t, found.Kinds("nvidia", nil), []gpucode.GPU{{Driver: 470}})
}

func TestDoubtForgetsOnlyWhatASettingMayChange(t *testing.T) {
	kinds := []gpucode.GPU{{Arch: "sm_80", Driver: 535}, {Arch: "gfx1031"}}
	for text, want := range map[string]string{
		"CUDA_VISIBLE_DEVICES=0 pytest tests/test_compat.py": "[{sm_80 535} {gfx1031 0}]",
		"HSA_OVERRIDE_GFX_VERSION=10.3.0 pytest":             "[{sm_80 535} { 0}]",
		"apt-get install cuda-compat-13-0":                   "[{sm_80 0} {gfx1031 0}]",
		"found libcuda.so.580.65.06":                         "[{sm_80 0} {gfx1031 0}]",
		`CUDA_VISIBLE_DEVICES="" pytest`:                     "[{ 0} { 0}]",
	} {
		expect.Equal(t, text, fmt.Sprint(Doubt(kinds, text)), want)
	}
}

func TestOneProbeCanLookForBothVendorsSettings(t *testing.T) {
	m := gputest.Mixed(t)
	m.Write("libcuda.so.580.65.06", "")
	t.Setenv("LD_LIBRARY_PATH", m.Root)
	t.Setenv("HSA_OVERRIDE_GFX_VERSION_1", "10.3.0")
	out, _, err := here(t.Context(), Probe("amd", Probe("nvidia")...))
	expect.NoError(t, err)
	kinds := []gpucode.GPU{{Arch: "sm_80", Driver: 535}, {Arch: "gfx1031"}}
	expect.Same(t, Doubt(kinds, string(out)), []gpucode.GPU{{Arch: "sm_80"}, {}})
}
