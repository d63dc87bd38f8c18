package audit

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/expect"
)

// strip runs the script, and unpacks its wheel into the folder site.
func (f folder) strip(w *wheel.Wheel, env string) (_ *wheel.Wheel, said string) {
	f.Helper()
	f.write("strip.py", images.Strip.Text)
	said = f.run(env+" python strip.py", w.Path, "stripped", "debug")
	stripped, err := wheel.Open(filepath.Join(f.dir, "stripped", w.File))
	expect.NoError(f, err)
	f.run("python -m zipfile -e", stripped.Path, "site")
	return stripped, said
}

const waits = `#include <unistd.h>
static __attribute__((noinline)) void wait_for_ring(void) {
	write(1, "!", 1);
	pause();
}
void hang(void) { wait_for_ring(); }
`

func TestStripMovesDebugInformationWhereGDBFindsIt(t *testing.T) {
	f := newFolder(t)
	f.write("ring.c", waits)
	const debug = "cc -shared -fPIC -g3 ring.c"
	f.make("k.o", "nvcc -c -g -G k.cu -Xcompiler -fPIC"+sm80)
	f.write("k.hip", strings.Replace(f.read("k.hip"), "twice", "other", 1))
	f.make("hip.o", "hipcc -c -g -fPIC k.hip --offload-arch=gfx906")
	f.make("patched.so", debug+" -DPATCHED")
	f.run("patchelf --set-rpath", "$ORIGIN/"+strings.Repeat("long/", 1000), "patched.so")
	f.run("patchelf --add-needed libm.so.6 patched.so")
	w := pack(t, linux, files{
		"plain.so": f.make("out", debug), "patched.so": f.read("patched.so"),
		"unnamed.so": f.make("out", debug+" -Wl,--build-id=none"), "gpu.so": f.make("out", "cc -shared k.o hip.o"),
		"k.cubin": f.make("out", "nvcc -cubin -G k.cu"), "text.so": "INPUT(libm.so.6)",
	})
	stripped, said := f.strip(w, "")
	expect.Same(t, said, "")

	before, after := read(t, w), read(t, stripped)
	if before.Debug < 50_000 || after.Debug > 0 || after.Compiled > before.Compiled-before.Debug*9/10 {
		t.Errorf("%d of %d bytes became %d of %d", before.Debug, before.Compiled, after.Debug, after.Compiled)
	}
	expect.Same(t, after.GPU, before.GPU)
	expect.Same(t, after.Findings, nil)
	changed, err := wheel.Diff(w, stripped)
	expect.NoError(t, err)
	expect.List(t, changed, "gpu.so", "patched.so", "plain.so", "unnamed.so")
	again, _ := f.strip(w, "")
	expect.Same(t, again.SHA256, stripped.SHA256)

	for _, library := range []string{"plain.so", "patched.so", "unnamed.so"} {
		pid := f.hangIn("site/" + library)
		gdb := []string{"-ex", "bt", "-p", pid}
		expect.Lacks(t, f.run("gdb -nx -batch", gdb...), "ring.c")
		gdb = append(gdb, "-iex", "set debug-file-directory "+f.dir+"/debug")
		expect.Contains(t, f.run("gdb -nx -batch", gdb...), "wait_for_ring () at ring.c:4")
		expect.Contains(t, f.run("py-spy dump --native --pid", pid), "wait_for_ring") // by the table of symbols
	}
}

// hangIn gives the ID of a Python that waits inside the library.
func (f folder) hangIn(library string) string {
	python := exec.Command(tools+"/python", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).hang()", library)
	python.Dir = f.dir
	output, err := python.StdoutPipe()
	expect.NoError(f, err)
	expect.NoError(f, python.Start())
	f.Cleanup(func() { _, _ = python.Process.Kill(), python.Wait() })
	_, err = output.Read(make([]byte, 1))
	expect.NoError(f, err)
	return strconv.Itoa(python.Process.Pid)
}

func TestALibraryThatObjcopyWouldHarmStaysAsItIs(t *testing.T) {
	f := newFolder(t)
	f.write("harmful", "#!/bin/sh\nexec objcopy --remove-section=.eh_frame \"$@\"\n")
	f.run("chmod +x harmful")
	w := pack(t, linux, files{"m.so": f.make("out", cc+" -g")})
	for _, objcopy := range []string{"./harmful", "false"} {
		stripped, said := f.strip(w, "OBJCOPY="+objcopy)
		expect.Contains(t, said, "m.so keeps its debug information")
		expect.Same(t, f.read("site/m.so"), f.read("out"))
		expect.Same(t, read(t, stripped).Debug, read(t, w).Debug)
	}
}
