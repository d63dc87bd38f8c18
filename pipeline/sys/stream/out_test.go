package stream_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/stream"
)

// runSelf starts the test's own program, as the module does its own.
func runSelf(args []string, address string) error {
	self := exec.Command(os.Args[0], args...)
	self.Env = []string{stream.Variable + "=" + address}
	return self.Run()
}

func receive(t *testing.T, from string) (string, error) {
	if _, err := container.NewCallback(); err != nil {
		t.Skip(err)
	}
	to := filepath.Join(t.TempDir(), "new")
	return to, stream.Out(from, to, runSelf)
}

func oddFolder(t *testing.T) string {
	from := t.TempDir()
	expect.NoError(t, os.MkdirAll(from+"/empty/folder", 0o755))
	for _, name := range []string{"-n", "caf\xe9", "é\n *", strings.Repeat("long", 60)} {
		expect.NoError(t, os.WriteFile(from+"/"+name, []byte(name), 0o755))
	}
	expect.NoError(t, os.Symlink("../nowhere", from+"/link"))
	expect.NoError(t, syscall.Mkfifo(from+"/pipe", 0o644))
	return from
}

func expectCopy(t *testing.T, from, to string) {
	differences, _ := exec.Command("diff", "--recursive", "--no-dereference", from, to).CombinedOutput()
	expect.Equal(t, "what differs", string(differences), "Only in "+from+": pipe\n")
	info, err := os.Stat(to + "/-n")
	expect.NoError(t, err)
	expect.Equal(t, "the mode", info.Mode(), 0o755)
}

func TestAFolderArrivesWithItsLinksModesAndOddNames(t *testing.T) {
	from := oddFolder(t)
	to, err := receive(t, from)
	expect.NoError(t, err)
	expectCopy(t, from, to)
}

func TestASenderThatFailsIsAnError(t *testing.T) {
	_, err := receive(t, t.TempDir()+"/missing")
	expect.Error(t, err, "exit status 1")
}

func TestAFolderReplacesWhatIsThereAndFollowsNoLink(t *testing.T) {
	from, elsewhere := oddFolder(t), filepath.Join(t.TempDir(), "elsewhere")
	to, err := receive(t, from)
	expect.NoError(t, err)
	expect.NoError(t, os.Remove(to+"/-n"))
	expect.NoError(t, os.Symlink(elsewhere, to+"/-n"))
	expect.NoError(t, stream.Out(from, to, runSelf))
	expectCopy(t, from, to)
	_, err = os.Stat(elsewhere)
	expect.Error(t, err, "no such file")
}
