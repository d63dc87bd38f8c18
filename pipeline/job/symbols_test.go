package job

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

const ringSource = `#include <unistd.h>
static __attribute__((noinline)) void wait_for_ring(void) {
	for (;;) pause();
}
void hang(void) { wait_for_ring(); }
`

// strippedRing gives a folder with site/libring.so, its debug information in debug, and a program that hangs in it.
func strippedRing(t *testing.T) string {
	if exec.Command("gdb", "-batch", "-ex", "run", "/bin/true").Run() != nil {
		t.Skip("needs gdb")
	}
	dir := t.TempDir()
	writeFile(t, dir, "ring.c", ringSource)
	writeFile(t, dir, "main.c", "void hang(void);\nint main(void) { hang(); }\n")
	writeFile(t, dir, "ring-1.dist-info/RECORD", "")
	writeFile(t, dir, "strip.py", images.Strip.Text)
	for _, line := range []string{
		"cc -g -shared -fPIC ring.c -o libring.so",
		"python3 -m zipfile -c ring.whl libring.so ring-1.dist-info",
		"python3 strip.py ring.whl stripped debug",
		"python3 -m zipfile -e stripped/ring.whl site",
		"cc main.c -Lsite -lring -Wl,-rpath," + dir + "/site -o ring",
	} {
		command := exec.Command("env", strings.Fields(line)...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatal(line, err, string(output))
		}
	}
	return dir
}

func TestAHangInAStrippedLibraryShowsItsLines(t *testing.T) {
	t.Parallel()
	dir := strippedRing(t)
	python := "python hang.py " + dir + "/site/libring.so"
	spy, _ := exec.LookPath("py-spy")
	for _, c := range []struct {
		name, run, spy, symbols string
		want                    []string
	}{
		{"no symbols", dir + "/ring", "", "", nil},
		{"a program", dir + "/ring", "", dir + "/debug", []string{"hang () at ring.c:5"}},
		{"Python", python, "", dir + "/debug", []string{"<module> (hang.py:2)"}},
		{"Python with py-spy", python, spy, dir + "/debug", []string{"<module> (hang.py:2)"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, 0, `! compgen -G "../debug-*"`, c.run)
			tr.ranks = append(tr.ranks, supervisortest.NewImage(t).Start())
			const script = "import ctypes, sys\nctypes.CDLL(sys.argv[1]).hang()\n"
			tr.Files = map[string]string{"hang.py": writeFile(t, t.TempDir(), "hang.py", script)}
			tr.Audits, tr.Spy = []record.Audit{{SymbolsDir: c.symbols}}, func() string { return c.spy }
			tr.CountsTests, tr.Steps[1].Timeout = true, 5*time.Second
			tr.run()
			tr.ends(record.Timeout, "timed out", record.Passed, record.Timeout)
			frames := strings.Join(tr.result.Commands[1].Ranks[0].Stacks[0].Frames, "\n")
			expect.Contains(t, frames, append(c.want, "wait_for_ring")...)
			expect.Equal(t, frames, strings.Contains(frames, "wait_for_ring () at ring.c:3"), c.symbols != "")
		})
	}
}
