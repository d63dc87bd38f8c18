package compilers

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// lane gives a machine with this one's project and cache. As in a container, its builds have their own processes and
// their own files, at the same paths as every other lane's.
func (m *machine) lane() *machine {
	if said, err := m.try(nil, "unshare", "--mount", "--pid", "--fork", "--mount-proc", "true"); err != nil {
		m.Skip("needs the right to make namespaces: ", said)
	}
	l := setUpMachine(m.T, cuda13, debians)
	m.sh(`mkdir -p "$1" "$2/cache" && cp -a . "$2/src" && cp -a ../bin "$2"`, m.cache, l.dir)
	const enter = `mount --bind "$3" "$1/cache" && mount --rbind "$1" "$2" && cd "$2/src" && shift 3 && "$@"`
	l.env, l.cache = m.env, m.dir+"/cache"
	l.within = append(slices.Clone(m.within), "unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
		"sh", "-c", enter, "sh", l.dir, m.dir, m.cache)
	return l
}

// start begins a build, which ends with the test at the latest.
func (m *machine) start(command string) *exec.Cmd {
	cmd := m.command(map[string]string{"NIGHTWHEEL_CACHE": m.cache}, "bash", "../scripts/build.sh", command)
	cmd.Stdout = &strings.Builder{}
	expect.NoError(m, cmd.Start())
	m.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func (m *machine) finish(builds ...*exec.Cmd) {
	m.Helper()
	for _, build := range builds {
		if err := build.Wait(); err != nil {
			m.Fatalf("%v\n%s", err, build.Stdout)
		}
	}
}

// slowAssembler notes when the compile of each file starts and ends, in the folder that the lanes share.
// It takes $MB megabytes, little by little, and $SLEEP seconds, and goes on while a file named $HOLD is there.
const slowAssembler = `#!/usr/bin/env -S python -S
import os, sys, time
def note(sign):
    with open("../cache/events", "a") as events:
        print(sign + os.path.basename(sys.argv[sys.argv.index("-o") + 1])[:-2], file=events)
note("+")
held = []
for _ in range(int(os.environ.get("MB", 0)) // 4):
    held.append(b"x" * (4 << 20))
    time.sleep(float(os.environ.get("PAUSE", 0)))
time.sleep(float(os.environ.get("SLEEP", 0)))
while os.path.exists(os.environ.get("HOLD", "")):
    time.sleep(0.05)
note("-")
os.execv("/usr/bin/as", ["as", *sys.argv[1:]])
`

// withSlowFiles has a command, compile NAME, for any name.
func withSlowFiles(t *testing.T) *machine {
	m := newMachine(t, cuda13, debians)
	m.write("../bin/as", slowAssembler, "../cache/events", "", "../cache/hold", "",
		"../bin/compile", "#!/bin/sh\necho \"int $1$EDIT;\" >$1.c && exec cc -c $1.c -o $1.o\n")
	return m
}

func (m *machine) events() []string {
	events, err := os.ReadFile(m.cache + "/events")
	expect.NoError(m, err)
	return strings.Fields(string(events))
}

func (m *machine) await(what string, isSo func() bool) {
	m.Helper()
	for began := time.Now(); !isSo(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			m.Fatalf("waited in vain for %s, after %v", what, m.events())
		}
	}
}

func (m *machine) awaitEvent(event string) {
	m.Helper()
	m.await(event, func() bool { return slices.Contains(m.events(), event) })
}

// awaitWaiter returns once a compile sleeps on the lock of an object that another is making.
func (m *machine) awaitWaiter() {
	m.await("a second lane", func() bool {
		_, err := m.try(nil, "sh", "-c", `grep -q -- "->.*:$(stat -c %i ../cache/live/claims/*) " /proc/locks`)
		return err == nil
	})
}

func mostAtOnce(events []string) (most int) {
	running := 0
	for _, event := range events {
		running += map[byte]int{'+': 1, '-': -1}[event[0]]
		most = max(most, running)
	}
	return most
}

// onCores lets the machine's commands see so many.
func (m *machine) onCores(n int) {
	cores := strings.Fields(m.sh(`python -c 'import os; print(*os.sched_getaffinity(0))'`))
	if len(cores) < n {
		m.Skipf("needs %d cores", n)
	}
	m.within = append(m.within, "taskset", "--cpu-list", strings.Join(cores[:n], ","))
}

func TestASecondLaneWaitsForTheObjectAndHoldsNoCore(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	first, second := m.lane(), m.lane()
	making := first.start("HOLD=../cache/hold compile shared")
	m.awaitEvent("+shared")
	waiting := second.start("compile shared")
	m.awaitWaiter()
	m.finish(m.lane().start("compile other"))
	m.sh("rm ../cache/hold")
	m.finish(making, waiting)
	expect.List(t, m.events(), "+shared", "+other", "-other", "-shared")
	expect.List(t, results(logged[call](second)), "hit")
	expect.Contains(t, second.sh("nm shared.o"), "shared")
}

func TestAKilledLaneBlocksNobody(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(1)
	second := m.lane()
	doomed := m.lane().start("HOLD=../cache/hold compile shared")
	m.awaitEvent("+shared")
	waiting := second.start("compile shared")
	m.awaitWaiter()
	expect.NoError(t, doomed.Process.Kill())
	m.finish(waiting)
	expect.List(t, m.events(), "+shared", "+shared", "-shared")
	expect.List(t, results(logged[call](second)), "miss")
}

func TestLanesShareTheCores(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	var builds []*exec.Cmd
	for i, lane := range []*machine{m.lane(), m.lane(), m.lane()} {
		builds = append(builds, lane.start(fmt.Sprintf("echo all own%d_{1..4} | SLEEP=0.4 xargs -n1 -P5 compile", i)))
	}
	m.finish(builds...)
	expect.Equal(t, "compiles", len(m.events())/2, 13)
	expect.Equal(t, "at once", mostAtOnce(m.events()), 2)
}

func TestBuildsAskForAllCoresUnlessTheProjectBoundsThem(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	jobs := func() string {
		m.build(true, "echo -n $MAX_JOBS,$CMAKE_BUILD_PARALLEL_LEVEL >jobs")
		return m.sh("cat jobs")
	}
	expect.Same(t, jobs(), "4,4")
	m.write("setup.py", `os.environ.setdefault("MAX_JOBS", "1")`)
	expect.Same(t, jobs(), ",")
	m.env["MAX_JOBS"] = "1"
	expect.Same(t, jobs(), "1,1")
	m.build(true, "echo a b c | SLEEP=0.3 xargs -n1 -P3 compile")
	expect.Equal(t, "at once", mostAtOnce(m.events()), 1)
}

func TestEachOfNvccsThreadsTakesACore(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	m.write("kernel.cu", "int x;")
	const nvcc = "SLEEP=2 nvcc -t2 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86 -c kernel.cu"
	m.build(true, nvcc+" & until grep -q kernel ../cache/events; do sleep 0.05; done; compile other; wait $!")
	expect.List(t, m.events(), "+kernel", "-kernel", "+other", "-other")
}

func TestAHeaderThatChangesDuringACompileSpoilsNoEntry(t *testing.T) {
	m := withC(t)
	m.write("../bin/cc", "#!/bin/sh\ncase \"$*\" in *'-###'* | *' -E '*) ;; *) eval \"$MEANWHILE\" ;; esac\nexec /usr/bin/gcc \"$@\"\n")
	calls := m.build(true, `MEANWHILE="echo '#define N 8' >h.h" `+compileC+" && echo -n '#define N 64' >h.h && "+compileC)
	expect.List(t, results(calls), "its files changed while it was compiled", "miss")
}
