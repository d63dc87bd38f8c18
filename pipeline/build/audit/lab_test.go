package audit

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/sys/expect"
)

// These are where lab/compilers and lab/tools install their programs.
const (
	home      = "/var/cache/nightwheel-lab/compilers"
	tools     = "/var/cache/nightwheel-lab/tools/bin"
	cuda13    = home + "/wheels/nvidia/cu13/bin"
	cuobjdump = cuda13 + "/cuobjdump"

	linux = "cp312-cp312-linux_x86_64"
)

// folder is where a test compiles. It starts with a kernel for each vendor, and a module in C.
type folder struct {
	testing.TB
	dir string
}

func newFolder(t testing.TB) folder {
	if _, err := os.Stat(home + "/installed"); err != nil {
		t.Skip("needs real compilers: run make test, or lab/compilers")
	}
	f := folder{t, t.TempDir()}
	const kernel = "__global__ void twice(float *x) { x[0] *= 2; }\n"
	f.write("k.cu", kernel)
	f.write("k.hip", "#include <hip/hip_runtime.h>\n"+kernel)
	f.write("m.c", "void *PyInit_m(void) { return 0; }\n")
	return f
}

func (f folder) write(name, content string) {
	expect.NoError(f, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o644))
}

func (f folder) read(name string) string {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	expect.NoError(f, err)
	return string(content)
}

func (f folder) try(args ...string) (string, error) {
	path := strings.Join([]string{cuda13, home + "/wheels/bin", tools, os.Getenv("PATH")}, ":")
	cmd := exec.Command("env", append([]string{"PATH=" + path, "HIP_PLATFORM=amd"}, args...)...)
	cmd.Dir = f.dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// run takes words without spaces in its first argument, and any others after it.
func (f folder) run(words string, more ...string) string {
	f.Helper()
	output, err := f.try(append(strings.Fields(words), more...)...)
	if err != nil {
		f.Fatalf("%s %s: %v\n%s", words, more, err, output)
	}
	return output
}

// make runs a compiler, and gives the file that it wrote.
func (f folder) make(name, command string) string {
	f.Helper()
	f.run(command, "-o", name)
	return f.read(name)
}

type files map[string]string

func pack(t testing.TB, tag string, content files, metadata ...string) *wheel.Wheel {
	t.Helper()
	const info = "demo-1.0.dist-info/"
	all := files{
		info + "METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n" + strings.Join(metadata, "\n") + "\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nTag: " + tag + "\n",
	}
	maps.Copy(all, content)
	listing := info + "RECORD,,\n"
	for name, text := range all {
		sum := sha256.Sum256([]byte(text))
		listing += fmt.Sprintf("%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(text))
	}
	all[info+"RECORD"] = listing

	file, err := os.Create(filepath.Join(t.TempDir(), "demo-1.0-"+tag+".whl"))
	expect.NoError(t, err)
	out := zip.NewWriter(file)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		entry, err := out.Create(name)
		expect.NoError(t, err)
		_, err = entry.Write([]byte(all[name]))
		expect.NoError(t, err)
	}
	expect.NoError(t, cmp.Or(out.Close(), file.Close()))
	w, err := wheel.Open(file.Name())
	expect.NoError(t, err)
	return w
}

func read(t testing.TB, w *wheel.Wheel) record.Audit {
	t.Helper()
	a, err := Read(w, record.Asked{})
	expect.NoError(t, err)
	return a
}

// judge gives the reasons and the warnings for a lane with these variables.
func judge(a record.Audit, env ...string) (reasons, warnings string) {
	lane := config.Lane{Env: map[string]string{}}
	for pair := range slices.Chunk(env, 2) {
		lane.Env[pair[0]] = pair[1]
	}
	v := gate.JudgeAudit(gate.Audited{Lane: "gpu", Asked: AskedBy(lane, config.Project{}), Wheels: []record.Audit{a}})
	return strings.Join(v.Reasons, "\n"), strings.Join(v.Warnings, "\n")
}

var listedArch = regexp.MustCompile(`(?m)^(ELF|PTX) file.*\.sm_(\d+[af]?)\.\w+$`)

// listedByNVIDIA is what cuobjdump finds. It does not list code for link-time optimisation.
func (f folder) listedByNVIDIA(path string) (all gpucode.Set) {
	output, _ := f.try(cuobjdump, "-all", "-lelf", "-lptx", path) // it fails on a file without any
	for _, m := range listedArch.FindAllStringSubmatch(output, -1) {
		all = append(all, gpucode.Arch(map[string]string{"ELF": "sm_", "PTX": "compute_"}[m[1]]+m[2]))
	}
	return gpucode.Union(all)
}

// asNVIDIALists gives a library's code as cuobjdump would, which names machine code for a family without its f.
func asNVIDIALists(l gpucode.Library) (all gpucode.Set) {
	for _, a := range gpucode.Union(l.Code, l.Relocatable, l.Empty).Of(gpucode.NVIDIA) {
		if a.IsMachineCode() {
			all = append(all, gpucode.Arch(strings.TrimSuffix(string(a), "f")))
		} else if a.IsPTX() {
			all = append(all, a)
		}
	}
	return gpucode.Union(all)
}
