// Package remotetest serves SSH on loopback, and runs each command on this machine.
package remotetest

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/crypto/ssh"

	"nightwheel/pipeline/sys/expect"
)

// Serve takes one connection, for an account with that home folder. It greets at login, and has its home first on PATH.
// The private key is the host's own, and also does for logging in.
func Serve(t *testing.T, home string) (port int, privateKey string) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	signer, err := ssh.NewSignerFromKey(key)
	expect.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	expect.NoError(t, err)
	server := &ssh.ServerConfig{NoClientAuth: true}
	server.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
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
	return listener.Addr().(*net.TCPAddr).Port, string(pem.EncodeToMemory(block))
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
	cmd.Env = []string{"PATH=" + home + ":" + os.Getenv("PATH"), "HOME=" + home, "SSH_CLIENT=test"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = channel, channel, channel.Stderr()
	_ = cmd.Run()
	_, _ = channel.SendRequest("exit-status", false,
		ssh.Marshal(struct{ Code uint32 }{uint32(cmd.ProcessState.ExitCode())}))
}
