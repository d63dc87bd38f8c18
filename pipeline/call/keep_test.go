package call_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline"
	"nightwheel/pipeline/call"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// keeping gives a keeper that has got a checkpoint, of a call whose artifacts are whole.
func (r *repository) keeping() (end func() error) {
	c, err := r.open()
	expect.NoError(r.t, err)
	expect.NoError(r.t, os.CopyFS(r.Folder.Artifacts(), fstest.MapFS{"run.json": {Data: []byte("whole")}}))
	k, end := c.Keeping(r.t.Context())
	k.Checkpoint(func() (pipeline.Result, error) { return pipeline.Result{Record: record.Run{ID: "so far"}}, nil })
	return end
}

func TestTheWholeRunTakesThePlaceOfItsCheckpoint(t *testing.T) {
	r, volume := newRepository(t), t.TempDir()
	r.RunSelf = func(ctx context.Context, _ string, args []string) error {
		args[1] = volume
		return exec.CommandContext(ctx, os.Args[0], args...).Run()
	}
	kept := func() (text []byte) {
		if records, _ := filepath.Glob(volume + "/*/run.json"); len(records) == 1 {
			text, _ = os.ReadFile(records[0])
		}
		return text
	}
	end := r.keeping()
	for limit := time.Now().Add(time.Minute); kept() == nil && time.Now().Before(limit); {
		time.Sleep(10 * time.Millisecond)
	}
	expect.Contains(t, string(kept()), "so far")
	expect.NoError(t, end())
	expect.Same(t, string(kept()), "whole")
}

func TestAKeeperWithoutItsContainerEndsAndSaysWhy(t *testing.T) {
	r := newRepository(t)
	r.RunSelf = func(context.Context, string, []string) error { return errors.New("no space left") }
	expect.Error(t, r.keeping()(), "no space left")
}

func TestALastRunOutlastsACommitAndIsNoOtherConfigs(t *testing.T) {
	r := newRepository(t)
	volume := func() string {
		where, err := call.FindLastRun(t.Context(), r.Inputs)
		expect.NoError(t, err)
		return where.Volume
	}
	first := volume()
	r.git("commit", "--allow-empty", "--message=Second")
	r.Config = &config.File{Name: "nightwheel.toml", Text: []byte("build.python = '3.12'")}
	expect.Same(t, volume(), first)
	r.Config.Name = "rocm.toml"
	expect.Lacks(t, volume(), first)

	r.Config.Name = "nightwheel.toml"
	expect.NoError(t, os.CopyFS(r.Folder.Source(), fstest.MapFS{"rocm/nightwheel.toml": {Data: r.Config.Text}}))
	r.git("add", ".")
	expect.Lacks(t, volume(), first)
}

func TestACallIsAboutTheLastRunOnlyIfWhatItSelectsBrokeThere(t *testing.T) {
	c, err := newRepository(t).open()
	expect.NoError(t, err)
	id, failed := c.Plan.Jobs[0].ID, record.Outcome{Status: record.Failed}
	broken := []record.Job{{JobID: id, Outcome: failed}}
	for name, run := range map[string]record.Run{
		"job": {Jobs: broken}, "build": {Builds: []record.Build{{Lane: id.Lane, Outcome: failed}}},
	} {
		expect.Equal(t, name, c.BrokeIn(&run), true)
	}
	for name, run := range map[string]record.Run{
		"not reached":  {Jobs: []record.Job{{JobID: id, Outcome: record.Outcome{Status: record.Skipped}}}},
		"another lane": {Builds: []record.Build{{Lane: "other", Outcome: failed}}},
		"a release":    {Jobs: broken, Tag: "v1.1"},
		"a swap":       {Jobs: broken, Swapped: map[string]string{"dep": "1a2b3c4"}},
	} {
		expect.Equal(t, name, c.BrokeIn(&run), false)
	}
}
