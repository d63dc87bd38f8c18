package wheel

import (
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// compile makes an ELF file in dir, and gives its content.
func compile(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cc := exec.Command("cc", append([]string{"-o", name, "-fPIC", "-Wl,--no-as-needed,-soname," + name, "-xc", "-", "-xnone"}, args...)...)
	cc.Dir, cc.Stdin = dir, strings.NewReader("int answer = 42;")
	if output, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	expect.NoError(t, err)
	return string(content)
}

func TestLibrariesAreThoseThatAUserMustHave(t *testing.T) {
	dir := t.TempDir()
	compile(t, dir, "libcuda.so.1", "-shared")
	compile(t, dir, "libamd.so.3", "-shared")
	core := compile(t, dir, "libcore.so.2", "-shared")
	own := compile(t, dir, "libown.so", "-shared", "libamd.so.3", "libcuda.so.1")
	module := compile(t, dir, "ext.so", "-shared", "libown.so", "libcore.so.2", "libcuda.so.1", "-lm")
	w := demo().put("demo/ext.so", module).put("demo.libs/libown.so", own).
		put("demo/kernel.o", compile(t, dir, "kernel.o", "-c")).put("demo/kernel.hsaco", module[:100]).
		put("demo/py.typed", "").put("demo/libcuda.so.10", "").seal().open(t)
	sibling := newSample("core", "1", "py3-none-linux_x86_64", "", file{"core/libcore.so.2.1", core}).open(t)

	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var needed []string
	expect.NoError(t, w.EachCompiled(func(_ string, content *io.SectionReader) {
		if object, err := elf.NewFile(content); err == nil {
			libraries, _ := object.ImportedLibraries()
			needed = append(needed, libraries...)
		}
	}))
	alone, err := w.Outside(needed, nil)
	expect.NoError(t, err)
	expect.List(t, alone, "libamd.so.3", "libcore.so.2", "libcuda.so.1")
	together, err := w.Outside(needed, []*Wheel{w, sibling})
	expect.NoError(t, err)
	expect.List(t, together, "libamd.so.3", "libcuda.so.1")
	expect.NoError(t, os.Remove(scratch)) // it is empty
}
