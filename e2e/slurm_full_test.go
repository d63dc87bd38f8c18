//go:build full

package e2e

import (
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
