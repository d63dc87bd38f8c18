package e2e

import (
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// onSlurm is the lab's cluster; more goes into the slurm table.
func onSlurm(more string) string {
	return onPodman + `slurm = { login = "` + node1 + `", partition = "gpu"` + more + ` }
registry = { image = "` + hub + `:5001/slurm", user = "lab", token = "REGISTRY_TOKEN" }
`
}

func queue(t *testing.T) string { return on(t, "node1", "squeue --noheader --format='%T %j'") }

func awaitQuietCluster(t *testing.T) {
	t.Helper()
	eventually(t, time.Minute, "the queue is empty and the containers are gone", func() bool { return queue(t)+containers(t) == "" })
}

func TestSlurmRunsJobsOnTheAllottedDevices(t *testing.T) {
	needLab(t)
	p := onNodes(t, py311+`
[platforms.cluster]
gpu = "amd"
mounts = [`+gpuTools(t)+`]
`+onSlurm("")+`
[test]
grace = "1s"
required = false

[suites.ring]
required = true
nodes = 2
gpus = 1
run = ["python tests/ring.py", "ls /dev/kfd /dev/dri/*"]

[suites.failing]
needs = ["ring"]  # else it may get into the queue first, and hold the ring back until the other job is gone
nodes = 2
gpus = 2
run = ['ls /dev/dri; [ $NODE_RANK = 0 ] || { sleep 1; exit 7; }; sleep 600']

[suites.too-many-gpus]
gpus = 3
[suites.too-many-nodes]
nodes = 3
`)
	p.secret("REGISTRY_TOKEN", password)
	// Another job has the first GPU of node1.
	other := on(t, "node1", "sbatch --parsable --output=/dev/null --nodelist=node1 --gres=gpu:1 --wrap 'sleep 600'")
	defer on(t, "node1", "scancel "+other)
	eventually(t, time.Minute, "the other job runs", func() bool { return queue(t) == "RUNNING wrap" })

	out := t.TempDir()
	queued := func() bool { return strings.Contains(queue(t), "PENDING nightwheel/py311/cluster/failing") }
	call := p.begin(queued, "run", "artifacts", "export", "--path", out)
	call.awaitWords(t, "PENDING: Resources")
	on(t, "node1", "scancel "+other)
	expect.NoError(t, call.Wait())

	r := readRun(t, out)
	ring := r.job("py311/cluster/ring", record.Passed)
	expect.Contains(t, r.log(ring, 0), "heard from "+node2, "/dev/kfd", "renderD129")
	expect.Lacks(t, r.log(ring, 0), "renderD128")
	expect.Contains(t, r.log(ring, 1), "renderD128")
	expect.Lacks(t, r.log(ring, 1), "renderD129")

	expect.Contains(t, call.said.String(), "wait in Slurm's queue")
	expect.Contains(t, r.log(r.job("py311/cluster/failing", record.Failed, "rank 1 on node2", "exit code 7"), 0), "renderD128\nrenderD129")
	r.job("py311/cluster/too-many-gpus", record.Error, "Requested node configuration is not available")
	r.job("py311/cluster/too-many-nodes", record.Error, "the cluster refuses the request")
	awaitQuietCluster(t)
}

func TestSlurmQueueWaitIsBoundedAndDoctorCoversIt(t *testing.T) {
	needLab(t)
	p := onNodes(t, py311+"[platforms.cluster]\n"+onSlurm(`, queue-timeout = "2s", options = ["--begin=now+1hour"]`))
	p.secret("REGISTRY_TOKEN", password)
	p.run(record.Failed, "run").job("py311/cluster/imports", record.Timeout, "BeginTime", "queue-timeout")
	awaitQuietCluster(t)

	p.configure(py311 + "[platforms.cluster]\n" + onSlurm(`, constraint = "mi355x"`))
	expect.Contains(t, p.fails("doctor"), "takes no job", "Invalid feature")
}
