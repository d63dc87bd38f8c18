package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// occupy takes torchrun's port and a fixed name in /dev/shm, and says when it had which GPUs.
const occupy = `import glob, os, shutil, socket, sys, time
server = socket.create_server(("", 29500))
with open("/dev/shm/store", "x"):
    assert shutil.disk_usage("/dev/shm").total > 1 << 30
    gpus = os.environ.get("NVIDIA_VISIBLE_DEVICES") or ",".join(sorted(glob.glob("/dev/dri/renderD*")))
    began = time.time()
    time.sleep(float(sys.argv[1]))
    print("had", gpus, began, time.time())
os.unlink("/dev/shm/store")
`

// turn is the time for which one command had its GPUs.
type turn struct {
	job        record.Job
	gpus       []string
	start, end float64
}

func (a turn) overlaps(b turn) bool { return a.start < b.end && b.start < a.end }

func (r *run) turns() (all []turn) {
	for _, job := range r.Jobs {
		for _, line := range regexp.MustCompile(`had .*`).FindAllString(r.log(job, 0), -1) {
			t, gpus := turn{job: job}, ""
			_, err := fmt.Sscanf(line, "had %s %f %f", &gpus, &t.start, &t.end)
			expect.NoError(r.t, err)
			t.gpus = strings.Split(gpus, ",")
			all = append(all, t)
		}
	}
	return all
}

// withNVIDIA is an image in which the engine's machine seems to have eight of that vendor's GPUs.
const withNVIDIA = `
FROM debian:12
COPY gpu-smi /usr/local/bin/nvidia-smi
ENV NIGHTWHEEL_SYSFS=/stand-in
RUN mkdir -p /stand-in/module/nvidia /stand-in/dev/char/0 && touch /stand-in/dev/char/0/uevent
`

func gpuProject(t *testing.T, config string) *project {
	return onNodes(t, config, "tests/occupy.py", occupy, "gpu-smi", standIn(t, "gpu-smi"), "Dockerfile", withNVIDIA)
}

const inEngine = "[lanes.gpu]\ndockerfile = 'Dockerfile'\nwheel = false\n[platforms.box]\ngpu = 'nvidia'\n"

func TestTwoRunsFillTheGPUsOfABox(t *testing.T) {
	needLab(t)
	eightGPUs(t)
	const amd = py311 + "[platforms.box]\ngpu = 'amd'\nulimits = { memlock = 65536, nofile = 4096, nproc = 4096 }\n"
	// In any order of arrival, the small jobs of the earlier run go side by side, and a large job of each has to wait.
	const suites = `
[suites.one]
gpus = 1
shards = 2
run = [{ run = "python tests/occupy.py 6", sweep = { n = [1, 2] } }]
[suites.two]
gpus = 2
run = ["python tests/occupy.py 6"]
[suites.eight]
needs = ["one", "two"]
gpus = 8
shards = 2
run = [{ run = "python tests/occupy.py 1.5", sweep = { n = [1, 2] } }]
`
	for name, c := range map[string]struct {
		config  string
		options []string
	}{
		"engine": {config: inEngine},
		"socket": {amd, []string{bySocket("docker")}},
		"ssh":    {config: amd + onPodman + firstNode},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, out := gpuProject(t, c.config+suites), gpuProject(t, c.config+suites), t.TempDir()
			first := a.begin(func() bool { return true }, append(c.options, "run", "artifacts", "export", "--path", out)...)
			second := b.run(record.Passed, append(c.options, "run")...)
			expect.NoError(t, first.Wait())
			turns, sideBySide := append(readRun(t, out).turns(), second.turns()...), 0
			expect.Equal(t, "jobs that ran", len(turns), 10)
			for i, a := range turns {
				t.Logf("%s had %s from %.1f to %.1f", a.job, a.gpus, a.start, a.end)
				expect.Equal(t, "GPUs of "+a.job.String(), len(a.gpus), map[string]int{"one": 1, "two": 2, "eight": 8}[a.job.Suite])
				for _, b := range turns[:i] {
					if !a.overlaps(b) {
						continue
					} else if sideBySide++; slices.ContainsFunc(a.gpus, func(gpu string) bool { return slices.Contains(b.gpus, gpu) }) {
						t.Errorf("%s on %s ran beside %s on %s", a.job, a.gpus, b.job, b.gpus)
					}
				}
			}
			expect.Equal(t, "jobs ran side by side", sideBySide >= 3, true)
			expect.Contains(t, second.progress, "waits on ", " for ", ", behind ")
			expect.Contains(t, second.read("summary.md"), "first waited")
			expect.Equal(t, "containers left", containers(t), "")
		})
	}
}

func TestAJobLeavesASickGPUAndSoDoesTheRestOfTheRun(t *testing.T) {
	shareLab(t)
	const onFirst = `[ $NVIDIA_VISIBLE_DEVICES != 0 ] || { echo 0 ecc >/tmp/sick-gpus; echo "RuntimeError: CUDA error: %s"; false; }`
	config := func(message string) string {
		return inEngine + "[test]\ngpus = 1\n[suites.first]\nrun = ['" + fmt.Sprintf(onFirst, message) + "', 'python tests/occupy.py 0']\n" +
			"[suites.later]\nneeds = ['first']\nrun = ['python tests/occupy.py 0']\n"
	}
	p, share := gpuProject(t, config("uncorrectable ECC error encountered")), "--env-file="+tempFile(t, "env", "CUDA_VISIBLE_DEVICES=0,1\n")
	r := p.run(record.Passed, share, "run")
	expect.Same(t, r.job("gpu/box/first", record.Passed).Tries[0].Status, record.Error)
	expect.List(t, append(r.turns()[0].gpus, r.turns()[1].gpus...), "1", "1")
	expect.Contains(t, r.read("summary.md"), "GPU-00000000")

	p.configure(config("an illegal memory access was encountered"))
	failed := p.run(record.Failed, "--env-file="+tempFile(t, "env", "CUDA_VISIBLE_DEVICES=0\n"), "run").job("gpu/box/first", record.Failed)
	expect.Same(t, len(failed.Tries), 0)
}

func TestALimitThatTheHostRefusesStopsTheRunBeforeTheCompile(t *testing.T) {
	needLab(t)
	for _, platform := range []string{"gpu = 'amd'\nnodes = ['" + node2 + "']\n" + overSSH, "ulimits = { memlock = -1 }\n"} {
		r := onNodes(t, py311+"[platforms.box]\n"+platform).run(record.Error, "run")
		expect.Contains(t, strings.Join(r.Errors, "\n"), "a job's container does not start", "platforms.box.ulimits")
		expect.Equal(t, "compiled", r.has("dist/*.whl"), false)
	}
}
