package store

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
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

// doomed is a store whose process gets SIGKILL half way through writing a file.
type doomed struct {
	site.Store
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
		night(t, Direct(doomed{site.Folder(dir), os.Getenv("DOOMED_FILE")}), "2026-12-25")
		return
	}
	for _, suffix := range []string{".whl", "latest/index.html"} {
		dir := t.TempDir()
		store := site.Folder(dir)
		before := night(t, Direct(store), "2026-12-24")

		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "DOOMED_SITE="+dir, "DOOMED_FILE="+suffix, "TMPDIR="+t.TempDir())
		wantError(t, child.Run(), "signal: killed")
		wantOffered(t, Direct(store), before)

		rerun := sitetest.NewRun(t, "2026-12-25", "1a2b3c4", "2026-12-25")
		_, err := nightly(store).Stage(t.Context(), rerun.Build, rerun.Files, sitetest.Now)
		expect.NoError(t, err)
		_, _, err = nightly(store).Conclude(t.Context(), rerun.Build, sitetest.Promote, sitetest.Now.AddDate(0, 0, 1))
		expect.NoError(t, err)
		wantOffered(t, Direct(store), before, rerun)
		for path := range sitetest.Paths(t, store) {
			if strings.Contains(path, "partial") || strings.Contains(path, "writers/") {
				t.Errorf("%s is still there a day later", path)
			}
		}
	}
}
