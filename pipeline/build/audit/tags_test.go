package audit

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

const (
	cc  = "cc -shared -fPIC m.c"
	arm = "clang-15 --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared m.c"
)

// verdictIs wants that text among the reasons and the warnings, or none of them where it is empty.
func verdictIs(t *testing.T, a record.Audit, reason, warning string) {
	t.Helper()
	reasons, warnings := judge(a)
	if !strings.Contains(reasons, reason) || (reasons == "") != (reason == "") ||
		!strings.Contains(warnings, warning) || (warnings == "") != (warning == "") {
		t.Errorf("%s: got %q and %q, want %q and %q", a.File, reasons, warnings, reason, warning)
	}
}

func TestWhatTheLoaderWouldRefuse(t *testing.T) {
	f := newFolder(t)
	f.write("bare.s", ".text\n")
	f.write("main.c", "#include <stdio.h>\nint main(void) { return puts(\"\"); }")
	f.write("private.c", "void *__libc_alloc_buffer_create_failure(void); "+
		"void *f(void) { return __libc_alloc_buffer_create_failure(); }")
	for _, c := range []struct{ name, command, reason, warning string }{
		{"m.so", cc, "", ""},
		{"m.so", cc + " -Wl,-z,execstack", "-Wl,-z,noexecstack", ""},
		{"libm.so.1", cc + " bare.s", "executable stack", ""},
		{"m.so", "cc -shared -nostdlib bare.s", "executable stack", ""},
		{"m.so", cc + " bare.s -Wl,-z,noexecstack", "", ""},
		{"program", "cc main.c -Wl,-z,execstack", "", ""},
		{"m.so", "cc -pie -rdynamic main.c m.c", "linked as a program", ""},
		{"m.so", "clang-15 -fuse-ld=lld -shared -fPIC main.c -Wl,--pack-dyn-relocs=relr", "packed relocations", ""},
		{"m.so", cc + " main.c -Wl,-z,pack-relative-relocs", "", ""},
		{"m.so", cc + " private.c", "", "__libc_alloc_buffer_create_failure from inside glibc"},
		{"m.so", cc + " -Wl,-rpath,/src/build:$ORIGIN:/tmp/x/lib", "", "in /src/build, /tmp/x/lib, which"},
		{"m.so", cc + " -Wl,--disable-new-dtags,-rpath,/opt/venv/lib/python3.12/site-packages/torch/lib", "", "torch/lib"},
		{"m.so", cc + " -Wl,-rpath,$ORIGIN/../lib:/usr/local/cuda/lib64:/opt/rocm/lib", "", ""},
	} {
		verdictIs(t, read(t, pack(t, linux, files{"demo/" + c.name: f.make("out", c.command)})), c.reason, c.warning)
	}
	small := files{"demo/m.so": f.make("out", arm+" -Wl,-z,max-page-size=4096")}
	verdictIs(t, read(t, pack(t, "cp312-cp312-linux_aarch64", small)), "", "max-page-size=65536")
}

func TestAWheelIsHeldToItsTag(t *testing.T) {
	f := newFolder(t)
	module, foreign := f.make("out", cc), f.make("out", arm)
	f.make("libpython3.12.so.1.0", cc+" -Wl,-soname,libpython3.12.so.1.0")
	linked := f.make("out", cc+" -Wl,--no-as-needed libpython3.12.so.1.0")
	const for311, for312 = "demo/m.cpython-311-x86_64-linux-gnu.so", "demo/m.cpython-312-x86_64-linux-gnu.so"
	const abi3, anyPython = "cp311-abi3-linux_x86_64", "py3-none-linux_x86_64"
	for _, c := range []struct {
		tag, python     string
		content         files
		reason, warning string
	}{
		{linux, ">=3.9", files{for312: module}, "", ""},
		{linux, ">=3.9", files{for311: module, for312: module}, "", ""},
		{linux, ">=3.9", files{for311: module}, "on Python 3.12", ""},
		{"cp312-cp312t-linux_x86_64", ">=3.9", files{for312: module}, "on Python 3.12t", ""},
		{abi3, ">=3.9", files{for311: module}, "on Python 3.12", ""},
		{abi3, ">=3.9", files{"demo/m.abi3.so": module}, "", ""},
		{abi3, ">=3.9", files{"demo/m.abi3.so": linked}, "on Python 3.11", ""},
		{anyPython, ">=3.10", files{for312: module}, "on Python 3.10", ""},
		{anyPython, ">=3.11,<3.13", files{for311: module, for312: module}, "", ""},
		{anyPython, ">=3.10", files{"demo/m.so": module}, "", "is an extension module"},
		{anyPython, ">=3.10", files{"demo/libplain.so": module}, "", ""},
		{"py3-none-any", ">=3.10", files{"demo/tool": module}, "compiled for x86_64, but the wheel's tag says any", ""},
		{"py3-none-any", ">=3.10", files{"demo/x86.so": module, "demo/arm.so": foreign}, "", ""},
		{linux, ">=3.10", files{"demo/libplain.so": foreign}, "compiled for aarch64", ""},
		{linux, ">=3.10", files{"demo/m.so": foreign, "demo/libplain.so": module}, "compiled for aarch64", ""},
		{linux, ">=3.10", files{"demo/m.so": module, "demo/arm/libplain.so": foreign}, "", "compiled for aarch64"},
	} {
		verdictIs(t, read(t, pack(t, c.tag, c.content, "Requires-Python: "+c.python)), c.reason, c.warning)
	}
}

func TestAPureWheelIsNotOpenedAgain(t *testing.T) {
	w := pack(t, "py3-none-any", files{"demo/__init__.py": "answer = 42"})
	expect.NoError(t, os.Remove(w.Path))
	a, err := CheckABI3(w, read(t, w), nil)
	expect.NoError(t, err)
	expect.Same(t, a, record.Audit{File: w.File, Audit: inventory.Audit{Name: "demo", Size: w.Size}})
}

func TestABI3(t *testing.T) {
	f := newFolder(t)
	f.write("abi3.py", images.ABI3.Text)
	run := func(args ...string) (string, error) { return f.try(append([]string{"python", "abi3.py"}, args...)...) }
	for _, c := range []struct{ symbol, python, reason string }{
		{"PyLong_FromLong", ">=3.9", ""},
		{"PyErr_GetRaisedException", ">=3.9", "PyErr_GetRaisedException (since 3.12), which the stable ABI of Python 3.11"},
		{"PyErr_GetRaisedException", ">=3.12", ""},
		{"PyCode_NewEmpty", ">=3.9", "uses PyCode_NewEmpty, which"},
	} {
		f.write("use.c", strings.ReplaceAll("void *NAME(void); void *use(void) { return NAME(); }", "NAME", c.symbol))
		content := files{"demo/m.abi3.so": f.make("out", cc+" use.c")}
		w := pack(t, "cp311-abi3-linux_x86_64", content, "Requires-Python: "+c.python)
		verdictIs(t, read(t, w), "abi3audit has not checked", "")
		a, err := CheckABI3(w, read(t, w), run)
		expect.NoError(t, err)
		verdictIs(t, a, c.reason, "")
		if c.python == ">=3.9" { // the command does not read requires-python
			_, err := f.try("HOME="+f.dir, "python", "-m", "abi3audit", w.Path)
			expect.Equal(t, "abi3audit's own verdict on "+c.symbol, err != nil, c.reason != "")
		}
		_, err = CheckABI3(w, read(t, w), func(...string) (string, error) { return "", errors.New("no index") })
		expect.Error(t, err, "abi3audit", "no index")
		expect.Same(t, read(t, pack(t, linux, content)).PythonSymbols, nil)
	}
}

func TestTorchIsNarrowedWhereItsInterfaceIsUnstable(t *testing.T) {
	f := newFolder(t)
	f.write("cxx.cc", "namespace at { struct Tensor { int dim() const; }; } int use(at::Tensor *t) { return t->dim(); }")
	f.write("own.cc", "namespace at { struct Tensor { int dim() const; }; } int at::Tensor::dim() const { return 1; }")
	f.write("shim.c", "int aoti_torch_get_dim(void); int use(void) { return aoti_torch_get_dim(); }")
	unstable := f.make("out", "c++ -shared -fPIC cxx.cc")
	const declared, narrowed = "Requires-Dist: torch>=2.4", "torch>=2.4,==2.9.*"
	for _, c := range []struct {
		content            files
		metadata, requires string
		want               inventory.Torch
	}{
		{files{"m.so": unstable}, declared, narrowed, inventory.Torch{Interface: "unstable", Narrowed: []string{narrowed}}},
		{files{"m.so": unstable}, "", "", inventory.Torch{Interface: "unstable", Undeclared: true}},
		{files{"m.so": f.make("out", cc+" shim.c")}, declared, "torch>=2.4", inventory.Torch{Interface: "stable"}},
		{files{"m.so": unstable, "own.so": f.make("out", "c++ -shared own.cc")}, declared, "torch>=2.4", inventory.Torch{}},
	} {
		w := pack(t, linux, c.content, c.metadata)
		w, a, err := NarrowTorch(w, read(t, w), "2.9.1+cu130", filepath.Join(f.dir, "narrowed"))
		expect.NoError(t, err)
		if c.want.Interface != "" {
			c.want.Version = "2.9.1+cu130"
		}
		expect.Same(t, a.Torch, c.want)
		expect.Same(t, strings.Join(w.Requires, ""), c.requires)
		expect.Same(t, a.Size, w.Size)
	}
	verdictIs(t, read(t, pack(t, linux, files{"m.so": unstable})), "", "the build's is not known")
}

func TestNativeArguments(t *testing.T) {
	for line, want := range map[string]string{
		"gcc -O3 -march=native -c a.c":              "-march=native",
		"gcc -mtune=native -c native.c":             "",
		"gcc -march=native -march=x86-64-v2":        "",
		"gcc -march=nocona -march=native":           "-march=native",
		"gcc -mcpu=native+sve":                      "-mcpu=native",
		"icx -xHost":                                "-xHost",
		"nvcc -Xcompiler=-fPIC,-march=native":       "-march=native",
		"nvcc -arch native":                         "-arch native",
		"nvcc --gpu-architecture=native":            "--gpu-architecture=native",
		"hipcc --offload-arch=native":               "--offload-arch=native",
		"rustc -C target-cpu=native -L native=/lib": "target-cpu=native",
	} {
		expect.Equal(t, line, strings.Join(NativeArguments(strings.Fields(line)), ","), want)
	}
}

func TestOnlyTheLaneMayAskForNativeCode(t *testing.T) {
	for _, c := range []struct {
		lane    config.Lane
		unasked string
	}{
		{config.Lane{}, "-march=native, -arch=native"},
		{config.Lane{Env: map[string]string{"CFLAGS": "-mtune=native", "NATIVE": "OFF"}}, "-march=native, -arch=native"},
		{config.Lane{Env: map[string]string{"CFLAGS": "-O3 -march=native"}}, "-arch=native"},
		{config.Lane{Command: "RUSTFLAGS='-C target-cpu=native' maturin build"}, "-arch=native"},
		{config.Lane{Before: []string{"sed -i 's/-march=native//' setup.py"}}, "-march=native, -arch=native"},
		{config.Lane{Command: "# no GGML_NATIVE=ON here\npython -m build"}, "-march=native, -arch=native"},
		{config.Lane{Command: "sed -i s/a/b/ setup.py && CFLAGS=-march=native python -m build"}, "-arch=native"},
		{config.Lane{Env: map[string]string{"CMAKE_ARGS": `-DGGML_NATIVE="ON"`}}, ""},
		{config.Lane{Env: map[string]string{"CUDAARCHS": "native"}}, "-march=native"},
		{config.Lane{Env: map[string]string{"CMAKE_ARGS": "-DGGML_NATIVE=ON"}}, ""},
		{config.Lane{ConfigSettings: map[string]string{"cmake.define.USE_NATIVE_ARCH": "ON"}}, ""},
	} {
		audited := gate.Audited{Asked: AskedBy(c.lane, config.Project{}), Native: []string{"-march=native", "-arch=native"}}
		reasons := strings.Join(gate.JudgeAudit(audited).Reasons, "")
		expect.Equal(t, "held back", reasons != "", c.unasked != "")
		if c.unasked != "" {
			expect.Contains(t, reasons, "passes "+c.unasked+" to")
		}
	}
}

func TestALaneForTheCPUDoesNotAskForWhatItInherits(t *testing.T) {
	lane := config.Lane{Variant: "cpu", Env: map[string]string{"TORCH_CUDA_ARCH_LIST": "9.0"}}
	expect.Same(t, AskedBy(lane, config.Project{Torch: config.OptionalKernels}), record.Asked{Kernels: true})
}

func TestAVariantSaysWhichOfTheSharedListsAreItsOwn(t *testing.T) {
	env := map[string]string{"TORCH_CUDA_ARCH_LIST": "9.0", "PYTORCH_ROCM_ARCH": "gfx942"}
	for variant, want := range map[string]string{
		"cpu.torch2.9": "", "pt29cpu": "", "xpu": "", "rocm7.1": "gfx942", "cu128.torch2.9": "sm_90",
		"cuda12.8": "sm_90", "": "sm_90 gfx942", "cu128.cpuavx2": "sm_90",
	} {
		asked := AskedBy(config.Lane{Variant: variant, Env: env}, config.Project{})
		expect.Equal(t, "variant "+variant, gpucode.Asked(asked.GPU).String(), want)
	}
}
