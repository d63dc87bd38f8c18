package compilers

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestAHitLeavesTheFilesThatTheCompilerLeaves(t *testing.T) {
	m := withC(t)
	m.write("kernel.cu", "int x;", "main.c", "int main() {}", "link", "-o build/program")
	const look = "cd build; ls; cat *.d *.su 2>/dev/null | tr -d ' '"
	for command, kept := range map[string]bool{
		compileC + " -g -gsplit-dwarf --coverage -fstack-usage -pipe": true,
		compileC + " -Wp,-MMD,build/wp.d -MP":                         true,
		"clang-15 -g -gsplit-dwarf -MD -c kernel.c -o build/kernel.o": true,
		"nvcc -MD -MT first -c kernel.cu -o build/kernel.o":           true,
		"nvcc -MMD -MP -MT second -c kernel.cu -o build/kernel.o":     true,
		compileC + " -save-temps=obj":                                 false,
		compileC + " -fdump-tree-original":                            false,
		compileC + " -Wa,-al=build/listing":                           false,
		"DEPENDENCIES_OUTPUT=build/env.d " + compileC:                 false,
		"clang-15 -ftime-trace -c kernel.c -o build/kernel.o":         false,
		"clang-15 -MJ build/entry.json -c kernel.c -o build/kernel.o": false,
		"cd build && cc -c ../main.c ../kernel.c -I..":                false,
		"cc main.c @link": false,
		"ln -s real.o build/kernel.o && " + compileC:                       false,
		"echo 'int piped;' | cc -x c -c - -o build/kernel.o && nm build/*": false,
	} {
		m.build(false, command)
		plain := m.sh(look)
		m.build(true, command)
		expect.Equal(t, command+" hits", strings.Join(results(m.build(true, command)), "") == "hit", kept)
		expect.Equal(t, command, m.sh(look), plain)
	}
}

func TestADamagedEntryIsCompiledAgain(t *testing.T) {
	m := withC(t)
	m.build(true, compileC)
	sound := m.code()
	for _, damage := range []string{"truncate -s 300 $1", "printf spoilt | dd of=$1 bs=1 seek=300 conv=notrunc"} {
		m.sh(damage, strings.TrimSpace(m.sh("ls ../cache/objects/*/*")))
		expect.List(t, results(m.build(true, compileC+" && "+compileC)), "miss", "hit")
		expect.List(t, differing(m.code(), sound))
	}
}

func TestACacheThatCannotBeWrittenStopsNoCompile(t *testing.T) {
	m := withC(t)
	m.write("../cache", "this is no folder")
	m.build(true, compileC)
	expect.Contains(t, m.sh("nm build/kernel.o"), "add")
}

func TestAFullCacheDropsWhatLayUnusedLongest(t *testing.T) {
	m := withC(t)
	night := func(n string) string { return results(m.build(true, compileC+" -Dadd=add"+n))[0] }
	night("1")
	m.env["CCACHE_MAXSIZE"] = strings.TrimSpace(m.sh("echo $(($(cat ../cache/objects/*/* | wc -c) * 25))e-4 | xargs printf %fk"))
	expect.List(t, []string{night("2"), night("1"), night("3"), night("1"), night("2")}, "miss", "hit", "miss", "hit", "miss")
}

// The server remembers only files that have been left alone for a while.
func TestEditsWithinOneCommandAreSeen(t *testing.T) {
	m := withC(t)
	m.onCores(1)
	m.write("code/kernel.c", "#include <h.h>\nint n = N;", "first/deep/empty", "", "last/h.h", "#define N 1")
	calls := m.build(true, `compile() { cc -Ifirst -Ilast -c code/kernel.c -o build/kernel.o; }
compile; sleep 2.1; compile
cp -p last/h.h time; printf '#define N 2' >last/h.h; touch -r time last/h.h; compile
sleep 2.1; compile
cp -p time first/h.h; compile`)
	expect.List(t, results(calls), "miss", "hit", "miss", "hit", "miss")
}

func TestAHitStartsNoMoreThanTheLauncher(t *testing.T) {
	m := withC(t)
	m.build(true, compileC)
	// The server has read this file by then.
	const without = "mv ../scripts/compile_call.py .. && " + compileC + " && mv ../compile_call.py ../scripts"
	expect.List(t, results(m.build(true, without)), "hit")
	expect.List(t, results(m.build(true, "umask 077 && "+compileC)), "hit")
	expect.Same(t, m.sh("stat -c %a build/kernel.o"), "600\n")
}

func TestTheSearchForSecretsReadsAStoredObject(t *testing.T) {
	const token = "k3y-0f-the-night-7c1d9e4b2a"
	m := withC(t)
	m.write("kernel.c", `char key[] = "`+token+`";`)
	m.build(true, compileC)
	m.sh("tar -cf pack -C ../cache objects && ! grep -q $1 pack", token)
	scanner := secret.NewScanner(map[string]string{"KEY": token}, "")
	expect.Error(t, scanner.File("pack", m.dir+"/src/pack"), "the secret KEY is in object, inside objects/")
}
