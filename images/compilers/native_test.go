package compilers

import (
	"strings"
	"testing"

	"nightwheel/pipeline/build/audit"
	"nightwheel/pipeline/sys/expect"
)

// native gives what the audit finds in the last build's log. A program's arguments are marked.
func (m *machine) native() string {
	var found []string
	for _, line := range logged[struct {
		Args    []string
		Program bool
	}](m) {
		for _, argument := range audit.NativeArguments(line.Args) {
			found = append(found, map[bool]string{true: "program:"}[line.Program]+argument)
		}
	}
	return strings.Join(found, " ")
}

func TestACompileForThisMachineIsLogged(t *testing.T) {
	const flag, program = "-march=native", "program:-march=native"
	for name, cached := range map[string]bool{"with the cache": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			m := withC(t)
			m.write("outer", "@inner", "inner", flag, "k.cu", "__global__ void k() {}", "main.c", "int main() {}",
				"all", "-c kernel.c -o build/k.o "+flag, "CMakeLists.txt", `project(p C)
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native WORKS)
add_library(k kernel.c)
target_compile_options(k PRIVATE ${MORE})`)
			const cmake = "export CPATH=$PWD; CC=/usr/bin/gcc cmake -GNinja -Bbuild -DMORE=$MORE && ninja -Cbuild"
			for command, want := range map[string]string{
				compileC + " -march=native && " + compileC + " -march=native": flag + " " + flag,
				"cc -march=native -shared -fPIC kernel.c -o build/k.so":       flag,
				compileC + " @outer": flag,
				"cc @all":            flag,
				"NVCC_APPEND_FLAGS=-Xcompiler=-march=native nvcc -c k.cu -o build/k.o": flag,
				"MORE=-march=native; " + cmake:                                         flag,
				cmake:                                                                  "",
				compileC + " -march=native -march=x86-64":                              "",
				"! cc -march=native -c kernel.c -o build/k.o -Dadd=1":                  "",
				"cc -march=native -E kernel.c && cc -march=native -xc -c /dev/null":    "",
				"cc -march=native main.c -o build/main && build/main":                  program,
				"cc -march=native -c main.c -o build/main.o":                           program,
			} {
				m.build(cached, command)
				expect.Equal(t, command, m.native(), want)
			}
		})
	}
}

func TestWithoutTheCacheACallStaysAsItIs(t *testing.T) {
	m := withC(t)
	m.write("../bin/cc", "#!/bin/sh\necho \"$* $PWD $MAX_JOBS $LC_CTYPE\"; cat; exit $CODE\n")
	m.env["CCACHE_DISABLE"] = "1"
	const command = "echo input | CODE=3 cc -march=native -Ilib/site-packages/a -c kernel.c >build/said" +
		" || echo $? >>build/said"
	m.sh("mkdir -p build lib/site-packages/a; " + command)
	plain := m.sh("cat build/said")
	for _, cached := range []bool{true, false} {
		expect.List(t, results(m.build(cached, command)))
		expect.Same(t, m.sh("cat build/said"), plain)
	}
}

func TestACrateForThisMachineIsLogged(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.sh(`ln -s "$1" ../sccache`, condaForges)
	m.write("Cargo.toml", `package = { name = "top", version = "1.0.0", edition = "2021" }`, "src/lib.rs", "pub fn f() {}",
		"own", "#!/bin/sh\ntouch build/wrapped\nexec \"$@\"\n",
		".cargo/config.toml", "[build]\nrustflags = ['-C', 'target-cpu=native']\nrustc-wrapper = './own'")
	const cargo = "cargo build --quiet --offline --target-dir build"
	for _, cached := range []bool{true, false} {
		m.build(cached, "RUSTFLAGS=-Lnative=build "+cargo)
		expect.Same(t, m.native(), "")
		m.build(cached, cargo)
		expect.Same(t, m.native(), "target-cpu=native")
	}
	m.sh("test -e build/wrapped")
}
