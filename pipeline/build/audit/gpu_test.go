package audit

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

const (
	nvcc12 = home + "/cuda12/bin/nvcc"
	shared = " -shared -Xcompiler -fPIC -cudart shared"
	sm80   = " -gencode arch=compute_80,code=sm_80"
)

func TestNVIDIAsCodeIsReadAsCuobjdumpReadsIt(t *testing.T) {
	f := newFolder(t)
	for _, c := range []struct {
		name, command            string
		code, relocatable, empty string
		driver, ptxDriver        int
	}{
		{"suffixes.so", "nvcc k.cu" + shared + sm80 + " -gencode arch=compute_90a,code=[sm_90a,compute_90a]" +
			" -gencode arch=compute_100f,code=[sm_100f,compute_100f]",
			"sm_80 sm_90a sm_100f compute_90a compute_100f", "", "", 580, 580},
		{"lz4.o", nvcc12 + " -c k.cu -Xfatbin -compress-all -arch=sm_86", "sm_86 compute_86", "", "", 525, 570},
		{"zstd.o", nvcc12 + " -c k.cu -Xfatbin -compress-all --compress-mode=size" + sm80, "sm_80", "", "", 550, 0},
		{"lto.o", "nvcc -dc k.cu -gencode arch=compute_80,code=[sm_80,lto_80]", "", "sm_80 lto_80", "", 580, 0},
		{"linked.so", "nvcc k.cu -rdc=true" + shared + sm80, "sm_80", "sm_80", "", 580, 0},
		// The link adds code for nvcc's default architecture.
		{"stub.so", "nvcc k.o" + shared, "sm_80", "", "sm_75", 580, 0},
		{"k.fatbin", nvcc12 + " -fatbin k.cu -gencode arch=compute_100a,code=sm_100a", "sm_100a", "", "", 525, 0},
		{"old.cubin", nvcc12 + " -cubin k.cu -arch=sm_90a", "sm_90a", "", "", 525, 0},
		{"between.cubin", nvcc12 + " -cubin k.cu -arch=sm_100a", "sm_100a", "", "", 525, 0},
		{"new.cubin", "nvcc -cubin k.cu -arch=sm_120a", "sm_120a", "", "", 580, 0},
		{"plain.cubin", "nvcc -cubin k.cu -arch=sm_89", "sm_89", "", "", 580, 0},
		{"k.ptx", nvcc12 + " -ptx k.cu -arch=sm_75", "compute_75", "", "", 0, 570},
	} {
		if c.name == "stub.so" {
			f.make("k.o", "nvcc -c k.cu -Xcompiler -fPIC"+sm80)
		}
		a := read(t, pack(t, linux, files{"demo/" + c.name: f.make(c.name, c.command)}))
		if len(a.GPU) != 1 || a.Findings != nil {
			t.Errorf("%s: %+v", c.name, a)
			continue
		}
		l := a.GPU[0]
		expect.Equal(t, c.name, []any{l.Code.String(), l.Relocatable.String(), l.Empty.String(), l.Driver, l.PTXDriver},
			[]any{c.code, c.relocatable, c.empty, c.driver, c.ptxDriver})
		if c.name != "k.ptx" {
			expect.Equal(t, c.name+" by cuobjdump", asNVIDIALists(l), f.listedByNVIDIA(c.name))
		}
	}

	f.run("ar rcs libk.a lz4.o lto.o")
	a := read(t, pack(t, linux, files{
		"demo/libk.a": f.read("libk.a"), "demo/k/a/1.cubin": f.read("old.cubin"), "demo/k/b/2.cubin": f.read("new.cubin"),
		"demo/flow.co": "define flow greeting", "demo/part.ptx": "mov.u32 %r1, 0;", "demo/notes.txt": "CCOB is a format",
	}))
	expect.Same(t, a.Findings, nil)
	expect.Same(t, a.GPU, []gpucode.Library{
		{Path: "demo/k/*.cubin", Code: gpucode.Set{"sm_90a", "sm_120a"}, Driver: 580},
		{
			Path: "demo/libk.a", Code: gpucode.Set{"sm_86", "compute_86"}, Relocatable: gpucode.Set{"sm_80", "lto_80"},
			Driver: 580, PTXDriver: 570,
		},
	})
	expect.Same(t, asNVIDIALists(a.GPU[1]), f.listedByNVIDIA("libk.a"))
}

func TestALaneIsHeldToItsArchitectures(t *testing.T) {
	f := newFolder(t)
	audit := func(command string) record.Audit {
		return read(t, pack(t, linux, files{"demo/m.so": f.make("m.so", command)}))
	}
	one := audit("nvcc k.cu -arch=sm_80" + shared)
	both := audit("nvcc k.cu -gencode arch=compute_90,code=sm_90" + sm80 + shared)

	reasons, _ := judge(one, "TORCH_CUDA_ARCH_LIST", "8.0 9.0")
	expect.Contains(t, reasons, "asks for sm_90 in TORCH_CUDA_ARCH_LIST", "only sm_80 compute_80")
	reasons, warnings := judge(both, "TORCH_CUDA_ARCH_LIST", "8.0 8.6 9.0")
	expect.Same(t, reasons+warnings, "")
	reasons, _ = judge(audit("cc -shared m.c"), "TORCH_CUDA_ARCH_LIST", "8.0 9.0")
	expect.Contains(t, reasons, "for the CPU alone", "FORCE_CUDA")

	tonight := gate.Audited{Lane: "gpu", Wheels: []record.Audit{one}, Last: []inventory.Audit{both.Audit}}
	expect.Contains(t, strings.Join(gate.JudgeAudit(tonight).Reasons, ""), "for sm_90,", "--accept-regression")

	wheels := []record.Audit{both}
	expect.Contains(t, gate.CannotRun(wheels, gpucode.GPU{Arch: "sm_75"}), "sm_75", "sm_80 sm_90")
	expect.Contains(t, gate.CannotRun(wheels, gpucode.GPU{Arch: "sm_86", Driver: 570}), "driver 580", "has 570")
	expect.Same(t, gate.CannotRun(wheels, gpucode.GPU{Arch: "sm_86", Driver: 580}), "")
}

func TestALibraryThatCompilesItsKernelsAsItRunsIsSound(t *testing.T) {
	f := newFolder(t)
	f.write("jit.c", "int nvrtcCompileProgram(void); int compile(void) { return nvrtcCompileProgram(); }")
	for sign, w := range map[string]record.Audit{
		"calls nvrtcCompileProgram": read(t, pack(t, linux, files{"demo/jit.so": f.make("j", "cc -shared -fPIC jit.c")})),
		"holds demo/k.cu":           read(t, pack(t, "py3-none-any", files{"demo/k.cu": f.read("k.cu")})),
		"requires triton":           read(t, pack(t, "py3-none-any", nil, "Requires-Dist: triton>=3")),
	} {
		reasons, warnings := judge(w)
		expect.Same(t, reasons+warnings+gate.CannotRun([]record.Audit{w}, gpucode.GPU{Arch: "sm_90"}), "")
		reasons, warnings = judge(w, "TORCH_CUDA_ARCH_LIST", "9.0")
		expect.Same(t, reasons, "")
		expect.Contains(t, warnings, sign)
	}
}

const twoTargets = " --offload-arch=gfx90a:xnack+ --offload-arch=gfx1030"

func TestAMDsCodeIsReadAsRocObjLsReadsIt(t *testing.T) {
	f := newFolder(t)
	f.write("other.hip", strings.Replace(f.read("k.hip"), "twice", "other", 1))
	f.make("other.o", "hipcc -c -fPIC other.hip --offload-arch=gfx906")
	f.make("k.o", "hipcc -c -fPIC k.hip"+twoTargets)
	a := read(t, pack(t, linux, files{"demo/k.so": f.make("k.so", "cc -shared k.o other.o")}))
	var listed gpucode.Set
	for _, target := range regexp.MustCompile(`gfx\S+`).FindAllString(f.run("roc-obj-ls k.so"), -1) {
		listed = append(listed, gpucode.Arch(target))
	}
	expect.Same(t, a.GPU, []gpucode.Library{{Path: "demo/k.so", Code: gpucode.Union(listed)}})
	expect.Same(t, a.GPU[0].Code.String(), "gfx906 gfx90a:xnack+ gfx1030")
	reasons, _ := judge(a, "PYTORCH_ROCM_ARCH", "gfx90a;gfx942")
	expect.Contains(t, reasons, "asks for gfx942 in PYTORCH_ROCM_ARCH")

	a = read(t, pack(t, linux, files{
		"demo/k.co":  f.make("k.co", "hipcc --genco k.hip"+twoTargets),
		"demo/rdc.o": f.make("rdc.o", "hipcc -c -fgpu-rdc k.hip --offload-arch=gfx908"),
	}))
	expect.Same(t, a.GPU, []gpucode.Library{
		{Path: "demo/k.co", Code: gpucode.Set{"gfx90a:xnack+", "gfx1030"}},
		{Path: "demo/rdc.o", Relocatable: gpucode.Set{"gfx908"}},
	})
}

func readBytes(name, content string) (file, error) {
	return readFile(name, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
}

func TestACodeObjectNamesItsProcessor(t *testing.T) {
	f := newFolder(t)
	f.write("k.cl", "kernel void k(void) {}")
	for target := range strings.FieldsSeq("gfx803 gfx90a:sramecc+:xnack- gfx908:sramecc- gfx940 gfx1036 gfx1102") {
		content := f.make("k.hsaco", "clang-15 -target amdgcn-amd-amdhsa -nogpulib k.cl -mcpu="+target)
		// A processor that the table lacks is still found.
		for _, content := range []string{content, content[:48] + "\xfe" + content[49:]} {
			got, err := readBytes("k.hsaco", content)
			expect.NoError(t, err)
			expect.Same(t, got.gpu.Code.String(), target)
		}
	}
}

// compressed packs a bundle as the clang of that version of the format does. The lab's own clang is older than all.
func compressed(bundle string, version, method uint16) string {
	var packed bytes.Buffer
	if method == 0 {
		out := zlib.NewWriter(&packed)
		_, _ = out.Write([]byte(bundle))
		_ = out.Close()
	} else {
		out, _ := zstd.NewWriter(nil, zstd.WithSingleSegment(true))
		packed.Write(out.EncodeAll([]byte(bundle), nil))
	}
	sizes := map[uint16]any{
		1: uint32(len(bundle)),
		2: []uint32{uint32(24 + packed.Len()), uint32(len(bundle))},
		3: []uint64{uint64(32 + packed.Len()), uint64(len(bundle))},
	}
	header, _ := binary.Append([]byte("CCOB"), binary.LittleEndian, []uint16{version, method})
	header, _ = binary.Append(header, binary.LittleEndian, sizes[version])
	hash := md5.Sum([]byte(bundle))
	return string(header) + string(hash[:8]) + packed.String()
}

func TestCompressedBundlesOfEachVersionFollowEachOther(t *testing.T) {
	f := newFolder(t)
	first := f.make("a.co", "hipcc --genco k.hip"+twoTargets)
	second := strings.Replace(first, "--gfx90a:xnack+", "--gfx12-generic", 1)
	for version := uint16(1); version <= 3; version++ {
		for method := range uint16(2) {
			section := compressed(first, version, method)
			section += strings.Repeat("\x00", 4096-len(section)%4096) + compressed(second, version, method)
			got, err := readBytes("k.co", section)
			expect.NoError(t, err)
			expect.Same(t, got.gpu.Code.String(), "gfx90a:xnack+ gfx1030 gfx12-generic")
		}
	}
}

func samples(f folder) files {
	bundle := f.make("k.co", "hipcc --genco k.hip --offload-arch=gfx906")
	all := files{
		"k.co": bundle, "zlib.co": compressed(bundle, 1, 0), "zstd.co": compressed(bundle, 3, 1),
		"lz4.fatbin":  f.make("k", nvcc12+" -fatbin k.cu -Xfatbin -compress-all -arch=sm_80"),
		"zstd.fatbin": f.make("k", "nvcc -fatbin k.cu -Xfatbin -compress-all -arch=sm_80"),
		"k.cubin":     f.make("k", "nvcc -cubin k.cu"),
		"k.so":        f.make("k.so", "nvcc k.cu"+sm80+shared),
	}
	f.run("ar rcs k.a", "k.so")
	all["k.a"] = f.read("k.a")
	return all
}

func TestADamagedOrUnknownFileHoldsTheLaneBack(t *testing.T) {
	all := samples(newFolder(t))
	put := func(content string, at int, text string) string { return content[:at] + text + content[at+len(text):] }
	fatbin := strings.Index(all["k.so"], "\x50\xed\x55\xba")
	cases := [][3]string{
		{"k.so", put(all["k.so"], fatbin+4, "\x02"), "section .nv_fatbin: no fat binary of a known version"},
		{"k.so", put(all["k.so"], fatbin+12, "\xff"), "section .nv_fatbin: it is cut short"},
		{"k.fatbin", put(all["lz4.fatbin"], 16, "\x77"), "unknown kind 119"},
		{"k.fatbin", put(all["zstd.fatbin"], 90, "damage"), "its code for sm_80 is damaged"},
		{"k.co", put(all["zstd.co"], 4, "\x09"), "unknown version 9"},
		{"k.co", put(all["zstd.co"], 6, "\x07"), "unknown method 7"},
		{"k.co", strings.Replace(all["k.co"], "gfx906", "xyz906", 1), "unknown target"},
		{"k.cubin", "version https://example.org/spec/v1", "starts like no known kind"},
	}
	for name, content := range all {
		if name != "zlib.co" { // the first version does not state its size
			cases = append(cases, [3]string{name, content[:len(content)/2], ""})
		}
	}
	for _, c := range cases {
		reasons, _ := judge(read(t, pack(t, linux, files{"demo/" + c[0]: c[1]})))
		expect.Contains(t, reasons, "demo/"+c[0], "cannot be read", c[2])
	}
}

func FuzzReadFile(f *testing.F) {
	for _, content := range samples(newFolder(f)) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		got, err := readBytes("k.so", content)
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
		for _, a := range gpucode.Union(got.gpu.Code, got.gpu.Relocatable, got.gpu.Empty) {
			if a.Vendor() == "" {
				t.Fatalf("%q is no architecture", a)
			}
		}
	})
}
