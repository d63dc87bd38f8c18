package remote

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

// greetingHost serves SSH in this process, for an account that greets at login and in its .bashrc.
func greetingHost(t *testing.T) *Host {
	home := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(home, ".bashrc"), []byte("printf Welcome"), 0o644))
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	expect.NoError(t, err)
	server := &ssh.ServerConfig{NoClientAuth: true}
	server.AddHostKey(key)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, sessions, requests, err := ssh.NewServerConn(conn, server)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for session := range sessions {
			go serve(t.Context(), session, home)
		}
	}()
	dialer := Dialer{settings: config.SSH{User: "ci"}, key: key, verify: ssh.FixedHostKey(key.PublicKey()), timeout: time.Minute}
	h, err := dialer.Dial(t.Context(), "127.0.0.1", listener.Addr().(*net.TCPAddr).Port)
	expect.NoError(t, err)
	t.Cleanup(h.Close)
	return h
}

func serve(ctx context.Context, session ssh.NewChannel, home string) {
	channel, requests, err := session.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	request := <-requests
	var order struct{ Command string }
	_ = request.Reply(ssh.Unmarshal(request.Payload, &order) == nil, nil)
	_, _ = io.WriteString(channel, "Last login: today\n")
	cmd := exec.CommandContext(ctx, "bash", "-c", order.Command)
	// SSH_CLIENT makes bash read .bashrc.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SSH_CLIENT=test"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = channel, channel, channel.Stderr()
	_ = cmd.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(cmd.ProcessState.ExitCode())}))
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
