//go:build full

package audit

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

var publicWheels = []struct{ requirement, torch, reason string }{
	{"bitsandbytes==0.51.0", "", ""},
	{"cupy-cuda12x==14.3.0", "", ""},
	{"cupy-rocm-7-0==14.2.0", "", ""},
	{"jax-rocm7-plugin==0.12.0", "", ""},
	{"torch-scatter-rocm==2.1.2.post7", inventory.UnstableTorch, ""},
	{"torchvision==0.24.1", inventory.UnstableTorch, ""},
	{"torchaudio==2.11.0", inventory.StableTorch, ""},
	{"xformers==0.0.32.post2", inventory.UnstableTorch, ""},
	{"xgboost==3.5.0", "", ""},
	{"warp-lang==1.20.1", "", ""},
	{"nvidia-cuda-runtime==13.0.96", "", ""},
	{"nvidia-curand-cu12==10.3.2.106", "", ""},
	{"nvidia-cublas==13.11.0.59", "", ""},
	{"onnxruntime-gpu==1.32.0", "", ""},
	{"ctranslate2==4.4.0", "", "executable stack"},
	{"vllm==0.36.0", inventory.StableTorch, ""},
	{"torch==2.9.1", "", ""},
}

// withBundler unpacks a clang that knows compressed bundles, and gives the command of its bundler.
func withBundler(f folder) string {
	f.run("apt-get download -qq clang-tools-22 libclang-cpp22 libllvm22")
	packages, _ := filepath.Glob(f.dir + "/*.deb")
	for _, file := range packages {
		f.run("dpkg-deb --extract", file, "llvm")
	}
	lib := f.dir + "/llvm/usr/lib"
	return fmt.Sprintf("LD_LIBRARY_PATH=%s/x86_64-linux-gnu %[1]s/llvm-22/bin/clang-offload-bundler", lib)
}

func TestPublicWheels(t *testing.T) {
	bundler := withBundler(newFolder(t))
	for _, c := range publicWheels {
		t.Run(c.requirement, func(t *testing.T) {
			f := newFolder(t)
			f.run("python -m pip download --quiet --no-cache-dir --no-deps --only-binary=:all: --python-version=3.12",
				c.requirement)
			paths, _ := filepath.Glob(f.dir + "/*.whl")
			w, err := wheel.Open(paths[0])
			if err != nil { // some projects set the manylinux tag by renaming the file
				original := paths[0][:strings.LastIndex(paths[0], "-")] + "-linux_x86_64.whl"
				expect.NoError(t, os.Rename(paths[0], original))
				w, err = wheel.Open(original)
			}
			expect.NoError(t, err)
			measure(t, w)

			f.write("abi3.py", images.ABI3.Text)
			a, err := CheckABI3(w, read(t, w), func(args ...string) (string, error) {
				return f.run("python abi3.py", args...), nil
			})
			expect.NoError(t, err)
			reasons, warnings := judge(a)
			expect.Equal(t, reasons, reasons != "", c.reason != "")
			expect.Contains(t, reasons, c.reason)
			expect.Equal(t, "torch's interface", a.Torch.Interface, c.torch)
			t.Logf("%s\n%s", gpucode.CodeOf(a.GPU), warnings)

			expect.NoError(t, w.EachCompiled(func(name string, content *io.SectionReader) {
				f.compare(name, content, bundler)
			}))
		})
	}
}

// compare holds one file against the vendors' tools.
func (f folder) compare(name string, content *io.SectionReader, bundler string) {
	ours, _ := readFile(name, content)
	if filepath.Ext(name) == ".ptx" {
		return
	}
	copied, err := os.Create(filepath.Join(f.dir, "file"+filepath.Ext(name)))
	expect.NoError(f, err)
	_, err = io.Copy(copied, content)
	expect.NoError(f, cmp.Or(err, copied.Close()))
	expect.Equal(f, name, asNVIDIALists(ours.gpu), f.listedByNVIDIA(copied.Name()))

	var listed gpucode.Set
	if library, err := elf.NewFile(content); err == nil && library.Section(".hip_fatbin") != nil {
		section, err := library.Section(".hip_fatbin").Data()
		expect.NoError(f, err)
		listed = f.listedByAMD(string(section), bundler)
	}
	if !ours.loose {
		expect.Equal(f, name, ours.gpu.Code.Of(gpucode.AMD), listed)
	}
}

var listedTarget = regexp.MustCompile(`gfx\S+|amdgcnspirv`)

// listedByAMD cuts a section wherever a page starts like a bundle, since the bundler reads only one.
func (f folder) listedByAMD(section, bundler string) (all gpucode.Set) {
	for at := (len(section) - 1) / 4096 * 4096; at >= 0; at -= 4096 {
		if strings.HasPrefix(section[at:], "CCOB") || strings.HasPrefix(section[at:], "__CLANG_OFFLOAD") {
			f.write("bundle", withoutPadding(section[at:]))
			for _, target := range listedTarget.FindAllString(f.run(bundler+" --list --type=o --input=bundle"), -1) {
				all = append(all, gpucode.Arch(target))
			}
			section = section[:at]
		}
	}
	return gpucode.Union(all)
}

// withoutPadding is for the bundler, which refuses zeros after a compressed bundle.
func withoutPadding(bundle string) string {
	if statesSize := strings.HasPrefix(bundle, "CCOB") && bundle[4] > 1; statesSize {
		return bundle[:binary.LittleEndian.Uint32([]byte(bundle[8:12]))]
	}
	return bundle
}

func TestClangReadsTheCompressedBundlesOfTheOtherTests(t *testing.T) {
	f := newFolder(t)
	bundler, plain := withBundler(f), f.make("k.co", "hipcc --genco k.hip"+twoTargets)
	for version := uint16(1); version <= 3; version++ {
		for method := range uint16(2) {
			expect.Same(t, f.listedByAMD(compressed(plain, version, method), bundler).String(), "gfx90a:xnack+ gfx1030")
		}
	}
}

// measure audits the wheel in a process of its own, so that the memory is the audit's.
func measure(t *testing.T, w *wheel.Wheel) {
	child := exec.Command(os.Args[0], "-test.run=^TestOneWheel$")
	child.Env = append(os.Environ(), "AUDIT_WHEEL="+w.Path)
	output, err := child.Output()
	expect.NoError(t, err)
	var wall, processor float64
	var kB int
	_, err = fmt.Sscan(string(output), &wall, &processor, &kB)
	expect.NoError(t, err)
	t.Logf("%s: %d MB in %.2f s (%.2f s of a processor), with %d MB of memory",
		w.File, w.Size/1e6, wall, processor, kB/1000)
	// Other work on the machine stretches only the first of the two.
	if min(wall, processor) > 0.3+20*float64(w.Size)/1e9 || kB > 300_000 {
		t.Error("that is over 20 s for each GB, or over 300 MB")
	}
}

func TestOneWheel(t *testing.T) {
	path := os.Getenv("AUDIT_WHEEL")
	if path == "" {
		t.Skip("measure runs it")
	}
	w, err := wheel.Open(path)
	expect.NoError(t, err)
	used := func() time.Duration {
		var usage syscall.Rusage
		expect.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start, before := time.Now(), used()
	_, err = Read(w, record.Asked{})
	expect.NoError(t, err)
	status, err := os.ReadFile("/proc/self/status")
	expect.NoError(t, err)
	peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]
	fmt.Println(time.Since(start).Seconds(), (used() - before).Seconds(), string(peak))
}
