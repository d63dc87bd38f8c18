package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/call"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/sys/adapter"
)

// arguments are those of a function, beside the options that all share.
type arguments struct {
	publish bool
	// suites is set for a function that runs them, or tells how they would run.
	suites bool
	// site is an existing one to add to, wheels the result of an earlier build, and runs the artifacts of earlier runs.
	site, wheels *dagger.Directory
	runs         []*dagger.Directory
	// from is the artifacts of a run that the call carries on. With orLast, the engine's last run stands in.
	from   *dagger.Directory
	orLast bool
	// part is that of a night which is spread over CI, and others has the artifacts of the parts before it.
	part   spread.Part
	others *dagger.Directory
	// yank is set for a function that withdraws a build, whatever the checkout.
	yank bool
	// buildsNothing is set for a function that only tells about a run.
	buildsNothing bool
	// workingTree takes untracked files too.
	workingTree bool
}

// opened is a planned call.
type opened struct {
	*call.Call
	site *adapter.Site
}

// with plans a call, and lends it to use. Afterwards it deletes the call's files, which the
// engine would keep, so a Directory or a Container that is made from them must be synced.
func with[T any](ctx context.Context, m *Nightwheel, args arguments, use func(opened) (T, error)) (result T, err error) {
	folder := call.NewFolder(adapter.Workdir)
	defer folder.Remove()
	o, err := m.open(ctx, folder, args)
	if err != nil {
		return result, err
	}
	result, err = use(o)
	return result, o.Redactor.Error(err)
}

// text is with for a function that prints what it finds.
func (m *Nightwheel) text(ctx context.Context, args arguments, find func(opened) (string, error)) (string, error) {
	return with(ctx, m, args, func(o opened) (string, error) {
		found, err := find(o)
		return o.Redactor.ForData().String(found), err
	})
}

// run takes a function's work through the stages.
func (m *Nightwheel) run(ctx context.Context, args arguments, function work.Function) (*Run, error) {
	return with(ctx, m, args, func(o opened) (*Run, error) {
		ended, err := o.Run(ctx, function)
		if err != nil {
			return nil, err
		}
		site, err := o.siteDirectory()
		if err != nil {
			return nil, err
		}
		all, err := adapter.Directory(o.Folder.Artifacts()).WithDirectory("site", site).Sync(ctx)
		return &Run{Status: ended.Status, Summary: ended.Summary, Artifacts: all, Cache: m.cacheAfter(ctx, o)}, err
	})
}

// cacheAfter is the caller's folder as it came, if the engine has no room for the new one.
func (m *Nightwheel) cacheAfter(ctx context.Context, o opened) *dagger.Directory {
	if m.Cache == nil {
		return adapter.NewDirectory(nil)
	}
	if updated, err := adapter.Directory(o.Folder.Cache()).Sync(ctx); err == nil && o.CacheFault == nil {
		return updated
	}
	return m.Cache
}

func (o opened) siteDirectory() (*dagger.Directory, error) {
	if o.site == nil {
		return adapter.Directory(o.Folder.Site()), nil
	}
	return o.site.Directory()
}

// open copies what the caller gave out of the engine, and plans the call.
func (m *Nightwheel) open(ctx context.Context, folder call.Folder, args arguments) (o opened, err error) {
	in, err := m.inputs(ctx, folder, args)
	if err != nil {
		return o, err
	}
	if args.orLast && args.from == nil {
		if args.from, _, err = lastRun(ctx, in, false); err != nil {
			return o, err
		}
	}
	in.Resumes = args.from != nil || args.part.Night.ID != ""
	var errs [3]error
	in.Stored, errs[0] = args.stored(ctx, folder)
	if in.HasSite {
		o.site, errs[1] = adapter.CopySite(ctx, args.site, folder.Site())
	}
	if m.Locked != nil {
		if errs[2] = copyParts(ctx, m.Locked, folder.Path("locked"), artifacts.RunRecord); errs[2] == nil {
			in.Lock, errs[2] = stored.ReadLock(folder.Path("locked"))
		}
	}
	if in.HasCache {
		in.CacheFault = adapter.Export(ctx, m.Cache, folder.Cache())
	}
	if err := errors.Join(errs[:]...); err != nil {
		return o, err
	}
	o.Call, err = call.Open(ctx, in)
	return o, err
}

// inputs has the options, the secrets, the checkout and the small files.
func (m *Nightwheel) inputs(ctx context.Context, folder call.Folder, args arguments) (in call.Inputs, err error) {
	// The module runs on the engine's machine, and has its /sys.
	_, noDriver := os.Stat("/sys/module/nvidia")
	in = call.Inputs{
		Folder: folder, Started: time.Now(), Publish: args.publish, HasSite: args.site != nil, HasCache: m.Cache != nil,
		Part: args.part, ForYank: args.yank, BuildsNothing: args.buildsNothing, WorkingTree: args.workingTree,
		Box: plan.Box{Socket: m.Docker != nil, NVIDIA: noDriver == nil, Unused: !args.suites},
		Flags: config.Options{
			Date: m.Date, Lanes: m.Lanes, Platforms: m.Platforms, Suites: m.Suites, Tier: m.Tier,
			Local: m.Local, BuildOnly: m.BuildOnly, Ref: m.Ref, Swap: m.Swap, ClearCache: m.ClearCache,
			SkipUnchanged: m.SkipUnchanged, Release: m.IsRelease, AcceptRegression: m.AcceptRegression,
		},
		RunSelf: func(ctx context.Context, volume string, args []string) error {
			_, err := adapter.RunSelf(ctx, volume, call.LastRunPath, args)
			return err
		},
	}
	secrets := map[string]*dagger.Secret{}
	for i, name := range m.SecretNames {
		secrets[name] = m.SecretValues[i]
	}
	if in.Engine, in.Secrets, err = adapter.NewEngine(ctx, secrets, m.Docker); err != nil {
		return in, err
	}
	if err := m.exportSource(ctx, folder.Source()); err != nil {
		return in, err
	}
	var errs [3]error
	in.Config, errs[0] = readFile(ctx, m.Config)
	in.EnvFile, errs[1] = readFile(ctx, m.EnvFile)
	in.PullRequestText, errs[2] = readFile(ctx, m.PullRequestText)
	return in, errors.Join(errs[:]...)
}

// stored copies in the wheels or the runs, and reads them. It gives none if there are neither.
func (a arguments) stored(ctx context.Context, folder call.Folder) (none stored.Runs, _ error) {
	if a.part.Night.ID != "" {
		if a.others != nil {
			if err := adapter.Export(ctx, a.others, folder.Path("stored")); err != nil {
				return none, err
			}
		}
		return stored.Gather(folder.Path("stored"), a.part, folder.Artifacts())
	}
	if wheels := a.wheels; wheels != nil {
		if isArtifacts, _ := wheels.Exists(ctx, "dist/"+artifacts.BuildRecord); isArtifacts {
			wheels = wheels.Directory("dist")
		}
		if _, err := wheels.Export(ctx, folder.Path("stored")); err != nil {
			return none, err
		}
		return stored.ReadWheels(folder.Path("stored"))
	}
	runs := a.runs
	if a.from != nil {
		runs = []*dagger.Directory{a.from}
	}
	dirs, reruns := make([]string, len(runs)), map[*dagger.Directory]int{}
	for i, run := range runs {
		dirs[i] = folder.Path("stored", strconv.Itoa(i))
		if err := copyParts(ctx, run, dirs[i], artifacts.RunRecord, "dist"); err != nil {
			return none, err
		}
		if record, err := stored.ReadRecord(dirs[i]); err == nil {
			reruns[run] = len(record.RerunOf)
		}
	}
	// The record points at the logs, and hooks read the kept files. A rerun's go over those of the run that it carries on.
	for _, run := range slices.SortedStableFunc(slices.Values(runs), func(a, b *dagger.Directory) int { return reruns[a] - reruns[b] }) {
		if err := copyParts(ctx, run, folder.Artifacts(), "logs", "kept", artifacts.TriesDir); err != nil {
			return none, err
		}
	}
	switch {
	case a.from != nil:
		return stored.Resume(dirs[0])
	case len(runs) > 0:
		return stored.ReadRuns(dirs)
	}
	return none, nil
}

func copyParts(ctx context.Context, from *dagger.Directory, local string, parts ...string) error {
	return adapter.Export(ctx, from.Filter(dagger.DirectoryFilterOpts{Include: parts}), local)
}
