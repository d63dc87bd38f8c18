package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/call"
	"nightwheel/pipeline/call/scaffold"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/sys/adapter"
)

// Dagger would cache a function for days. These read the clock and the world,
// so each is cached for one session: long enough that a Run can be used twice.

// Build, stage, test and promote; print the summary, and fail unless the run passed
//
// +cache="session"
func (m *Nightwheel) Nightly(
	ctx context.Context,
	// Write to the config's publish targets, and run its hooks
	// +optional
	publish bool,
) (string, error) {
	// Not through run, which would have the engine copy the artifacts.
	return with(ctx, m, arguments{publish: publish, suites: true}, func(o opened) (string, error) {
		ended, err := o.Run(ctx, work.Nightly)
		if err != nil {
			return "", err
		}
		return (&Run{Status: ended.Status, Summary: ended.Summary}).Check()
	})
}

// Go through all stages, and give the run whether or not it passed
//
// +cache="session"
func (m *Nightwheel) Run(
	ctx context.Context,
	// Write to the config's publish targets, and run its hooks
	// +optional
	publish bool,
	// An existing site to add to, for those who serve a folder themselves
	// +optional
	site *dagger.Directory,
) (*Run, error) {
	return m.run(ctx, arguments{publish: publish, site: site, suites: true}, work.Nightly)
}

// Go through all stages for exactly the version of the commit's tag, with an sdist; add "check" to fail unless it passed
//
// +cache="session"
func (m Nightwheel) Release(
	ctx context.Context,
	// Write to the publish targets that take releases, and run the hooks
	// +optional
	publish bool,
	// An existing site to add to, for those who serve a folder themselves
	// +optional
	site *dagger.Directory,
) (*Run, error) {
	m.IsRelease = true
	return m.Run(ctx, publish, site)
}

// Print the version that a run would build
//
// +cache="session"
func (m *Nightwheel) Version(ctx context.Context) (string, error) {
	return with(ctx, m, arguments{buildsNothing: true}, func(o opened) (string, error) {
		for _, lack := range o.Lacks {
			fmt.Fprintln(os.Stderr, o.Redactor.ForData().String(lack))
		}
		return o.Plan.Facts.Version, nil
	})
}

// Print what would be built, tested, left out and published; builds nothing
//
// +cache="session"
func (m *Nightwheel) Plan(
	ctx context.Context,
	// Plan a run that publishes
	// +optional
	publish bool,
) (string, error) {
	args := arguments{publish: publish, suites: true, buildsNothing: true}
	return m.text(ctx, args, func(o opened) (string, error) { return o.Plan.String(), nil })
}

// Check the lanes' images, the platforms and the targets, and say what to mend
//
// +cache="session"
func (m *Nightwheel) Doctor(ctx context.Context) (string, error) {
	return m.text(ctx, arguments{suites: true}, func(o opened) (string, error) { return o.Inspector().Doctor(ctx) })
}

// Give the container in which a lane builds; add "terminal" for a debugging shell
//
// +cache="session"
func (m *Nightwheel) Image(
	ctx context.Context,
	// The lane's name, such as py312
	lane string,
) (*dagger.Container, error) {
	return with(ctx, m, arguments{}, func(o opened) (*dagger.Container, error) {
		image, err := o.Inspector().Image(ctx, lane)
		if err != nil {
			return nil, err
		}
		return adapter.Container(image).Sync(ctx)
	})
}

// Build and check the wheels, and give them with the record of their build
//
// +cache="session"
func (m *Nightwheel) Wheels(ctx context.Context) (*dagger.Directory, error) {
	run, err := m.run(ctx, arguments{}, work.Wheels)
	if err != nil {
		return nil, err
	}
	if _, err := run.Check(); err != nil {
		return nil, err
	}
	return run.Artifacts.Directory("dist"), nil
}

// Test wheels that were built earlier, perhaps on another machine
//
// +cache="session"
func (m *Nightwheel) Test(
	ctx context.Context,
	// What "wheels" gave, for this same commit
	wheels *dagger.Directory,
) (*Run, error) {
	return m.run(ctx, arguments{wheels: wheels, suites: true}, work.Test)
}

// Promote and publish, if earlier runs together passed every required job for the same wheels
//
// +cache="session"
func (m *Nightwheel) Publish(
	ctx context.Context,
	// The artifacts of those runs
	runs []*dagger.Directory,
	// An existing site to add to, for those who serve a folder themselves
	// +optional
	site *dagger.Directory,
) (*Run, error) {
	if len(runs) == 0 {
		return nil, errors.New("--runs names no artifacts")
	}
	return m.run(ctx, arguments{publish: true, runs: runs, site: site}, work.Publish)
}

// Do one part of a night that is spread over the jobs of CI, as the reusable workflow does
//
// +cache="session"
func (m *Nightwheel) Part(
	ctx context.Context,
	// The word plan, or one entry of the parts.json among the plan's artifacts
	part string,
	// A folder that holds the artifacts of the parts before it
	// +optional
	runs *dagger.Directory,
	// Write to the config's publish targets, and run its hooks
	// +optional
	publish bool,
) (*Run, error) {
	own, err := spread.Read(part)
	if err != nil {
		return nil, err
	}
	return m.run(ctx, arguments{part: own, others: runs, publish: publish}, work.Part)
}

// Build each lane with the compiler cache and without, and name the files that differ
//
// +cache="session"
func (m *Nightwheel) Verify(ctx context.Context) (string, error) {
	return m.text(ctx, arguments{}, func(o opened) (string, error) { return o.Inspector().Verify(ctx) })
}

// Give a starting config and workflow, or for a config with runs-on the workflow that spreads it; add "export --path ."
//
// +cache="session"
func (m *Nightwheel) Init(ctx context.Context) (*dagger.Directory, error) {
	folder := call.NewFolder(adapter.Workdir)
	defer folder.Remove()
	checkout := folder.Source()
	if err := m.exportSource(ctx, checkout); err != nil {
		return nil, err
	}
	files, err := scaffold.Files(os.DirFS(checkout), scaffold.ReadRepository(ctx, checkout))
	if configured, is := errors.AsType[scaffold.Configured](err); is {
		files, err = with(ctx, m, arguments{buildsNothing: true}, func(o opened) (map[string]string, error) {
			if !o.Plan.Config.NamesRunners() {
				return nil, configured
			}
			return scaffold.Caller(os.DirFS(checkout), o.Plan)
		})
	}
	if err != nil {
		return nil, err
	}
	link, err := adapter.SourceLink(ctx)
	return adapter.NewDirectory(scaffold.WithOrigin(files, link)), err
}

// Withdraw a build from the git, s3 and github targets, and move latest/ back to the good one before it
//
// +cache="session"
func (m *Nightwheel) Yank(
	ctx context.Context,
	// The build's version
	version string,
	// Why; pip shows it to those who have pinned the build
	reason string,
) (string, error) {
	return m.text(ctx, arguments{yank: true}, func(o opened) (string, error) { return o.Yank(ctx, version, reason) })
}

// Withdraw a build from a site that you serve yourself, and give the changed site
//
// +cache="session"
func (m *Nightwheel) YankSite(
	ctx context.Context,
	// The site
	site *dagger.Directory,
	// The build's version
	version string,
	// Why; pip shows it to those who have pinned the build
	reason string,
) (*dagger.Directory, error) {
	return with(ctx, m, arguments{site: site, yank: true}, func(o opened) (*dagger.Directory, error) {
		done, err := o.YankSite(ctx, version, reason)
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(os.Stderr, o.Redactor.ForData().String(done))
		changed, err := o.siteDirectory()
		if err != nil {
			return nil, err
		}
		return changed.Sync(ctx)
	})
}
