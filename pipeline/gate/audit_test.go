package gate

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

// wheelWith has a library for each list of architectures.
func wheelWith(libraries ...string) []record.Audit {
	var a record.Audit
	for _, names := range libraries {
		var l gpucode.Library
		for name := range strings.FieldsSeq(names) {
			l.Code = append(l.Code, gpucode.Arch(name))
		}
		a.GPU = append(a.GPU, l)
	}
	return []record.Audit{a}
}

func asking(list string) record.Asked {
	return record.Asked{GPU: gpucode.Requests(map[string]string{"CUDAARCHS": list}, nil)}
}

// heldFor wants a reason with that text, or none if it is empty.
func heldFor(t *testing.T, a Audited, text string) {
	t.Helper()
	reasons := strings.Join(JudgeAudit(a).Reasons, "\n")
	if !strings.Contains(reasons, text) || (reasons == "") != (text == "") {
		t.Errorf("%+v: got %q, want %q", a, reasons, text)
	}
}

func TestWhatAnswersARequest(t *testing.T) {
	for _, c := range [][3]string{
		{"80 90", "sm_80", "asks for sm_90 in"},
		{"80 90", "sm_80 compute_80", "asks for sm_90 in"},
		{"80 90", "sm_80|sm_90a", ""},
		{"86 89", "sm_80", ""},
		{"80", "sm_86", "asks for sm_80 in"},
		{"90a", "sm_90", "asks for sm_90a in"},
		{"100a 103", "sm_100f", ""},
		{"9.0+PTX", "sm_90", "asks for compute_90 in"},
		{"9.0+PTX", "sm_90a compute_90a", "asks for compute_90 in"},
		{"9.0+PTX", "sm_90 compute_80", ""},
		{"80", "compute_80", ""},
		{"80 90", "compute_80", "asks for sm_90 in"},
		{"all", "sm_80", ""},
		{"gfx90a gfx1100", "gfx90a:xnack- gfx11-generic", ""},
		{"gfx90a:xnack+", "gfx90a:xnack-", "asks for gfx90a:xnack+ in"},
		{"gfx12-generic", "gfx1200 gfx1201", ""},
		{"gfx12-generic", "gfx1200", "asks for gfx12-generic in"},
		{"gfx942", "sm_90", "one vendor's GPUs"},
	} {
		heldFor(t, Audited{Asked: asking(c[0]), Wheels: wheelWith(strings.Split(c[1], "|")...)}, c[2])
	}
	shared := gpucode.Requests(map[string]string{"TORCH_CUDA_ARCH_LIST": "9.0", "PYTORCH_ROCM_ARCH": "gfx942"}, nil)
	heldFor(t, Audited{Asked: record.Asked{GPU: shared}, Wheels: wheelWith("gfx942")}, "")
	expect.Contains(t, JudgeAudit(Audited{Asked: asking("h100")}).Warnings[0], "h100 in CUDAARCHS")
}

func TestAWheelWithoutGPUCode(t *testing.T) {
	const cpu = "for the CPU alone"
	asked, forTorch := asking("90"), asking("90")
	forTorch.Kernels = true
	atRunTime := []record.Audit{{RunTimeKernels: "it holds k.cu"}}
	heldFor(t, Audited{Wheels: wheelWith()}, "")
	heldFor(t, Audited{Asked: asked, Wheels: wheelWith()}, cpu)
	heldFor(t, Audited{Asked: asking("native"), Wheels: wheelWith()}, cpu)
	heldFor(t, Audited{Asked: asked, Wheels: wheelWith(), IsCompanion: true}, "")
	heldFor(t, Audited{Asked: asked, Wheels: wheelWith(), Companions: wheelWith("sm_90")}, "")
	heldFor(t, Audited{Asked: asked, Wheels: atRunTime}, "")
	heldFor(t, Audited{Asked: forTorch, Wheels: atRunTime}, cpu)
	heldFor(t, Audited{Asked: forTorch, Wheels: wheelWith(), IsCompanion: true}, cpu)

	// DeepGEMM's CUDAExtension has only C++, which compiles the kernels as it runs.
	linked := []record.Audit{{RunTimeKernels: "it holds k.cuh", Needs: []string{"libc10.so", "libcudart.so.12"}}}
	heldFor(t, Audited{Asked: forTorch, Wheels: linked}, "")
	linked[0].Needs = []string{"libc10.so", "libtorch_cpu.so"}
	heldFor(t, Audited{Asked: forTorch, Wheels: linked}, cpu)

	// A file for nvcc may only call libraries.
	hostOnly := []record.Audit{{Audit: inventory.Audit{GPU: []gpucode.Library{{Empty: gpucode.Set{"sm_90"}}}}}}
	heldFor(t, Audited{Asked: asked, Wheels: hostOnly}, "")
	expect.Same(t, CannotRun(hostOnly, gpucode.GPU{Arch: "sm_80"}), "")
}

func TestCodeThatTheLastNightHad(t *testing.T) {
	for _, c := range []struct{ askedThen, had, askedNow, has, lost string }{
		{"", "sm_80 sm_90", "", "sm_80", "sm_90"},
		{"", "sm_80 sm_90", "", "", "sm_80 sm_90"},
		{"", "sm_80 sm_86 sm_90a compute_90a", "", "sm_80 sm_90", ""},
		{"", "sm_90 compute_90", "", "sm_90", "compute_90"},
		{"", "gfx90a gfx942", "", "gfx942", "gfx90a"},
		{"all", "sm_70 sm_80", "all", "sm_80", "sm_70"},
		{"all", "sm_70 sm_80 compute_80", "80", "sm_80", ""},
		{"80 90", "sm_80 sm_90a", "80", "sm_80", ""},
		{"80 90", "sm_80 sm_90 compute_80 compute_90", "90", "sm_90 compute_90", ""},
		{"9.0+PTX", "sm_90 compute_90", "9.0", "sm_90", ""},
		{"80 90", "sm_80 sm_90 compute_80 compute_90", "80-real 90", "sm_80 sm_90 compute_90", ""},
		{"80 90", "sm_80 sm_90 compute_80 compute_90", "80-real 90", "sm_80 sm_90", "compute_90"},
		{"80", "sm_80 sm_90", "80 86", "sm_80 sm_86", "sm_90"},
		{"70 80", "sm_70 sm_80 sm_90", "80", "sm_80", "sm_90"},
	} {
		last := wheelWith(c.had)[0].Audit
		last.Asked = gpucode.Asked(asking(c.askedThen).GPU)
		a := Audited{Asked: asking(c.askedNow), Wheels: wheelWith(c.has), Last: []inventory.Audit{last}}
		if c.lost == "" {
			heldFor(t, a, "")
			continue
		}
		heldFor(t, a, "code for "+c.lost+", which the last promoted night had")
		a.Accept = "too old"
		heldFor(t, a, "")
		expect.Contains(t, JudgeAudit(a).Warnings[0], c.lost, "too old")
	}
}

func TestFindingsOfOneKindShareASentence(t *testing.T) {
	w := record.Audit{File: "x.whl", Findings: []record.Finding{
		{Kind: record.ExecutableStack, Path: "a.so"}, {Kind: record.ExecutableStack, Path: "b.so"},
		{Kind: "later", Path: "c.so"},
	}}
	reasons := JudgeAudit(Audited{Wheels: []record.Audit{w}}).Reasons
	expect.Same(t, len(reasons), 2)
	expect.Contains(t, strings.Join(reasons, "\n"), "a.so in x.whl (like 1 other file) asks",
		"c.so in x.whl has the finding later")
}

func TestPrebuiltKernelsInAPureWheelAreNotAllThatItRunsOn(t *testing.T) {
	const lacks = "asks for sm_80 in"
	asked, prebuilt := asking("80 100"), wheelWith("sm_100")
	prebuilt[0].File = "cubins-1-py3-none-any.whl"
	heldFor(t, Audited{Asked: asked, Wheels: prebuilt}, lacks)
	heldFor(t, Audited{Asked: asked, Wheels: prebuilt, IsCompanion: true}, "")
	heldFor(t, Audited{Asked: asked, Wheels: wheelWith("sm_100"), IsCompanion: true}, lacks)

	prebuilt[0].RunTimeKernels = "it holds k.cu"
	heldFor(t, Audited{Asked: asked, Wheels: prebuilt}, "")
	expect.Contains(t, strings.Join(JudgeAudit(Audited{Asked: asked, Wheels: prebuilt}).Warnings, ""), lacks)
	prebuilt[0].File = "kern-1-cp312-cp312-linux_x86_64.whl"
	heldFor(t, Audited{Asked: asked, Wheels: prebuilt}, lacks)
}
