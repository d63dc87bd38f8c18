package job

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestRankOneFailsWhileRankZeroHangs(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 2, `
		if [ $NODE_RANK = 0 ]; then echo waiting; touch "$MEET/ready"; exec sleep 60; fi
		until [ -e "$MEET/ready" ]; do sleep 0.01; done; echo broken; exit 7`, "true")
	tr.Env = map[string]string{"MEET": t.TempDir()}
	tr.run()
	tr.ends(record.Failed, "a: rank 1 on node1: exit code 7", record.Failed, record.Passed)
	expect.Equal(t, "ranks", tr.result.Commands[0].Ranks, []record.Exit{
		{Rank: 0, Code: 130, Stopped: true, Log: "logs/py/box/unit/01-a.rank0.log", Tail: "waiting"},
		{Rank: 1, Code: 7, Log: "logs/py/box/unit/01-a.rank1.log", Tail: "broken"},
	})
}

func TestRankOneFailsAfterRankZeroPassed(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 2, "[ $NODE_RANK = 0 ] || { sleep 0.2; exit 1; }")
	tr.run()
	tr.ends(record.Failed, "a: rank 1 on node1: exit code 1", record.Failed)
}

func TestLostRankIsAnErrorInBoundedTime(t *testing.T) {
	t.Parallel()
	for signal, reason := range map[syscall.Signal]string{syscall.SIGKILL: "the container ended", syscall.SIGSTOP: "no word for 2s"} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			// It ends with its supervisor, as it would with its container.
			tr := newTrial(t, 2, "echo yes > started; while kill -0 $PPID; do sleep 0.05; done", "true")
			tr.Platform.LinkTimeout = 2 * time.Second
			wait := tr.begin(t.Context())
			tr.ranks[1].AwaitFile("started")
			expect.NoError(t, tr.ranks[1].Process.Signal(signal))
			wait()
			_ = tr.ranks[1].Process.Signal(syscall.SIGCONT)

			tr.ends(record.Error, "a: rank 1 on node1: lost the connection: "+reason, record.Error, record.Skipped)
			exits := tr.result.Commands[0].Ranks
			expect.Equal(t, "rank 0 was stopped", exits[0].Stopped, true)
			expect.Equal(t, "rank 1's code", exits[1].Code, -1)
			expect.Contains(t, exits[1].Tail, "the rank was lost")
		})
	}
}

func TestRankLostAfterAFailureTellsBoth(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 2, `
		if [ $NODE_RANK = 1 ]; then trap 'kill -KILL $PPID' INT; touch "$MEET/ready"; while :; do sleep 0.05; done; fi
		until [ -e "$MEET/ready" ]; do sleep 0.01; done; exit 7`)
	tr.Env = map[string]string{"MEET": t.TempDir()}
	tr.run()
	tr.ends(record.Error, "rank 1 on node1: lost the connection: the container ended; before that, rank 0 on node0: exit code 7", record.Error)
}

func TestRanksGetTheirVariablesAndAFreePort(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 2,
		`echo $NODE_RANK/$NNODES $NODE_ADDR $MASTER_ADDR $NODE_IFNAME $NCCL_SOCKET_IFNAME $GLOO_SOCKET_IFNAME $NIGHTWHEEL_{SUITE,PLATFORM,LANE,GPUS}`,
		"echo $MASTER_PORT", "echo $MASTER_PORT", "echo $MASTER_PORT")
	tr.Facts = map[string]string{"NIGHTWHEEL_LANE": "py"}
	tr.run()
	expect.Equal(t, "rank 0", tr.log(0, 0), "0/2 127.0.0.1 127.0.0.1 lo lo lo unit box py 0\n")
	expect.Equal(t, "rank 1", tr.log(0, 1), "1/2 127.0.0.1 127.0.0.1 lo lo lo unit box py 0\n")
	ports := map[string]bool{}
	for command := 1; command <= 3; command++ {
		expect.Equal(t, "rank 1's port", tr.log(command, 1), tr.log(command, 0))
		ports[tr.log(command, 0)] = true
	}
	if len(ports) == 1 || ports["0\n"] {
		t.Errorf("the ports %v are not fresh", ports)
	}
}

func TestValuesAreExpandedOnceAndNeverByTheShell(t *testing.T) {
	t.Parallel()
	const odd = `a  "b" 'c' $(touch x) $HOME \n é*`
	tr := newTrial(t, 1, `printf '%s\n' "$FROM_IMAGE" "$PEER" "$ODD" "$OUT" "$tokens" "$NCCL_SOCKET_IFNAME"`)
	tr.Env = map[string]string{"FROM_IMAGE": "/job:$FROM_IMAGE", "PEER": "${MASTER_ADDR}:$NODE_RANK", "ODD": odd, "OUT": "job", "NCCL_SOCKET_IFNAME": "ib0"}
	tr.Steps[0].Env = map[string]string{"FROM_IMAGE": "/step:$FROM_IMAGE", "OUT": "out-$tokens", "tokens": "loses"}
	tr.Steps[0].Sweep = map[string]string{"tokens": "64 $NNODES"}
	tr.run()
	expect.Equal(t, "values", strings.Split(tr.log(0, 0), "\n"), []string{"/step:/job:/image", "127.0.0.1:0", odd, "out-64 $NNODES", "64 $NNODES", "ib0", ""})
}
