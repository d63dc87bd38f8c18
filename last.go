package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/call"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/record/last"
	"nightwheel/pipeline/sys/adapter"
)

var errNoLastRun = errors.New("this engine keeps no run of the project: " +
	"call nightly first, or give a run's artifacts with --from")

// Give the project's last run on this engine, as far as it came; "artifacts export --path out" fetches its files
//
// +cache="session"
func (m *Nightwheel) Last(ctx context.Context) (*Run, error) {
	folder := call.NewFolder(adapter.Workdir)
	defer folder.Remove()
	in, err := m.inputs(ctx, folder, arguments{})
	if err != nil {
		return nil, err
	}
	files, run, err := lastRun(ctx, in, false)
	if err != nil {
		return nil, err
	}
	summary, err := files.File("summary.md").Contents(ctx)
	files = files.WithNewDirectory("site")
	return &Run{Status: string(run.Status), Summary: summary, Artifacts: files, Cache: adapter.NewDirectory(nil)}, err
}

// lastRun gives the files and the record that the engine keeps, or errNoLastRun.
func lastRun(ctx context.Context, in call.Inputs, recordOnly bool) (*dagger.Directory, *record.Run, error) {
	where, err := call.FindLastRun(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	const out = "/run"
	args := last.FetchArgs(call.LastRunPath, where.Job, out, recordOnly)
	fetched, err := adapter.RunSelf(ctx, where.Volume, call.LastRunPath, args)
	if err != nil {
		return nil, nil, err
	}
	files, local := fetched.Directory(out), in.Folder.Path("last")
	if err := copyParts(ctx, files, local, artifacts.RunRecord); err != nil {
		return nil, nil, err
	}
	if found, _ := os.ReadDir(local); len(found) == 0 {
		return nil, nil, errNoLastRun
	}
	run, err := stored.ReadRecord(local)
	if err != nil {
		return nil, nil, err
	}
	// A call that ended before its compile has left none, so this may not be the one that the caller has in mind.
	fmt.Fprintf(os.Stderr, "The last run is that of %s, at commit %.7s, with the status %s.\n",
		run.Version, run.Commit, run.Status)
	return files, run, nil
}

// brokenRun gives the last run if the call is about a failure of it.
func brokenRun(ctx context.Context, o opened, recordOnly bool) (*dagger.Directory, *record.Run, error) {
	files, run, err := lastRun(ctx, o.Inputs, recordOnly)
	if errors.Is(err, errNoLastRun) || err == nil && !o.BrokeIn(run) {
		return nil, nil, nil
	}
	return files, run, err
}
