package supervisortest

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed image.py
var imageScript string

// Image stands for a lane's image: a Python of its own that has pip and pytest, and the lane's venv on it.
// A test may write into both.
type Image struct {
	// System and Venv are their prefixes.
	System, Venv string
	t            *testing.T
}

// NewImage makes one from this machine's Python, and skips the test if that lacks pytest or its plugins.
func NewImage(t *testing.T) Image {
	t.Helper()
	python := Script(t, "supervisor.py")[0]
	dir := t.TempDir()
	image := Image{System: filepath.Join(dir, "usr"), Venv: filepath.Join(dir, "venv"), t: t}
	cmd := exec.Command(python, "-c", imageScript, image.System, image.Venv)
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() == 77 {
		t.Skipf("%s: %s", python, out)
	} else if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return image
}

// Start starts a supervisor in the image.
func (i Image) Start() *Rank {
	i.t.Helper()
	return start(i.t, i.Venv+"/bin/python", []string{
		"PATH=" + i.Venv + "/bin:" + i.System + "/bin:" + os.Getenv("PATH"),
		"SYSTEM=" + i.System, "HOME=" + i.t.TempDir(), "PYTHONPATH=",
		"PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_ROOT_USER_ACTION=ignore",
	})
}
