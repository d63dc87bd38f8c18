package main

import (
	"context"
	"errors"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline"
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
	p, err := m.open(ctx, pipeline.Call{Publish: publish})
	if err != nil {
		return "", err
	}
	defer p.Close()
	result, err := p.Run(ctx)
	if err != nil {
		return "", err
	}
	return (&Run{Status: string(result.Status), Summary: result.Summary}).Check()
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
	return m.stages(ctx, pipeline.Call{Publish: publish, Site: site}, (*pipeline.Pipeline).Run)
}

// Print the version that a run would build
//
// +cache="session"
func (m *Nightwheel) Version(ctx context.Context) (string, error) {
	p, err := m.open(ctx, pipeline.Call{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Plan.Facts.Version, nil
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
	p, err := m.open(ctx, pipeline.Call{Publish: publish})
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Redactor.String(p.Plan.String()), nil
}

// Check the lanes' images, the platforms and the targets, and say what to mend
//
// +cache="session"
func (m *Nightwheel) Doctor(ctx context.Context) (string, error) {
	p, err := m.open(ctx, pipeline.Call{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Doctor(ctx)
}

// Give the container in which a lane builds; add "terminal" for a debugging shell
//
// +cache="session"
func (m *Nightwheel) Image(
	ctx context.Context,
	// The lane's name, such as py312
	lane string,
) (*dagger.Container, error) {
	p, err := m.open(ctx, pipeline.Call{})
	if err != nil {
		return nil, err
	}
	return p.Image(ctx, lane)
}

// Build and check the wheels, and give them with the record of their build
//
// +cache="session"
func (m *Nightwheel) Wheels(ctx context.Context) (*dagger.Directory, error) {
	run, err := m.stages(ctx, pipeline.Call{}, (*pipeline.Pipeline).Wheels)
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
	return m.stages(ctx, pipeline.Call{Wheels: wheels}, (*pipeline.Pipeline).Test)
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
	return m.stages(ctx, pipeline.Call{Publish: true, Runs: runs, Site: site}, (*pipeline.Pipeline).Publish)
}

// Build each lane with the compiler cache and without, and name the files that differ
//
// +cache="session"
func (m *Nightwheel) Verify(ctx context.Context) (string, error) {
	p, err := m.open(ctx, pipeline.Call{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Verify(ctx)
}

// Give a starting config and workflow for the project; add "export --path ."
//
// +cache="session"
func (m *Nightwheel) Init(ctx context.Context) (*dagger.Directory, error) {
	return pipeline.Scaffold(ctx, m.Source)
}

// Withdraw a build from the git and s3 targets, and move latest/ back to the good one before it
//
// +cache="session"
func (m *Nightwheel) Yank(
	ctx context.Context,
	// The build's version
	version string,
	// Why; pip shows it to those who have pinned the build
	reason string,
) (string, error) {
	p, err := m.open(ctx, pipeline.Call{})
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Yank(ctx, version, reason)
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
	p, err := m.open(ctx, pipeline.Call{Site: site})
	if err != nil {
		return nil, err
	}
	return p.YankSite(ctx, version, reason)
}
