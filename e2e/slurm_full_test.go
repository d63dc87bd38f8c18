//go:build full

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestSlurmSaysWhyItEndedAJob(t *testing.T) {
	needLab(t)
	for _, c := range []struct {
		name, command, undo string
		status              record.Status
		reason              string
	}{
		{"dead node", "scontrol update nodename=node2 state=down reason=test", "scontrol update nodename=node2 state=resume || true", record.Error, "a node of Slurm job"},
		{"time limit", "scontrol update jobid=$(squeue -h -o %i) timelimit=1", "true", record.Timeout, "time limit"},
		{"preemption", "sbatch --output=/dev/null --partition=urgent --nodes=2 --exclusive --wrap true", "true", record.Error, "preempted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, _, asleep := sleeper(t, onSlurm(""))
			p.secret("REGISTRY_TOKEN", password)
			out := t.TempDir()
			call := p.begin(asleep, "run", "artifacts", "export", "--path", out)
			on(t, "node1", c.command)
			expect.NoError(t, call.Wait())
			on(t, "node1", c.undo)
			readRun(t, out).job("py311/pair/sleep", c.status, c.reason)
			awaitQuietCluster(t)
		})
	}
}

func TestSlurmCancelledRunLeavesTheQueueEmpty(t *testing.T) {
	needLab(t)
	p, dir, asleep := sleeper(t, onSlurm(""))
	p.secret("REGISTRY_TOKEN", password)
	expect.NoError(t, p.begin(asleep, "nightly").Process.Signal(syscall.SIGINT))
	awaitQuietCluster(t)
	expect.Equal(t, "rank 1 was stopped gently", appears(dir+"/interrupted1")(), true)
}

func TestUnderSlurmAJobThatMeasuresHasItsNodeAndShardsWithoutGPUsDoNotCollide(t *testing.T) {
	needLab(t)
	shared := sharedDir(t)
	p := onNodes(t, py311+"[platforms.cluster]\ngpu = 'amd'\nmounts = ['"+shared+":/shared', "+gpuTools(t)+"]\n"+onSlurm("")+`
[suites.speed]
gpus = 1
metrics = ["speed.json"]
run = ["""ls /dev/dri; touch /shared/running; until [ -e /shared/go ]; do sleep 0.2; done
echo '[{"name": "copy", "value": 1, "better": "lower"}]' >speed.json"""]

[suites.plain]
needs = ["speed"]
gpus = 0
shards = 2
run = ["""readlink /proc/self/ns/net /proc/self/ns/ipc # NIGHTWHEEL_SHARD"""]
`)
	p.secret("REGISTRY_TOKEN", password)
	out := t.TempDir()
	call := p.begin(appears(shared+"/running"), "run", "artifacts", "export", "--path", out)
	sharing := on(t, "node1", "squeue --noheader --format=%h; touch "+shared+"/go")
	expect.NoError(t, call.Wait())
	expect.Equal(t, "whether the job's node may be shared", sharing, "NO")

	r := readRun(t, out)
	expect.Equal(t, "its GPUs", strings.Count(r.log(r.job("py311/cluster/speed", record.Passed), 0), "renderD"), 1)
	ofHosts := on(t, "node1", "readlink /proc/self/ns/net /proc/self/ns/ipc") + " " +
		on(t, "node2", "readlink /proc/self/ns/net /proc/self/ns/ipc")
	for _, shard := range []string{"1", "2"} {
		expect.Lacks(t, r.log(r.job("py311/cluster/plain@"+shard, record.Passed), 0), strings.Fields(ofHosts)...)
	}
	awaitQuietCluster(t)
}
