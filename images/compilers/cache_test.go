package compilers

import (
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const compileC = "cc -O2 -c kernel.c -o build/kernel.o"

func withC(t *testing.T) *machine {
	m := newMachine(t, cuda13, debians)
	m.write("kernel.c", "#include <h.h>\nvoid add(float *restrict a, float *restrict b) { for (int i = 0; i < N; i++) a[i] += 3 * b[i]; }", "h.h", "#define N 64")
	m.env["CPATH"] = "."
	return m
}

func TestNativeCodeStaysOnItsMachine(t *testing.T) {
	m := withC(t)
	// valgrind shows the driver a processor of its own making.
	m.write("../bin/cc", "#!/bin/sh\nexec $PROCESSOR /usr/bin/gcc \"$@\"\n")
	const native = compileC + " -O3 -march=native -frecord-gcc-switches"
	m.build(true, native)
	here := m.code()
	m.env["PROCESSOR"] = "valgrind --quiet --tool=none"
	m.build(false, native)
	there := m.code()
	if len(differing(here, there)) == 0 {
		t.Skip("this processor is the one that valgrind shows")
	}
	m.build(true, native)
	expect.List(t, differing(m.code(), there))
}

func TestAReleaseTakesOnlyItsOwnObjects(t *testing.T) {
	m := withC(t)
	expect.List(t, results(m.build(true, compileC, compileC)), "miss", "hit")
	m.env["NIGHTWHEEL_OWN_OBJECTS"] = "true"
	expect.List(t, results(m.build(true, compileC, compileC)), "miss", "hit")
	m.env["NIGHTWHEEL_BUILT_BY"] = "second"
	expect.List(t, results(m.build(true, compileC)), "miss")
}

func TestACompilerThatTheBuildReplacesIsSeen(t *testing.T) {
	m := withC(t)
	replace := func(macro string) string {
		return `printf '#!/bin/sh\nexec /usr/bin/gcc "$@" -Dadd=` + macro + `\n' >../bin/cc && chmod +x ../bin/cc`
	}
	m.build(true, compileC, replace("first"))
	expect.List(t, results(m.build(true, compileC, replace("first"), compileC, replace("other"))), "hit", "miss")
	expect.Contains(t, m.sh("nm build/kernel.o"), "other")
}

func TestWhereTheKeyCannotBeSureItCompiles(t *testing.T) {
	m := withC(t)
	m.write("kernel.cu", "__global__ void k() {}", "macros.s", ".set answer, 42", "uses.S", `.include "macros.s"`)
	for command, why := range map[string]string{
		compileC + " -fprofile-use":                       "-fprofile-use",
		"cc -O2 h.h && " + compileC + " && rm h.h.gch":    "precompiled header",
		"cc -c uses.S -o build/kernel.o":                  "embeds a file",
		"cc -c macros.s -o build/kernel.o":                "no source that the preprocessor reads",
		"cd build && nvcc --keep -c ../kernel.cu":         "intermediate files",
		"nvcc -Xcompiler -g,-gsplit-dwarf -c kernel.cu":   "writes files",
		"nvcc -cubin kernel.cu -o build/kernel.cubin":     "no compile to an object file",
		"cc -shared -fPIC kernel.c -o build/libkernel.so": "no compile to an object file",
	} {
		expect.Contains(t, strings.Join(results(m.build(true, command)), "\n"), why)
	}
}

func TestAHitGivesTheWarningsAndTheDependencies(t *testing.T) {
	m := withC(t)
	m.write("h.h", "#warning take care\n#define N 1")
	const command = compileC + " -MD -MF build/d 2>build/said"
	m.build(true, command)
	expect.List(t, results(m.build(true, command)), "hit")
	expect.Contains(t, m.sh("cat build/d build/said"), "build/kernel.o: kernel.c", "h.h", "take care")
}

func TestAFailedCompileKeepsItsWordsAndItsCode(t *testing.T) {
	m := withC(t)
	for text, words := range map[string]string{"#error no such luck": "no such luck", "#define N undeclared": "undeclared"} {
		m.write("h.h", text)
		m.build(true, compileC+" 2>build/said || echo code $? >>build/said")
		expect.Contains(t, m.sh("cat build/said"), words, "code 1")
	}
}

func TestABuildInANewTemporaryFolderStillHits(t *testing.T) {
	m := withC(t)
	const command = `src=$PWD; cd $(mktemp -d); mkdir made; cp $src/h.h made; CPATH= cc -g -I$PWD/made -MD -c $src/kernel.c -o kernel.o`
	m.build(true, command)
	expect.List(t, results(m.build(true, command)), "hit")
}

func TestAMacroCountsOnlyWhereItIsUsed(t *testing.T) {
	m := withC(t)
	m.write("kernel.cu", "int x;", "version.c", "int version = VERSION;")
	night := func(version string) []string {
		var commands []string
		for _, compile := range []string{"cc version.c", "cc kernel.c", "nvcc kernel.cu", "hipcc --offload-arch=gfx90a kernel.cu"} {
			commands = append(commands, compile+" -c -o build/kernel.o -DVERSION="+version)
		}
		return results(m.build(true, strings.Join(commands, " && ")))
	}
	night("1")
	expect.List(t, night("2"), "miss", "hit", "hit", "hit")
}

func TestAMacroCountsInAPragma(t *testing.T) {
	const loop = "\nfor (int i = 0; i < n; i++) a[i] *= a[i + 7]; }"
	for name, c := range map[string]struct{ compile, source string }{
		"named in it": {
			"hipcc --offload-arch=gfx90a -x hip", "#include <hip/hip_runtime.h>\n__global__ void f(float *a, int n) {\n#pragma unroll STEP",
		},
		"behind another macro": {"clang-15 -O2 -DALIAS=STEP", "#define TWICE (2 * ALIAS)\nvoid f(float *a, int n) {\n#pragma unroll TWICE"},
		"choosing another macro": {
			"clang-15 -O2", "#if STEP > 2\n#define N 8\n#else\n#define N 2\n#endif\nvoid f(float *a, int n) {\n#pragma unroll N",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.write("kernel.c", c.source+loop)
			command := c.compile + " -c kernel.c -o build/kernel.o -DSTEP="
			expect.List(t, results(m.build(true, command+"2 && "+command+"2 && "+command+"4")), "miss", "hit", "miss")
			cached := m.code()
			m.build(false, command+"4")
			expect.List(t, differing(cached, m.code()))
		})
	}
}

func TestLessCommonCallsAreKept(t *testing.T) {
	for _, compile := range []string{
		"nvcc",
		"nvcc -x cu --pre-include h.h",
		"hipcc -nogpuinc --offload-arch=gfx90a -x hip -Xarch_host -mavx2 -Xarch_device -fno-honor-nans",
	} {
		t.Run(compile, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.write("kernel.cpp", "#include \"h.h\"\nint n() { return N; }", "h.h", "#define N 1")
			command := compile + " -c kernel.cpp -o build/kernel.o"
			calls := m.build(true, command+" && "+command+" && echo '#define N 2' >h.h && "+command)
			expect.List(t, results(calls), "miss", "hit", "miss")
		})
	}
}

func TestAHitPutsNvccsFilesWhereNvccDoes(t *testing.T) {
	for _, toolkit := range []string{cuda12, cuda13} {
		t.Run(filepath.Base(toolkit), func(t *testing.T) {
			m := newMachine(t, toolkit, debians)
			m.write("kernel.cu", "int x;")
			for _, command := range []string{
				"nvcc -c kernel.cu -odir build -MD",
				"NVCC_APPEND_FLAGS=-MMD nvcc -c kernel.cu -o=build/other.o",
			} {
				const look = "ls . build; cat build/*.d | tr -d ' '"
				m.build(true, command)
				compiled := m.sh(look)
				expect.List(t, results(m.build(true, command)), "hit")
				expect.Same(t, m.sh(look), compiled)
			}
		})
	}
}

func TestThePassesRunOnlyIfTheyCouldGiveAnotherText(t *testing.T) {
	m := withC(t)
	m.write("../bin/cc", "#!/bin/sh\ncase \"$*\" in *' -E '*) touch ../out/preprocessed ;; esac\nexec /usr/bin/gcc \"$@\"\n",
		"code/kernel.c", `#include "found.h"
#include <deep/h.h>
#if __has_include("../beside.h") || __has_include(<../../far.h>)
int more;
#endif
int n = N + FOUND + BY_CALL;`,
		"last/deep/h.h", "#define N 1", "last/found.h", "#define FOUND 1", "near/a/b/empty", "", "targets/h.h", "#define N 5", "options", "-Ilast",
	)
	m.env["CPATH"], m.env["OPTIONS"] = "", "-DBY_CALL=1"
	const command = "cc -Inone -Inear/a/b $OPTIONS -isystem last -c code/kernel.c -o build/kernel.o"
	night := func(what string, preprocesses bool) {
		m.build(false, command)
		plain := m.code()
		m.build(true, command)
		expect.Equal(t, what+": stale sections", differing(m.code(), plain), nil)
		expect.Equal(t, what+": it ran the passes", strings.Contains(m.sh("ls ../out"), "preprocessed"), preprocesses)
	}
	night("the first", true)
	for _, edit := range []string{
		"echo '#define FOUND 2' >code/found.h",
		"mkdir -p near/a/b/deep && echo '#define N 3' >near/a/b/deep/h.h",
		"mkdir -p none && ln -s ../targets none/deep",
		"echo '#define N 6' >targets/h.h",
		"rm targets/h.h",
		"touch beside.h",
		"rm beside.h",
		"touch near/far.h",
	} {
		night("before "+edit, false)
		m.sh(edit)
		night(edit, true)
	}
	m.write("other/deep/h.h", "#define N 9")
	m.sh("rm -r near/a/b/deep")
	const dated = "-DBY_CALL=sizeof(__DATE__)"
	for _, options := range []string{"-DBY_CALL=2", "-DBY_CALL=2 -Iother", dated, dated, "-DBY_CALL=1 @options"} {
		m.env["OPTIONS"] = options
		night(options, true)
	}
	m.write("options", "-Iother")
	night("another search path in a file of options", true)
}

func TestAHeaderThatThePassesDoNotNameIsSeen(t *testing.T) {
	for name, c := range map[string]struct{ header, before, edit string }{
		"the twin of one with pragma once": {
			"#include <a.h>\n#include <b.h>", "echo '#pragma once' | tee inc/a.h >inc/b.h && touch -r inc/h.h inc/*", "echo '#define N 2' >>inc/b.h",
		},
		"behind a link beside the system's folder": {
			`#include "../chosen.h"`, "mkdir a b && touch a/h && echo '#define N 2' >b/h && ln -s a/h chosen.h", "ln -sf b/h chosen.h",
		},
		"in a folder that is named like a product": {
			"#if __has_include(<conf.d/a.h>)\n#include <conf.d/a.h>\n#endif", "mkdir inc/conf.d", "echo '#define N 2' >inc/conf.d/a.h",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.write("code/kernel.c", "#include <h.h>\n#ifdef N\nint n = N;\n#endif", "other/inc/h.h", c.header)
			m.sh("cd other && " + c.before)
			const command = "cc -isystem $PWD/other/inc -c code/kernel.c -o build/kernel.o"
			expect.List(t, results(m.build(true, command)), "miss")
			m.sh("cd other && " + c.edit)
			expect.List(t, results(m.build(true, command)), "miss")
		})
	}
}

func TestAnUnchangedKernelNeedsNoPasses(t *testing.T) {
	for compile, header := range map[string]string{"nvcc": "cuda_runtime.h", "hipcc --offload-arch=gfx90a -x hip": "hip/hip_runtime.h"} {
		t.Run(compile, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.write("kernel.cu", "#include <vector>\n#include <"+header+">\n__global__ void k() {}")
			// Each run of the passes writes its note anew.
			command, look := compile+" -c kernel.cu -o build/kernel.o", "stat -c '%i %w' ../cache/passes/*"
			m.build(true, command)
			note := m.sh(look)
			expect.List(t, results(m.build(true, command)), "hit")
			expect.Same(t, m.sh(look), note)
		})
	}
}

func TestAHeaderThatAMacroNamesMayBeHiddenFromOutsideTheSearchPath(t *testing.T) {
	m := withC(t)
	m.write("code/kernel.c", "#define TEXT(x) #x\n#include TEXT(../cfg/n.h)\nint n = N;", "a/in/empty", "", "b/in/empty", "", "b/cfg/n.h", "#define N 1")
	const command = "CPATH= cc -Ia/in -Ib/in -c code/kernel.c -o build/kernel.o"
	m.build(true, command)
	m.write("a/cfg/n.h", "#define N 2")
	expect.List(t, results(m.build(true, command)), "miss")
}

func TestNvcc12WithThreadsIsCached(t *testing.T) {
	m := newMachine(t, cuda12, debians)
	m.write("kernel.cu", "__global__ void k() {}")
	const command = "nvcc --threads 4 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -c kernel.cu -o build/kernel.o"
	expect.List(t, results(m.build(true, command, command)), "miss", "hit")
}

func TestTheToolkitIsLeftAsItWas(t *testing.T) {
	m := withC(t)
	const look = "cd ..; sha256sum cuda/bin/nvcc* bin/*"
	before := m.sh(look)
	m.build(true, "nvcc --version | grep '^nvcc: NVIDIA'")
	expect.Same(t, m.sh(look), before)

	m.build(true, "echo new >../cuda/bin/nvcc")
	expect.Same(t, m.sh("cat ../cuda/bin/nvcc ../cuda/bin/nvcc.r* 2>/dev/null || true"), "new\n")
}

func TestAToolkitOffThePathIsFound(t *testing.T) {
	m := withC(t)
	m.write("kernel.cu", "__global__ void k() {}")
	m.sh("mv ../cuda ../elsewhere")
	m.env["CUDA_HOME"] = m.dir + "/elsewhere"
	expect.Same(t, m.build(true, "$CUDA_HOME/bin/nvcc -c kernel.cu -o build/kernel.o"), []call{{"kernel.cu", "miss", true}})
}
