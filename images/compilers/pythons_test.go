package compilers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// asPython is a command as PyTorch's extensions have it: it runs in a folder that is named after the Python, and finds
// headers in that Python's packages.
const asPython = `src=$PWD env=${PWD%%/*}/environment/lib/python3.$MINOR temp=$PWD/build/temp.linux-x86_64-cpython-3$MINOR
mkdir -p $temp/made $env/include $env/site-packages/kit
rm -rf $env/site-packages/kit/* && cp -r first second $env/site-packages/kit
echo "#define MINOR $MINOR" >$env/include/Python.h
echo 'const char *made() { return __FILE__; }' >$temp/made/made.h
printf '#ifdef __NVCC__\n__global__ void also_made(int *x) { *x = 1; }\n#endif\n' >>$temp/made/made.h
echo 'const char *installed() { return __FILE__; }' >$env/site-packages/kit/second/where.h
eval "$IN_THIS_LANE"
find $env $temp -type f -exec touch -r kernel.cu {} + # nvcc's line tables have the time of each file
cd $temp
%s -I$env/site-packages/kit/first -isystem $env/site-packages/kit/second -I$env/include -Imade %s$src/options \
  -include where.h -include made.h $FLAGS -MD -MF $temp/kernel.d -c $src/kernel.cu -o $temp/kernel.o`

func (c toolchain) forEachPython() string {
	return fmt.Sprintf(asPython, strings.ReplaceAll(c.compile, "$PWD", "$src"), c.byFile)
}

// buildAs builds for that Python, and holds the object and its dependencies against those of an empty cache.
func (m *machine) buildAs(minor, command string) []string {
	m.Helper()
	const dependencies = "cat build/*/kernel.d"
	m.env["MINOR"] = minor
	shared := m.cache
	m.cache = m.TempDir()
	m.build(true, command)
	own, ownDependencies := m.code(), m.sh(dependencies)
	m.cache = shared
	calls := m.build(true, command)
	expect.Equal(m, "stale sections", differing(m.code(), own), nil)
	words := strings.NewReplacer("\\\n", "")
	expect.Same(m, strings.Fields(words.Replace(m.sh(dependencies))), strings.Fields(words.Replace(ownDependencies)))
	return results(calls)
}

// agreeAcrossPythons makes each edit in turn. One Python compiles it, and another must get its own object from that.
func (m *machine) agreeAcrossPythons(c toolchain, edits []string) {
	s, command, minors := state{}, c.forEachPython(), []string{"10", "13"}
	for _, edit := range slices.Concat([]string{"nothing"}, edits) {
		s[edit]++
		m.lay(c, s)
		m.env["MINOR"] = minors[0]
		expect.Equal(m, edit+", the first Python", results(m.build(true, command)), []string{"miss"})
		expect.Equal(m, edit+", the second Python", m.buildAs(minors[1], command), []string{"hit"})
		expect.Contains(m, m.sh("cat build/*/kernel.d"), "cpython-3"+minors[1]+"/kernel.o",
			"python3."+minors[1]+"/site-packages/kit/second/where.h", "made/made.h")
		slices.Reverse(minors)
	}
}

func TestAnObjectServesEveryPython(t *testing.T) {
	for _, c := range []toolchain{gcc, nvcc13, hipcc} {
		t.Run(c.name, func(t *testing.T) {
			newMachine(t, c.toolkit, debians).agreeAcrossPythons(c, []string{"a header of B"})
		})
	}
}

func TestAPythonThatCompilesOtherCodeGetsItsOwn(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.lay(gcc, state{})
	const profiled = "FLAGS='-fprofile-arcs -frandom-seed=1'"
	const conda = "-fdebug-prefix-map=/home/conda/nowhere/python-$MINOR/work=/usr/local/src/conda/python-$MINOR"
	for _, c := range []struct{ first, second, want string }{
		{"FLAGS='-Wno-unused-result -Wsign-compare -B /nowhere'", "FLAGS=" + conda, "hit"},
		{"FLAGS=-fwrapv", "FLAGS=-fno-strict-overflow", "miss"},
		{"FLAGS='-Werror -w'", "FLAGS='-Werror -w -Wsign-compare'", "miss"},
		{"", "FLAGS=-fdebug-prefix-map=$src=/usr/local/src/conda/project", "miss"},
		{"FLAGS='-include Python.h'", "FLAGS='-include Python.h'", "miss"},
		{"", "echo '#define IN_B 5' >$env/site-packages/kit/second/b.h", "miss"},
		{"", "mkdir -p $env/own; echo '#define IN_B 6' >$env/own/b.h; FLAGS=-I$env/own", "miss"},
		{"", "echo 'int more;' >>$temp/made/made.h", "miss"},
		{profiled, profiled, "miss"},
		{"", "echo 'a new release' >$env/site-packages/kit/second/unread.h", "hit"},
	} {
		m.env["MINOR"], m.env["IN_THIS_LANE"] = "11", c.first
		m.build(true, gcc.forEachPython())
		m.env["IN_THIS_LANE"] = c.second
		expect.Equal(t, c.second, m.buildAs("12", gcc.forEachPython()), []string{c.want})
	}
}

func TestDebugInformationLeadsToTheFiles(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.lay(gcc, state{})
	m.buildAs("11", gcc.forEachPython())
	expect.List(t, m.buildAs("12", gcc.forEachPython()), "hit")
	const find = `for f in made installed; do
  realpath "$(nm -Cl build/*/kernel.o | grep " $f()" | cut -f2 | cut -d: -f1)"
done`
	expect.Contains(t, m.sh(find), "cpython-312/made/made.h", "python3.12/site-packages/kit/second/where.h")
}

func TestAProjectsOwnNamesForItsFoldersHold(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.lay(gcc, state{})
	m.env["IN_THIS_LANE"] = "FLAGS=-ffile-prefix-map=$env=/mine"
	m.buildAs("12", gcc.forEachPython())
	expect.Contains(t, m.sh("strings build/*/kernel.o"), "/mine/site-packages/kit/second/where.h")
}

func TestTwoPackagesOfOneNameAreKeptApart(t *testing.T) {
	m := withC(t)
	m.write("a/site-packages/kit/n.h", "int from_a;", "b/site-packages/kit/n.h", "int from_b;", "n.c", "#include <n.h>")
	m.build(true, "for e in a b; do cc -I$PWD/$e/site-packages/kit -c n.c -o build/$e.o; done")
	expect.Contains(t, m.sh("nm build/a.o"), "from_a")
	expect.Contains(t, m.sh("nm build/b.o"), "from_b")
}

func TestCMakeSharesAToolkitFromWheelsBetweenPythons(t *testing.T) {
	for _, generator := range []string{"Ninja", "Unix Makefiles"} {
		t.Run(generator, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.write("kernel.cu", "#include <kit.h>\n__global__ void k() {}", "host.cpp", "#include <kit.h>",
				"CMakeLists.txt", `cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(kernel CXX CUDA)
add_library(kernel OBJECT kernel.cu host.cpp)
target_include_directories(kernel SYSTEM PRIVATE $ENV{PACKAGES}/kit)`)
			const command = `cmake -B build/$TAG -G "$GENERATOR" -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build/$TAG &&
cmake --build build/$TAG`
			for i, want := range []string{"miss", "hit"} {
				packages := fmt.Sprintf("%s/environment/lib/python3.1%d/site-packages", m.dir, i)
				m.sh(`mkdir -p $1/{kit,nvidia} && cp -al $2 $1/nvidia/cu13`, packages, cuda13)
				m.sh(`echo 'const char *where() { return __FILE__; }' >$1/kit/kit.h`, packages)
				m.env["PACKAGES"], m.env["CUDA_HOME"] = packages, packages+"/nvidia/cu13"
				m.env["CUDACXX"], m.env["GENERATOR"] = packages+"/nvidia/cu13/bin/nvcc", generator
				m.env["TAG"] = fmt.Sprintf("cp31%d-cp31%[1]d-linux_x86_64", i)
				expect.List(t, results(m.build(true, command)), want, want)
			}
		})
	}
}
