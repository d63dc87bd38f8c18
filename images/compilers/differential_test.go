package compilers

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// kernel has a place for each kind of edit. A and B are the two architectures; a compiler for the host alone takes both.
const kernel = `
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define DEVICE
#endif
#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
#define KERNEL __attribute__((global))
#else
#define KERNEL
#define BOTH
#endif
#ifdef __HIP__
#include <hip/hip_runtime.h>
#elif defined(__clang__) && defined(__CUDA__)
extern "C" int cudaConfigureCall(int, int, long, void *), cudaSetupArgument(void *, long, long), cudaLaunch(void *);
#endif
#include <common.h>

KERNEL void fill(int *x) {
#if defined(BOTH) || __CUDA_ARCH__ == 800 || defined(__gfx908__)
  x[0] = {code for A};
#endif
#if defined(BOTH) || __CUDA_ARCH__ == 860 || defined(__gfx90a__)
#include <b.h>
  x[1] = {code for B};
  x[2] = IN_B + IN_COMMON;
  x[3] = BY_FILE;
#if __has_include(<optional.h>)
  x[4] = 4;
#endif
#endif
}

extern "C" int answer(int x) {
#ifndef DEVICE
#include <host.h>
  const char *volatile date = {the date};{line}
  x +={column} x * {code for the host} + IN_HOST + date[0] + __builtin_LINE();
#endif
  return x;
}

#ifndef DEVICE
{assembly}
#endif
`

// toolchain says how a compiler is called. Each %d stands for a setting of 0 to 2.
type toolchain struct {
	name, toolkit string
	// compile lacks the options that every compiler takes, and byFile names a file with more.
	compile, byFile string
	// variable brings a flag that the preprocessor does not show.
	variable, value string
	// program is a part of the compiler, and option what makes it give other code.
	program, option string
}

const clangAMD = " --offload-arch=gfx908 --offload-arch=gfx90a"

var (
	gcc    = toolchain{"gcc", cuda13, "g++ -g -x c++", "@", "", "", "bin/as", "--defsym changed=%d"}
	nvcc13 = toolchain{
		"nvcc 13", cuda13, "$PWD/../cuda/bin/nvcc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86 --threads 2",
		"--options-file ", "NVCC_APPEND_FLAGS", "-Xptxas --maxrregcount=3%d", "cuda/bin/ptxas", "-O%d",
	}
	hipcc = toolchain{
		"hipcc", cuda13, "hipcc -g -x hip" + clangAMD, "@", "HIPCC_COMPILE_FLAGS_APPEND", "-falign-functions=$((64<<%d))", "", "",
	}
)

// state has a setting for each kind of edit.
type state map[string]int

// sourceEdits suit every build system. The others are to the compiler's call, or to what it starts.
var (
	sourceEdits = []string{
		"code for the host", "code for A", "code for B", "a header of all", "a header of the host", "a header of B",
		"a header that hides another", "a header that is only asked for", "line", "an embedded file",
	}
	// passEdits are each seen by one pass of a GPU compiler.
	passEdits = []string{"code for the host", "code for A", "code for B", "a header that hides another"}
	callEdits = []string{"a macro in a file of options", "a flag in a file of options"}
)

func (c toolchain) edits() []string {
	all := slices.Concat(sourceEdits, callEdits)
	for edit, applies := range map[string]bool{
		"a variable": c.variable != "", "a program": c.program != "", "column": strings.Contains(c.compile, " -g "),
		"the date": !strings.Contains(c.compile, "clang") && c.name != "hipcc", // clang 15 goes by the clock
	} {
		if applies {
			all = append(all, edit)
		}
	}
	slices.Sort(all)
	return all
}

// lay writes the project and sets up the machine for a state.
func (m *machine) lay(c toolchain, s state) {
	number := func(edit string) string { return fmt.Sprint(1001 + 7*s[edit]) }
	text := strings.NewReplacer(
		"{code for the host}", number("code for the host"), "{code for A}", number("code for A"), "{code for B}", number("code for B"),
		"{the date}", []string{`"none"`, "__DATE__", "__DATE__"}[s["the date"]], "{line}", strings.Repeat("\n", s["line"]), "{column}", strings.Repeat(" ", 1+s["column"]),
		"{assembly}", strings.Repeat(`asm(".pushsection .rodata\n.inc" "bin \"`+m.dir+`/src/blob\"\n.popsection");`, min(1, s["an embedded file"])),
	).Replace(kernel)
	m.sh("rm -rf first && mkdir first")
	m.write("kernel.cu", text, "blob", number("an embedded file"),
		"second/common.h", "#define IN_COMMON "+number("a header of all"),
		"second/host.h", "#define IN_HOST "+number("a header of the host"),
		"second/b.h", "#define IN_B "+number("a header of B"),
		"options", fmt.Sprintf("-DBY_FILE=%s -O%d", number("a macro in a file of options"), []int{2, 0}[s["a flag in a file of options"]%2]),
	)
	m.write("sm", []string{"89", "90", "75"}[s["an architecture"]],
		"gfx", []string{"gfx906", "gfx1030", "gfx900"}[s["an architecture"]])
	if s["a header that hides another"] > 0 {
		m.write("first/b.h", "#include_next <b.h>\nx[5] = "+number("a header that hides another")+";")
	}
	if s["a header that is only asked for"]%2 == 1 {
		m.write("first/optional.h", "")
	}
	m.env["SOURCE_DATE_EPOCH"] = fmt.Sprint(s["the date"] * 86400)
	if c.variable != "" {
		m.env[c.variable] = strings.TrimSpace(m.sh("echo " + fmt.Sprintf(c.value, s["a variable"])))
	}
	if c.program != "" {
		original := strings.NewReplacer("cuda/", c.toolkit+"/", "bin/as", "/usr/bin/as").Replace(c.program)
		m.write("../"+c.program, fmt.Sprintf("#!/bin/sh\nexec %s \"$@\" "+c.option+"\n", original, s["a program"]))
	}
}

// agree makes each edit in turn, in an order of the test's own seed, for some rounds. It builds each state with the
// cache and without. Settings come round again, so later rounds also meet what earlier ones have left in the cache.
func (m *machine) agree(c toolchain, command string, edits []string, rounds int) {
	seed := fnv.New64()
	seed.Write([]byte(m.Name()))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	s := state{}
	m.lay(c, s)
	m.build(true, command)
	last := m.code()
	for range rounds {
		edits = slices.Clone(edits)
		random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
		for _, edit := range edits {
			next := maps.Clone(s)
			next[edit] = []int{1, 2 * random.IntN(2), 1}[s[edit]]
			m.lay(c, next)
			m.build(false, command)
			plain := m.code()
			if len(differing(plain, last)) == 0 {
				m.Errorf("the edit to %s has changed no code, so it proves nothing", edit)
			}
			calls := m.build(true, command)
			if stale := differing(m.code(), plain); len(stale) > 0 {
				m.Errorf("after an edit to %s, the cache gives other code in %v; its log: %v", edit, stale, calls)
			}
			last = plain
			if edit == "an embedded file" {
				last = m.editEmbedded(c, command, s)
			} else {
				s = next
			}
		}
	}
	expect.List(m, results(m.build(true, command)), "hit")
	expect.List(m, differing(m.code(), last))
	m.Logf("%d edits", rounds*len(edits))
}

// editEmbedded changes that file alone. Then it goes back to a state without one, which the cache can serve.
func (m *machine) editEmbedded(c toolchain, command string, without state) map[string]string {
	m.write("blob", "another text")
	m.build(true, command)
	expect.Contains(m, fmt.Sprint(m.code()), "another text")
	m.lay(c, without)
	m.build(false, command)
	return m.code()
}

func (c toolchain) command() string {
	return c.compile + " -Ifirst -Isecond " + c.byFile + "options -c kernel.cu -o build/kernel.o"
}

func TestACachedObjectIsTheCompilersOwn(t *testing.T) {
	for _, c := range []toolchain{gcc, nvcc13, hipcc} {
		edits := c.edits()
		if c != gcc {
			edits = passEdits // the full tests make all
		}
		t.Run(c.name, func(t *testing.T) { newMachine(t, c.toolkit, debians).agree(c, c.command(), edits, 1) })
	}
}
