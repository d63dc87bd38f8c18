//go:build full

package compilers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/images/compilers/clustertest"
	"nightwheel/pipeline/sys/expect"
)

// sent is a line of the log of a build that has a cluster.
type sent struct {
	File, Result string
	Workers      []string
	WhyHere      string `json:"why_here"`
	Trouble      bool
}

func (m *machine) withCluster() clustertest.Cluster {
	cluster := clustertest.Start(m.T, "127.0.0.1")
	m.sh(`mkdir -p ../tools/sccache && ln -s "$1" ../tools/sccache/bin`, clustertest.Programs)
	m.env["NIGHTWHEEL_SCHEDULER"], m.env["SCCACHE_DIST_AUTH_TOKEN"] = cluster.URL(), clustertest.Token
	return cluster
}

// send builds, and wants each compile to be a miss that ran on the workers.
func (m *machine) send(command string) {
	m.Helper()
	m.build(true, command)
	for _, c := range logged[sent](m) {
		if c.Result != "miss" || len(c.Workers) == 0 {
			m.Errorf("%s was not compiled on the cluster: %+v", command, c)
		}
	}
}

// keep builds, and wants the last compile to have run here.
func (m *machine) keep(command, why string, trouble bool) {
	m.Helper()
	m.build(true, command)
	calls := slices.DeleteFunc(logged[sent](m), func(c sent) bool { return c.Result == "" })
	last := calls[len(calls)-1]
	expect.List(m, last.Workers)
	expect.Contains(m, last.WhyHere, why)
	expect.Equal(m, command+": it warns", last.Trouble, trouble)
}

func TestAnObjectFromTheClusterIsTheCompilersOwn(t *testing.T) {
	host, nvcc12 := gcc, nvcc13
	host.compile = "g++ -x c++" // a worker's debug information has other columns
	nvcc12.name, nvcc12.toolkit = "nvcc 12", cuda12
	for c, edits := range map[toolchain][]string{
		host:   slices.Concat(passEdits, callEdits),
		nvcc13: slices.Concat(passEdits, []string{"a variable", "a flag in a file of options"}),
		nvcc12: {"code for A"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t, c.toolkit, debians)
			m.withCluster()
			c.program = "" // a worker runs no script
			// At -O0, gcc marks some places of the source with a nop, and those differ in preprocessed text.
			command := "sed -i s/-O0/-O1/ options; " + strings.Replace(c.command(), "kernel.cu", "$PWD/kernel.cu", 1)
			m.agree(c, command+"; cat ../out/compiles.jsonl >>../all || true", edits, 1)
			all := m.sh("cat ../all")
			expect.Equal(t, all, strings.Count(all, `"workers": ["127.0.0.1:`), 1+len(edits))
		})
	}
}

func TestAKernelFromTheClusterLinksAndNamesItsHeaders(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.withCluster()
	m.write("b.h", "", "main.cu", `#include <cstdio>
#if __CUDA_ARCH__ == 900
#include "b.h"
#endif
__device__ int twice(int);
__global__ void k(int *x) { *x = twice(*x); }
int main() { printf("%s", __FILE__); }`,
		"twice.cu", "__device__ int twice(int x) { return 2 * erff(x) * tan(1. * x); }")
	const nvcc = "nvcc -lineinfo -gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=[sm_80,compute_80] "
	m.send(nvcc + "--generate-dependencies-with-compile --dependency-output build/d -dc main.cu -o build/main.o && " +
		nvcc + "-MD -MT build/twice.o -MF build/twice.d -x cu -rdc=true -c twice.cu -o build/twice.o")
	expect.Same(t, m.sh(nvcc+"build/*.o -o build/main && build/main"), m.dir+"/src/main.cu")
	expect.Contains(t, m.sh("cat build/d build/twice.d"), "build/main.o :", "/b.h", "build/twice.o :")
}

func TestTheFirstCompileThatIsSentNeedNotNameItsObject(t *testing.T) {
	m := withC(t)
	m.withCluster()
	m.send("cc -c kernel.c && ls *.o >build/objects")
	expect.Same(t, m.sh("cat build/objects"), "kernel.o\n")
}

func TestACompileThatAWorkerMightChangeStaysHere(t *testing.T) {
	m := withC(t)
	m.withCluster()
	m.sh("mkdir own && cp /usr/bin/as own")
	m.keep(compileC+" -mtune=native", "for this machine", false)
	m.keep(compileC+" --coverage", "further files", false)
	m.keep(compileC+" -B own", "-B", false)
	m.keep("clang-15 -c kernel.c -o build/kernel.o", "gcc or nvcc", false)
	// A worker sees no comments.
	m.write("kernel.c", "int f(int x) { switch (x) { case 1: x++; // fall through\ncase 2: x++; } return x; }")
	m.keep(compileC+" -Werror=implicit-fallthrough", "failed there", true)
	m.write("kernel.c", "int x = undeclared;")
	m.build(true, compileC+" 2>build/said || echo code $? >>build/said")
	expect.Contains(t, m.sh("cat build/said"), "undeclared", "code 1")
	expect.Lacks(t, m.sh("cat build/said"), "sccache")
}

// slowFiles writes so many files that take some seconds each, and gives the command that compiles all at once.
func (m *machine) slowFiles(count int) string {
	for i := range count {
		m.write(fmt.Sprintf("slow%d.cpp", i), fmt.Sprintf(`constexpr long sum() {
  long s = 0;
  for (int i = 0; i < 1000; i++) for (int j = 0; j < 1000; j++) s += j;
  return s;
}
extern const long n%d; constexpr long n%[1]d = sum();`, i))
	}
	return "ls slow*.cpp | xargs -P $MAX_JOBS -I{} g++ -fconstexpr-ops-limit=999999999 -c {} -o build/{}.o"
}

// when calls act as soon as it is so, during a build.
func when(t *testing.T, isSo func() bool, act func()) {
	go func() {
		for t.Context().Err() == nil {
			if isSo() {
				act()
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
}

func jobsOf(workers ...clustertest.Node) (jobs []string) {
	for _, worker := range workers {
		found, _ := filepath.Glob(worker.Builds + "/*/upper/var/cache/*/*/*/src/slow*.cpp")
		jobs = append(jobs, found...)
	}
	return jobs
}

func TestTheClusterTakesMoreJobsThanThisMachineCould(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	cluster := m.withCluster()
	m.within = []string{"taskset", "-c", "0"}
	m.env["A_PASSWORD"] = "not-for-workers"
	seen := make(chan string, 1)
	when(t, func() bool { return len(jobsOf(cluster.Workers...)) > 1 }, func() {
		workers := fmt.Sprint(cluster.Workers[0].Pid, ",", cluster.Workers[1].Pid)
		said, _ := m.try(nil, "ps", "-ww", "-o", "args", "--ppid", workers)
		seen <- said
	})
	said, err := m.try(map[string]string{"NIGHTWHEEL_CACHE": m.cache},
		"bash", "../scripts/build.sh", "mkdir build; echo jobs: $MAX_JOBS; "+m.slowFiles(4))
	expect.NoError(t, err)
	expect.Contains(t, said, "compiled slow3.cpp on 127.0.0.1:", cluster.Workers[0].Address, cluster.Workers[1].Address)
	expect.Lacks(t, said, "jobs: 3\n", " here: ")
	select {
	case jobs := <-seen:
		expect.Contains(t, jobs, "--setenv PATH")
		expect.Lacks(t, jobs, "not-for-workers", clustertest.Token)
	default:
		t.Error("no two files were compiled at once")
	}
	expect.Same(t, m.sh("grep -rlF $SCCACHE_DIST_AUTH_TOKEN ../cache ../out ../tmp || true"), "")
	expect.List(t, results(m.build(true, m.slowFiles(4))), "hit", "hit", "hit", "hit")
}

func TestAWorkerThatIsLostCostsOnlyTime(t *testing.T) {
	for signal, why := range map[os.Signal]string{syscall.SIGKILL: "a job was lost", syscall.SIGSTOP: "does not answer"} {
		t.Run(signal.String(), func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			worker := m.withCluster().Workers[0]
			m.impatient()
			when(t, func() bool { return len(jobsOf(worker)) > 0 }, func() { _ = worker.Signal(signal) })
			m.build(true, m.slowFiles(3))
			calls := logged[sent](m)
			if !slices.ContainsFunc(calls, func(c sent) bool { return c.Trouble && strings.Contains(c.WhyHere, why) }) {
				t.Errorf("no compile tells of the worker: %+v", calls)
			}
			expect.Contains(t, m.sh("nm build/*.o"), "R n0", "R n1", "R n2")
		})
	}
}

func (m *machine) impatient() {
	m.sh("sed -i 's/^PATIENCE = .*/PATIENCE = 8/' ../scripts/compile_sccache.py")
}

func TestASchedulerThatIsLostCostsOnlyTime(t *testing.T) {
	m := withC(t)
	scheduler := m.withCluster().Scheduler
	m.impatient()
	const silent = "the scheduler does not answer"
	m.env["SCCACHE_DIST_AUTH_TOKEN"] = "another"
	m.keep(compileC+" -O0", "refuses the token", true)
	m.env["SCCACHE_DIST_AUTH_TOKEN"] = clustertest.Token

	// Only the first of these waits for it.
	const stalls = "kill -STOP %d; %s -O1; SECONDS=0; %[2]s -O3; [ $SECONDS -lt 8 ]"
	m.keep(fmt.Sprintf(stalls, scheduler.Pid, compileC), silent, true)
	m.keep(compileC+" -Os", silent, true)
	expect.NoError(t, scheduler.Kill())
	m.keep(compileC, silent, true)
	cached := m.code()
	m.build(false, compileC)
	expect.List(t, differing(cached, m.code()))
}

func TestCMakeReachesTheClusterWithAToolkitFromWheels(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.withCluster()
	m.sh("mkdir -p ../python3.12/site-packages/nvidia && mv ../cuda ../python3.12/site-packages/nvidia/cu13")
	m.env["PATH"] = m.dir + "/python3.12/site-packages/nvidia/cu13/bin:" + m.env["PATH"]
	m.write("inc/n.h", "#define N 7", "k.cu", "#include <n.h>\n__global__ void k() {}\nint n() { return N; }",
		"main.cpp", "int n();\nint main() { return n() - 7; }", "CMakeLists.txt", `cmake_minimum_required(VERSION 3.24)
project(p CXX CUDA)
add_executable(main main.cpp k.cu)
target_include_directories(main PRIVATE inc)`)
	m.send("cmake -GNinja -Bbuild/cp312 -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_ARCHITECTURES=80 && " +
		"ninja -Cbuild/cp312 && build/cp312/main")
	expect.List(t, results(logged[call](m)), "miss", "miss")
}
