package apptainer

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

func TestAHostKeepsABoundedNumberOfImages(t *testing.T) {
	cache := t.TempDir()
	store := cache + "/nightwheel/"
	for name, days := range map[string]int{"unit/a": 4, "unit/b": 3, "unit/c": 2, "unit/d": 1, "ring/e": 5, "gone/f": 20} {
		path, then := store+name+".sif", time.Now().AddDate(0, 0, -days)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, nil, 0o600))
		expect.NoError(t, os.Chtimes(path, then, then))
	}
	inUse, err := os.Open(store + "unit/a.sif")
	expect.NoError(t, err)
	defer inUse.Close()
	expect.NoError(t, syscall.Flock(int(inUse.Fd()), syscall.LOCK_SH))
	find := func(hash string) string {
		args := imageScript.OnHost("unit", hash)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "APPTAINER_CACHEDIR="+cache)
		out, err := cmd.Output()
		expect.NoError(t, err)
		return strings.TrimSpace(string(out))
	}

	expect.Equal(t, "an image that is not there", find("z"), "")
	expect.Equal(t, "one that another suite has", find("e"), store+"unit/e.sif")
	kept, _ := filepath.Glob(store + "*/*.sif")
	expect.List(t, kept, store+"ring/e.sif", store+"unit/a.sif", store+"unit/d.sif", store+"unit/e.sif")
}
