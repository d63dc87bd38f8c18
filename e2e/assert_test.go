package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

func eventually(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("after %s, still waiting until %s", limit, what)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(text)
}

func tempFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// output runs a program that must succeed.
func output(t *testing.T, args ...string) string {
	t.Helper()
	r := finish(t, command(args...))
	if r.code != 0 {
		t.Fatalf("%q: exit code %d\n%s", args, r.code, r)
	}
	return strings.TrimSpace(r.stdout)
}

func command(args ...string) *exec.Cmd { return exec.Command(args[0], args[1:]...) }
