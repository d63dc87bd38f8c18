package remote

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/runner/remote/remotetest"
	"nightwheel/pipeline/sys/expect"
)

// greetingHost serves SSH in this process, for an account that greets at login and in its .bashrc.
func greetingHost(t *testing.T) *Host {
	home := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(home, ".bashrc"), []byte("printf Welcome"), 0o644))
	port, key := remotetest.Serve(t, home)
	dialer, err := NewDialer(config.SSH{User: "ci"}, key, "", time.Minute)
	expect.NoError(t, err)
	h, err := dialer.Dial(t.Context(), "127.0.0.1", port)
	expect.NoError(t, err)
	t.Cleanup(h.Close)
	return h
}

func TestOutputIsOnlyTheProgramsOwn(t *testing.T) {
	login := greetingHost(t)
	for _, h := range []*Host{login, login.Via("node", "sh", "-c", `echo Prolog; exec "$@"`, "launcher")} {
		out, err := h.Feed(t.Context(), strings.NewReader("fed "), "bash", "-c", `cat; echo "$0"`, `it's $HOME`)
		expect.NoError(t, err)
		expect.Equal(t, h.Name, out, `fed it's $HOME`)

		out, err = h.Output(t.Context(), "sh", "-c", "echo half; echo broken >&2; exit 3")
		expect.Equal(t, h.Name, out, "half")
		expect.Equal[error](t, h.Name, err, ExitError{3, "broken"})
	}
}

func TestHungProgramNamesItsHost(t *testing.T) {
	h := greetingHost(t).Via("node")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := h.Output(ctx, "sleep", "2")
	expect.Error(t, err, "node did not answer in time")

	ctx, cancel = context.WithCancel(t.Context())
	cancel()
	_, err = h.Output(ctx, "sleep", "2")
	expect.Same(t, err, context.Canceled)
}
