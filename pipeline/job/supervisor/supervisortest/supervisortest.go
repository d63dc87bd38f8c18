// Package supervisortest runs the real supervisor as a local process, for tests.
package supervisortest

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// timeout is far more than any wait needs, even on a busy machine.
const timeout = 20 * time.Second

// findPython looks behind launchers such as pyenv's, which take longer than most tests.
var findPython = sync.OnceValues(exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output)

// Script is the command that runs a Python script of images/scripts.
func Script(t *testing.T, name string) []string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the containers' scripts need Linux")
	}
	python, err := findPython()
	expect.NoError(t, err)
	_, thisFile, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(thisFile), "../../../../images/scripts", name)
	_, err = os.ReadDir(filepath.Dir(path)) // tells go test's cache to watch the script and what it imports
	expect.NoError(t, err)
	return []string{string(python), path}
}

// Rank is a supervisor, and the stream to it.
type Rank struct {
	io.Reader
	io.WriteCloser
	// Dir is its working folder.
	Dir     string
	Process *os.Process

	t      *testing.T
	exited chan struct{}
}

// Start starts a supervisor, with more variables, that ends with the test.
// It runs on this machine's Python, so it must not be told to Observe: see Image.
func Start(t *testing.T, env ...string) *Rank {
	t.Helper()
	return start(t, Script(t, "supervisor.py")[0], env)
}

func start(t *testing.T, python string, env []string) *Rank {
	t.Helper()
	r := &Rank{Dir: t.TempDir(), t: t, exited: make(chan struct{})}
	cmd := exec.Command(python, Script(t, "supervisor.py")[1], r.Dir)
	// Not StdoutPipe, which Wait closes before all is read.
	reader, writer, err := os.Pipe()
	expect.NoError(t, err)
	r.Reader, cmd.Stdout, cmd.Stderr, cmd.Env = reader, writer, os.Stderr, append(os.Environ(), env...)
	r.WriteCloser, err = cmd.StdinPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	expect.NoError(t, writer.Close())
	r.Process = cmd.Process
	go func() {
		_ = cmd.Wait()
		close(r.exited)
	}()
	t.Cleanup(func() {
		defer func() { _, _ = cmd.Process.Kill(), reader.Close() }()
		_ = r.Close()
		r.AwaitExit()
	})
	return r
}

// AwaitExit waits until the supervisor is gone.
func (r *Rank) AwaitExit() {
	r.t.Helper()
	select {
	case <-r.exited:
	case <-time.After(timeout):
		r.t.Fatal("the supervisor did not exit")
	}
}

// AwaitFile waits until a file of the working folder has text, and returns it trimmed.
func (r *Rank) AwaitFile(name string) string {
	r.t.Helper()
	for start := time.Now(); time.Since(start) < timeout; time.Sleep(10 * time.Millisecond) {
		if text, _ := os.ReadFile(filepath.Join(r.Dir, name)); len(text) > 0 {
			return strings.TrimSpace(string(text))
		}
	}
	r.t.Fatalf("no command wrote %s", name)
	return ""
}

// Runs tells whether the process lives whose number is in a file of the working folder.
func (r *Rank) Runs(pidFile string) bool {
	r.t.Helper()
	stat, err := os.ReadFile("/proc/" + r.AwaitFile(pidFile) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
