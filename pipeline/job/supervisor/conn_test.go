package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/sys/expect"
)

var settings = Settings{Ifname: "lo", Silence: 20 * time.Second, Grace: 500 * time.Millisecond}

func connect(t *testing.T, stream io.ReadWriteCloser, s Settings) *Conn {
	t.Helper()
	c, err := Connect(stream, s)
	expect.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func start(t *testing.T) (*Conn, *supervisortest.Rank) {
	t.Helper()
	rank := supervisortest.Start(t)
	return connect(t, rank, settings), rank
}

type result struct {
	Exit
	output string
	err    error
}

// begin starts a script, and gives its result when it ends.
func begin(ctx context.Context, c *Conn, script string, timeout time.Duration) <-chan result {
	ended := make(chan result, 1)
	go func() {
		var output bytes.Buffer
		exit, err := c.Run(ctx, Command{Args: []string{"bash", "-c", script}, Timeout: timeout}, &output)
		ended <- result{exit, output.String(), err}
	}()
	return ended
}

func run(t *testing.T, c *Conn, script string) result {
	return <-begin(t.Context(), c, script, time.Minute)
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestGreetingTellsAddressAndEnvironmentAndSetsLimits(t *testing.T) {
	t.Parallel()
	s := settings
	s.Ulimits = map[string]int64{"nofile": 200, "locks": 50, "core": 0}
	c := connect(t, supervisortest.Start(t, "FROM_IMAGE=yes", "PYTHONUNBUFFERED=1"), s)
	expect.Equal(t, "greeting", []string{c.Address, c.Ifname, c.Env["FROM_IMAGE"]}, []string{"127.0.0.1", "lo", "yes"})
	expect.Equal(t, "limits", run(t, c, "ulimit -n; ulimit -x; ulimit -c"), result{output: "200\n50\n0\n"})
	expect.Equal(t, "a name that pkill python spares", run(t, c, "cat /proc/$PPID/comm").output, "supervisor\n")
}

func TestUnknownInterfaceIsRefusedWithTheKnownOnes(t *testing.T) {
	t.Parallel()
	s := settings
	s.Ifname = "nothing0"
	_, err := Connect(supervisortest.Start(t), s)
	fails(t, err, "no IPv4 address on nothing0; set ifname to one of lo")
}

func TestSupervisorCallsBackWithItsTicket(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	script := supervisortest.Script(t, "supervisor.py")
	cmd := exec.CommandContext(t.Context(), script[0], script[1], t.TempDir(), "127.0.0.1", fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	cmd.Env = append(os.Environ(), "NIGHTWHEEL_TICKET=1234")
	expect.NoError(t, cmd.Start())
	expect.NoError(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(settings.Silence)))
	stream, err := listener.Accept()
	expect.NoError(t, err)
	ticket, err := io.ReadAll(io.LimitReader(stream, 4))
	expect.NoError(t, err)
	expect.Equal(t, "ticket", string(ticket), "1234")

	c := connect(t, stream, settings)
	expect.Equal(t, "result", run(t, c, "echo ${NIGHTWHEEL_TICKET-unset}"), result{output: "unset\n"})
	c.Close()
	expect.NoError(t, cmd.Wait())
}

func TestLoginScriptsGreetingIsSkipped(t *testing.T) {
	t.Parallel()
	rank := supervisortest.Start(t)
	rank.Reader = io.MultiReader(strings.NewReader("Welcome\n{}\nnull\nno newline"), rank.Reader)
	expect.Equal(t, "result", run(t, connect(t, rank, settings), "echo hello"), result{output: "hello\n"})
}

func TestForeignTextInTheStreamIsAnErrorAndNoHang(t *testing.T) {
	t.Parallel()
	c, _ := start(t)
	fails(t, run(t, c, "printf noise > /proc/$PPID/fd/1").err, "something else writes")
}

// A command that exits 0 when it is told to stop must not count as passed.
const obedient = `trap 'echo INT > got; echo bye; exit 0' INT; echo $$ > pid; while :; do sleep 0.05; done`

func TestHangingUpStopsTheCommandGently(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	ended := begin(t.Context(), c, obedient, time.Minute)
	rank.AwaitFile("pid")
	c.Close()
	fails(t, (<-ended).err, "closed")
	rank.AwaitExit()
	expect.Equal(t, "signal", rank.AwaitFile("got"), "INT")
	expect.Equal(t, "still runs", rank.Runs("pid"), false)
}

func TestTerminatedSupervisorIsAnErrorThatKeepsTheLog(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	ended := begin(t.Context(), c, obedient, time.Minute)
	rank.AwaitFile("pid")
	expect.NoError(t, rank.Process.Signal(syscall.SIGTERM))
	got := <-ended
	fails(t, got.err, "the container got SIGTERM")
	expect.Equal(t, "output", got.output, "bye\n")
}

// order writes to a supervisor as a caller that neither pings nor reads.
func order(rank *supervisortest.Rank, silence float64, script string) {
	caller := Conn{stream: rank}
	caller.send(message{Op: "hello", Ifname: "lo", Silence: silence, Grace: new(0.5)})
	caller.send(message{Op: "run", Args: []string{"bash", "-c", script}, Timeout: 60})
}

func TestSilentCallerThatReadsNothingIsGivenUp(t *testing.T) {
	t.Parallel()
	rank := supervisortest.Start(t)
	order(rank, 1, "echo $$ > pid; exec yes")
	rank.AwaitExit()
	expect.Equal(t, "still runs", rank.Runs("pid"), false)
}

func TestCallerThatVanishesAsACommandStartsLeavesNothing(t *testing.T) {
	t.Parallel()
	for range 5 {
		rank := supervisortest.Start(t)
		order(rank, 60, "exec sleep 10")
		expect.NoError(t, rank.Close())
		rank.AwaitExit()
		folders, _ := filepath.Glob("/proc/[0-9]*/cwd")
		for _, link := range folders {
			if folder, _ := os.Readlink(link); folder == rank.Dir {
				t.Fatalf("%s is left behind", filepath.Dir(link))
			}
		}
	}
}

func TestFrozenSupervisorEndsABlockedPut(t *testing.T) {
	t.Parallel()
	rank, s := supervisortest.Start(t), settings
	s.Silence = 1500 * time.Millisecond
	c := connect(t, rank, s)
	local := filepath.Join(t.TempDir(), "wheel")
	expect.NoError(t, os.WriteFile(local, make([]byte, 1<<20), 0o644))
	expect.NoError(t, rank.Process.Signal(syscall.SIGSTOP))
	fails(t, c.Put(local, "wheel"), "lost the connection: no word for 1.5s")
	expect.NoError(t, rank.Process.Signal(syscall.SIGCONT))
}

// recording is a supervisor that says what it was given and hears nothing.
type recording struct{ io.Reader }

func (recording) Write(b []byte) (int, error) { return len(b), nil }
func (recording) Close() error                { return nil }

func FuzzOnlyAWholeFrameEndsACommand(f *testing.F) {
	const done = `{"op":"done"}` + "\n"
	for _, seed := range []string{"", done, done[:len(done)-1], "noise\n" + done, `{"op":"ping"}` + "\n" + done, `{"op":"error"}` + "\n" + done} {
		f.Add([]byte("a\n\x00\xff"+done), seed)
	}
	f.Fuzz(func(t *testing.T, printed []byte, rest string) {
		frame, err := json.Marshal(message{Op: "output", Data: printed})
		expect.NoError(t, err)
		got := run(t, connect(t, recording{strings.NewReader(done + string(frame) + "\n" + rest)}, settings), "")
		if !strings.HasPrefix(got.output, string(printed)) {
			t.Errorf("%q arrived as %q", printed, got.output)
		}
		ended := false
		for line := range strings.Lines(rest) {
			var m message
			if !strings.HasSuffix(line, "\n") || json.Unmarshal([]byte(line), &m) != nil || m.Op == "" || m.Op == "error" {
				break
			}
			ended = ended || m.Op == "done"
		}
		expect.Equal(t, "ended without an error", got.err == nil, ended)
	})
}
