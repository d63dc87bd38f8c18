package job

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// Rank 1 waits in a native call that holds the GIL, where no handler written in Python would run.
const deadlock = `import ctypes, os, threading
def all_reduce(): threading.Event().wait()
def barrier(): ctypes.PyDLL(None).sleep(600)
threading.Thread(target=all_reduce, daemon=True).start()
(all_reduce, barrier)[int(os.environ["NODE_RANK"])]()
`

func TestAHangShowsWhereEachRankWaitedWithoutPySpy(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 0, "python ring.py $TOKEN | cat")
	for range 2 {
		tr.ranks = append(tr.ranks, supervisortest.NewImage(t).Start())
	}
	tr.Files = map[string]string{"ring.py": writeFile(t, t.TempDir(), "ring.py", deadlock)}
	tr.CountsTests, tr.Suite.Timeout = true, 5*time.Second
	tr.run()
	tr.ends(record.Timeout, "timed out", record.Timeout)
	exits := tr.result.Commands[0].Ranks
	expect.Contains(t, exits[0].Stacks[0].Where, "wait (threading.py:", ", from all_reduce (ring.py:2)")
	expect.Equal(t, "rank 1", exits[1].Stacks[0].Where, "barrier (ring.py:3)")
	expect.Contains(t, tr.read(exits[1].StacksLog), "python ring.py ***", "barrier (ring.py:3)", "all_reduce (ring.py:2)")
}

func TestAHangOutsidePythonShowsItsNativeStack(t *testing.T) {
	t.Parallel()
	if exec.Command("gdb", "-batch", "-ex", "run", "/bin/true").Run() != nil {
		t.Skip("needs gdb")
	}
	tr := newTrial(t, 1, "sleep 600; true")
	tr.Suite.Timeout = 300 * time.Millisecond
	tr.run()
	stacks := tr.result.Commands[0].Ranks[0].Stacks
	expect.Equal(t, "stacks", len(stacks), 1)
	expect.Contains(t, stacks[0].Processes[0], "sleep 600")
	expect.Contains(t, stacks[0].Where, "nanosleep")
}

func TestAVisitGivesATerminalEvenAfterAFailedSetUp(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 2)
	tr.Before = []plan.Step{{Name: "prepare", Run: "echo made >note; sleep 0.3; echo no space; exit 2"}}
	near, far := net.Pipe()
	tr.Visit = &Visit{
		Rank: 1, As: plan.Step{Run: "pytest", Sweep: map[string]string{"tokens": "64"}}, Args: append(supervisortest.Script(t, "terminal.py"), "bash", "--norc", "-i"),
		Console: func(context.Context) (io.ReadWriter, func(), error) { return far, func() { _ = far.Close() }, nil },
	}
	wait := tr.begin(t.Context())
	go func() {
		keys := `echo "[$(cat note) $NODE_RANK $tokens $(stty size)]"; exit` + "\r"
		_, _ = io.Copy(near, strings.NewReader("size 33 111\nkeys "+hex.EncodeToString([]byte(keys))+"\n"))
	}()
	var screen bytes.Buffer
	_, err := screen.ReadFrom(near)
	expect.NoError(t, err)
	wait()
	expect.Contains(t, screen.String(), "rank 1 on node1", "The set-up did not pass", "[made 1 64 33 111]")
	expect.Equal(t, "status", tr.result.Status, record.Passed)
}
