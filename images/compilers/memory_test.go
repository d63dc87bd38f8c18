package compilers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
)

// capMemory puts the machine's commands into a new cgroup below the test's own. It gives a count of the kernel's kills.
func (m *machine) capMemory(megabytes int) (kills func() string) {
	own, _ := os.ReadFile("/proc/self/cgroup")
	parent, limit, events := "", "memory.max", "memory.events"
	if v1 := regexp.MustCompile(`:memory:(.*)`).FindSubmatch(own); v1 != nil {
		parent, limit, events = "memory"+string(v1[1]), "memory.limit_in_bytes", "memory.oom_control"
	} else {
		_, parent, _ = strings.Cut(strings.TrimSpace(string(own)), "0::")
	}
	group := filepath.Join("/sys/fs/cgroup", parent, "nightwheel-"+filepath.Base(m.dir))
	if err := os.Mkdir(group, 0o755); err != nil {
		m.Skip("needs a cgroup of its own: ", err)
	}
	m.Cleanup(func() { m.await("an empty cgroup", func() bool { return os.Remove(group) == nil }) })
	if err := os.WriteFile(group+"/"+limit, fmt.Append(nil, megabytes<<20), 0o644); err != nil {
		m.Skip("needs a cgroup that bounds memory: ", err)
	}
	m.within = append(m.within, "sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group)
	return func() string { return strings.TrimSpace(m.sh(`sed -n 's/^oom_kill //p' "$1"`, group+"/"+events)) }
}

func TestFilesThatDoNotFitTogetherTakeTurns(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	kills := m.capMemory(800)
	// The first sets the guess for the others, which is far too low.
	const command = "compile tiny; echo a b | MB=480 PAUSE=0.02 SLEEP=1.5 xargs -n1 -P2 compile"
	m.build(true, command)
	expect.Equal(t, "the second has paused, or has given way once", len(m.events()) <= 7, true)

	m.write("../cache/events", "")
	m.env["EDIT"] = "=1"
	m.build(true, command)
	expect.Equal(t, "starts and ends on the next night, when one only pauses", len(m.events()), 6)
	expect.Equal(t, "kills", kills(), "0")
	for _, c := range logged[struct{ CPU, Seconds, Memory float64 }](m)[1:] {
		expect.Equal(t, fmt.Sprint(c), c.CPU > 0 && c.Seconds > 1.5 && c.Memory > 480<<20 && c.Memory < 540<<20, true)
	}
}

func TestTheLastCompileGivesWayToOneThatOutgrowsItsGuess(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	kills := m.capMemory(800)
	m.build(true, `compile tiny
MB=480 PAUSE=0.06 compile old &
until grep -q +old ../cache/events; do sleep 0.05; done
MB=400 HOLD=../cache/hold compile young &
wait %1
rm ../cache/hold
wait %2`)
	expect.List(t, m.events()[2:], "+old", "+young", "-old", "+young", "-young")
	expect.Equal(t, "kills by the kernel", kills(), "0")
}

func TestSmallFilesPassALargeOneButDoNotStarveIt(t *testing.T) {
	m := withSlowFiles(t)
	m.onCores(2)
	m.capMemory(800)
	m.build(true, "MB=600 compile large; MB=480 compile first; for f in s{1..6}; do compile $f; done")
	m.write("../cache/events", "")
	m.env["EDIT"] = "=1"
	m.build(true, `after() { until grep -q -- "$1" ../cache/$2; do sleep 0.05; done; }
HOLD=../cache/hold compile first &
after +first events
compile large &
after '"blocked": [1-9]' live/queue/jobs
echo s{1..6} | SLEEP=0.5 xargs -n1 -P3 compile &
after -s1 events
rm ../cache/hold
wait`)
	events := m.events()
	large := slices.Index(events, "+large")
	expect.Equal(t, fmt.Sprint(events), slices.Index(events, "-s1") < large && large < slices.Index(events, "+s6"), true)
}

func TestAKilledCompilerRunsAgainAlone(t *testing.T) {
	// Each part is killed once, as the kernel does it.
	const doomed = "#!/bin/sh\nif mkdir ../killed 2>/dev/null; then kill -9 $$; fi\necho + >../cache/again\nexec %s \"$@\"\n"
	for part, c := range map[string]struct{ compile, original string }{
		"bin/as":             {"g++ -x c++", "/usr/bin/as"},
		"clang/as":           {"clang++-15 -fno-integrated-as -B ../clang -x c++", "/usr/bin/as"},
		"cuda/nvvm/bin/cicc": {"nvcc", cuda13 + "/nvvm/bin/cicc"},
		"cuda/bin/ptxas":     {"nvcc -t2 -arch=all-major", cuda13 + "/bin/ptxas"},
	} {
		t.Run(part, func(t *testing.T) {
			m := withSlowFiles(t)
			m.onCores(2)
			m.write("../slow/as", slowAssembler, "../"+part, fmt.Sprintf(doomed, c.original), "kernel.cu", "int x;", "o.c", "")
			beside := "SLEEP=4 cc -B ../slow -c o.c & until grep -q +o ../cache/events; do sleep 0.05; done; "
			m.build(true, beside+c.compile+" -c kernel.cu -o build/kernel.o 2>said; cp ../cache/events seen; wait")
			expect.Contains(t, m.sh("ls -d ../killed build/*; cat seen"), "kernel.o", "-o")
			expect.Lacks(t, m.sh("cat said"), "Killed", "signal")
			expect.Equal(t, "it ran again after the other compile", m.sh("test ../cache/again -ot o.o || echo yes"), "yes\n")
		})
	}
}

func TestAFileThatFitsNowhereIsNamed(t *testing.T) {
	m := withSlowFiles(t)
	kills := m.capMemory(300)
	said, err := m.try(map[string]string{"NIGHTWHEEL_CACHE": m.cache},
		"bash", "../scripts/build.sh", "MB=600 compile huge >/dev/null 2>&1 || exit 2")
	exit, _ := errors.AsType[*exec.ExitError](err)
	expect.Error(t, err)
	expect.Contains(t, images.Refusal(&container.Failure{Code: exit.ExitCode(), Stdout: said}),
		"ran out of memory on huge.c, also when it ran alone", "needs more than 0.3 GB")
	expect.Equal(t, "kills", kills(), "2")
}

func TestLimitsComeFromEachCgroupInSight(t *testing.T) {
	const gb = 1 << 30
	for name, c := range map[string]struct {
		cgroup, mount string
		files         []string
		want          string
	}{
		"none": {"0::/", "/ TOP rw - cgroup2 none rw", nil, "64 64.0 28.0"},
		"version 2, in a parent": {"0::/engine/build", "/ TOP rw shared:1 - cgroup2 none rw", []string{
			"engine/memory.max", fmt.Sprint(16 * gb), "engine/memory.stat", fmt.Sprint("anon ", 3*gb, "\nfile ", 9*gb),
			"engine/cpu.max", "250000 100000", "engine/build/memory.max", "max", "engine/build/cpu.max", "max 100000",
		}, "3 16.0 12.0"},
		"version 2, in a namespace": {"0::/", "/ TOP rw - cgroup2 none rw", []string{
			"memory.max", "max", "memory.high", fmt.Sprint(8 * gb), "memory.stat", fmt.Sprint("anon ", gb, "\nshmem ", gb),
		}, "64 8.0 5.5"},
		"version 1, in a hidden parent": {"3:cpu,memory:/engine/build", "/engine/build TOP rw - cgroup none rw,cpu,memory", []string{
			"memory.stat", fmt.Sprint("hierarchical_memory_limit ", 16*gb, "\ntotal_rss ", gb),
			"cpu.cfs_quota_us", "400000", "cpu.cfs_period_us", "100000",
		}, "4 16.0 14.0"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.write(c.files...)
			m.write("proc/self/cgroup", c.cgroup, "proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: 33554432 kB",
				"proc/self/mountinfo", "30 20 0:25 "+strings.Replace(c.mount, "TOP", m.dir+"/src", 1))
			expect.Same(t, m.sh(`PYTHONPATH=../scripts python -c "$1"`, `import os, compile_limits as limits
os.sched_getaffinity = lambda _: range(64)
memory = limits.Memory("proc")
print(limits.cores("proc"), memory.limit / 2**30, memory.free() / 2**30, end="")`), c.want)
		})
	}
}
