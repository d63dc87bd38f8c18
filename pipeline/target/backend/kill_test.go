package backend

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site/sitetest"
)

// doomed is a store whose process gets SIGKILL half way through writing a file.
type doomed struct {
	store.Store
	suffix string
}

func (d doomed) Put(ctx context.Context, path string, content io.Reader, size int64) error {
	if strings.HasSuffix(path, d.suffix) {
		content = io.MultiReader(io.LimitReader(content, size/2), d)
	}
	return d.Store.Put(ctx, path, content, size)
}

func (doomed) Read([]byte) (int, error) {
	err := syscall.Kill(os.Getpid(), syscall.SIGKILL)
	time.Sleep(time.Minute)
	return 0, err
}

func TestARealSIGKILLLeavesAFolderWhole(t *testing.T) {
	if dir := os.Getenv("DOOMED_SITE"); dir != "" {
		night(t, store.Direct(doomed{store.Folder(dir), os.Getenv("DOOMED_FILE")}), "2026-12-25")
		return
	}
	for _, suffix := range []string{".whl", "latest/index.html"} {
		dir := t.TempDir()
		folder := store.Folder(dir)
		before := night(t, store.Direct(folder), "2026-12-24")

		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "DOOMED_SITE="+dir, "DOOMED_FILE="+suffix, "TMPDIR="+t.TempDir())
		wantError(t, child.Run(), "signal: killed")
		wantOffered(t, store.Direct(folder), before)

		rerun := sitetest.NewRun(t, "2026-12-25", "1a2b3c4", "2026-12-25")
		_, err := nightly(folder).Stage(t.Context(), rerun.Build, rerun.Files, sitetest.Now)
		expect.NoError(t, err)
		_, _, err = nightly(folder).Conclude(t.Context(), rerun.Build, sitetest.Promote, sitetest.Now.AddDate(0, 0, 1))
		expect.NoError(t, err)
		wantOffered(t, store.Direct(folder), before, rerun)
		for path := range sitetest.Paths(t, folder) {
			if strings.Contains(path, "partial") || strings.Contains(path, "writers/") {
				t.Errorf("%s is still there a day later", path)
			}
		}
	}
}
