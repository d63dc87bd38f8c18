package git

import (
	"crypto/rand"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/stall/stalltest"
)

// wantNoProcess wants none to be left that has the text among its arguments.
func wantNoProcess(t *testing.T, text string) {
	t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*/cmdline")
	expect.NoError(t, err)
	for _, file := range files {
		arguments, _ := os.ReadFile(file)
		expect.Lacks(t, string(arguments), text)
	}
}

func TestAMuteServerIsGivenUpOnWithNoHelperLeft(t *testing.T) {
	t.Parallel()
	subtests := map[string]func(*testing.T){}
	for _, scheme := range []string{"http", "https", "ssh", "git"} {
		subtests[scheme] = func(t *testing.T) {
			if _, err := exec.LookPath("ssh"); err != nil && scheme == "ssh" {
				t.Skip("this test needs ssh on PATH")
			}
			path := "/" + rand.Text()
			address := scheme + "://" + stalltest.Mute(t) + path
			_, err := Repo{Dir: t.TempDir(), Remote: address}.Run(stalltest.Context(t), "ls-remote", address)
			stalltest.Want(t, err, address)
			wantNoProcess(t, path)
		}
	}
	stalltest.AtOnce(t, subtests)
}

func TestKeepAlivePacketsAreNotSilence(t *testing.T) {
	t.Parallel()
	origin := Repo{Dir: t.TempDir(), Env: Config(map[string]string{"user.name": "test", "user.email": "test@example.com"})}
	for _, args := range [][]string{{"init"}, {"commit", "--allow-empty", "--message=first"}} {
		_, err := origin.Run(t.Context(), args...)
		expect.NoError(t, err)
	}
	hooks := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(hooks, "pre-receive"), []byte("#!/bin/sh\nsleep 5\n"), 0o755))
	slow := Config(map[string]string{
		"uploadpack.keepAlive": "1", "uploadpack.packObjectsHook": "sleep 5;",
		"receive.keepAlive": "1", "core.hooksPath": hooks,
	})
	program, err := exec.LookPath("git")
	expect.NoError(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Env: append(slow, "GIT_PROJECT_ROOT="+origin.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { backend.ServeHTTP(unbuffered{w}, r) }))
	defer server.Close()

	address := server.URL + "/.git"
	succeeds := func(args ...string) func(*testing.T) {
		return func(t *testing.T) {
			_, err := Repo{Dir: origin.Dir, Remote: address}.Run(stalltest.Context(t), args...)
			expect.NoError(t, err)
		}
	}
	stalltest.AtOnce(t, map[string]func(*testing.T){
		"while the server packs": succeeds("clone", "--quiet", address, t.TempDir()),
		"while its hook runs":    succeeds("push", "--quiet", address, "HEAD:refs/heads/new"),
	})
}

type unbuffered struct{ http.ResponseWriter }

func (u unbuffered) Write(p []byte) (int, error) {
	defer u.ResponseWriter.(http.Flusher).Flush()
	return u.ResponseWriter.Write(p)
}

func TestLocalWorkIsNotSilence(t *testing.T) {
	t.Parallel()
	// The loop reads and writes nothing, as git does while it looks for deltas.
	const compute = `alias.compute=!while :; do :; done & sleep 4; kill $!`
	_, err := Repo{Dir: t.TempDir(), Remote: "server"}.Run(stalltest.Context(t), "-c", compute, "compute")
	expect.NoError(t, err)
}
