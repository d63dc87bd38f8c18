package compilers

import (
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// library builds libn, which gives that number, in a folder.
func library(folder, number string) string {
	return "mkdir -p " + folder + " && echo 'int n(void) { return " + number + "; }' | cc -shared -fPIC -xc - -Wl,-soname,libn.so.1 -o " + folder + "/libn.so"
}

// repair builds a wheel whose pkg folder those commands fill, and repairs it.
func (m *machine) repair(commands string) (string, error) {
	m.env["NIGHTWHEEL_LINKS"] = m.dir + "/links"
	m.write("ext.c", "int n(void); int get(void) { return n(); }", "ext.cu", `extern "C" { int n(); int get() { return n(); } }`,
		"pkg-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n",
		"pkg-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pkg\nVersion: 1\n",
	)
	m.build(false, "mkdir pkg\n"+commands+`
printf '%s,,\n' pkg/* pkg-1.dist-info/{WHEEL,METADATA,RECORD} >pkg-1.dist-info/RECORD
python -m zipfile -c pkg-1-py3-none-linux_x86_64.whl pkg pkg-1.dist-info`)
	return m.try(nil, "bash", "-ec", `python ../scripts/repair.py ../links pkg-1-*.whl --wheel-dir=../repaired >../log 2>&1 || { cat ../log; exit 1; }
cd .. && rm -rf src/* && python -m zipfile -e repaired/*.whl user && cd user
python -c 'import ctypes; print("it gives", ctypes.CDLL("./pkg/ext.so").get())' && find . -name 'libn*' -printf '%h\n'`)
}

func TestRepairBundlesTheFileThatWasLinked(t *testing.T) {
	const link = " -shared ext.c -fPIC -o pkg/ext.so -Lmade -ln"
	other := library("other", "2") + " && ln -s libn.so other/libn.so.1 && "
	for name, commands := range map[string]string{
		"no search path leads to it":        "cc" + link,
		"the search path leads to another":  other + "cc" + link + " -Wl,-rpath,$PWD/other",
		"a probe has linked another since":  other + "cc" + link + " && cc -shared ext.c -fPIC -o probe.so -Lother -ln",
		"a response file, then a probe":     other + "echo '" + link + "' >words && cc @words && cc -shared ext.c -fPIC -o probe.so -Lother -ln",
		"a linker that talks like mold":     `printf '#!/bin/sh\n/usr/bin/ld "$@" | sed "s/^/trace: /"' >../bin/ld.mold && chmod +x ../bin/ld.mold && cc -fuse-ld=mold` + link,
		"the build has deleted it":          "cc" + link + " && rm -r made",
		"the build has written over it":     "cc" + link + " && " + library("made", "2"),
		"the build has renamed its product": "cc -shared ext.c -fPIC -o built.so made/libn.so && mv built.so pkg/ext.so",
		"a compiler by its path, with gold": "/usr/bin/gcc -fuse-ld=gold" + link,
		"clang with lld":                    "clang-15 -fuse-ld=lld" + link,
		"nvcc":                              "nvcc -shared -Xcompiler -fPIC ext.cu -o pkg/ext.so -Lmade -ln",
	} {
		t.Run(name, func(t *testing.T) {
			said, err := newMachine(t, cuda13, debians).repair(library("made", "1") + "\n" + commands)
			expect.Same(t, []any{said, err}, []any{"it gives 1\n./pkg.libs\n", nil})
		})
	}
}

func TestRepairLeavesALibraryThatTheWheelHolds(t *testing.T) {
	said, err := newMachine(t, cuda13, debians).repair(library("made", "1") +
		" && cp made/libn.so pkg/libn.so.1 && cc -shared ext.c -fPIC -o pkg/ext.so -Lmade -ln '-Wl,-rpath,$ORIGIN'")
	expect.Same(t, []any{said, err}, []any{"it gives 1\n./pkg\n", nil})
}

func TestRepairNeverBundlesAStub(t *testing.T) {
	const link = "nvcc -shared -Xcompiler -fPIC ext.cu -o pkg/ext.so -ln -Xlinker -rpath=$PWD/../cuda/lib"
	toolkit := library("../cuda/lib", "1") + " && ln -s libn.so ../cuda/lib/libn.so.1 && " + library("../cuda/lib/stubs", "0")
	said, err := newMachine(t, cuda13, debians).repair(toolkit + " && " + link)
	expect.Same(t, []any{said, err}, []any{"it gives 1\n./pkg.libs\n", nil})
}

func TestRepairNamesWhatItCannotSettle(t *testing.T) {
	const link = " && cc -shared ext.c -fPIC -ln -o pkg/"
	for commands, words := range map[string]string{
		library("made", "1") + link + "ext.so -Lmade && patchelf --add-needed libgone.so.2 pkg/ext.so":         "needs libgone.so.2, which is nowhere",
		library("made", "1") + " && " + library("other", "2") + link + "ext.so -Lmade" + link + "b.so -Lother": "different files for libn.so.1",
	} {
		t.Run(words, func(t *testing.T) {
			said, err := newMachine(t, cuda13, debians).repair(commands)
			expect.Error(t, err)
			expect.Contains(t, said, words)
			expect.Lacks(t, said, "Traceback")
		})
	}
}
