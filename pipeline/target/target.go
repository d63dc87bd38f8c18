// Package target says what a place to publish to must do. Each type of target is a package below this one.
// A target carries out the gate's verdict, and decides nothing.
package target

import (
	"context"
	"crypto/rand"
	"path/filepath"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/job/launch"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/target/site"
)

// Target is one place to publish to, for one run.
type Target interface {
	// Check proves the credentials and all else that can be known before the compile. It changes nothing.
	Check(ctx context.Context) (notes []string, err error)
	// Stage takes a lane's build before it is tested. Lanes call it side by side.
	Stage(ctx context.Context, built build.Result) (Staged, error)
	// Conclude carries out the verdict on all that was staged.
	Conclude(ctx context.Context, staged []Staged, verdict gate.Verdict) (Concluded, error)
}

// Site is a target that keeps records, and so knows what it has promoted and what was yanked.
type Site interface {
	Target
	Keeper
	Yanks(ctx context.Context) ([]site.Yank, error)
	// Download copies a lane's wheels of one night into a folder, if the site has them.
	Download(ctx context.Context, night inventory.Lane, python, dir string) (site.Kept, error)
}

// Keeper knows its nights by its records, and shows them on a health page if it has one.
type Keeper interface {
	history.Store
	AddNight(ctx context.Context, night history.Night) error
}

// Listener is a target that takes no build, and only hears how a run ended.
type Listener interface {
	// Tell says what it made of the news.
	Tell(ctx context.Context, news history.News) (note string, err error)
}

// Staged is a lane's build on a target.
type Staged struct {
	build.Result
	// Notes say what was written, or left as it was.
	Notes []string
	// Served is set if pip has installed the wheels from the target.
	Served bool
	// Receipt is the target's own, for Conclude.
	Receipt any
}

// Concluded is what a target made of a verdict.
type Concluded struct {
	// Promoted is set only if users get this commit from the target.
	Promoted bool
	Notes    []string
	// Warnings say what is left for a person to do.
	Warnings []string
	// Install holds the commands with which a user gets the build.
	Install []string
	// Yanks is set if the target has met any that cover the build.
	Yanks []site.Yank
}

// Keys are a type of target's own keys in its table. T is Target or Listener.
type Keys[T any] interface {
	plan.TargetKeys
	// Open gives the target. It does not connect yet.
	Open(plan.Target, Means) (T, error)
}

// Kind is a type's line in the table of kinds. defaults gives its keys as they are before the config sets any.
func Kind[T any, K Keys[T]](name string, defaults func(config.Site, config.CI) K) config.TargetKind {
	return config.TargetKind{
		Type: name,
		New:  func(s config.Site, ci config.CI) config.TargetKeys { return defaults(s, ci) },
	}
}

// Means are what a target may work with.
type Means struct {
	RunID string
	// Identity is the project's name, or its alias.
	Identity string
	Plan     *plan.Plan
	Project  project.Project
	Engine   container.Engine
	Launcher launch.Launcher
	Secrets  config.Secrets
	// Lanes are those of the run, with the images that could be made.
	Lanes []build.Lane
	// Scratch is a folder of the target's own.
	Scratch string
}

// Open gives a planned target.
func (m Means) Open(planned plan.Target, lanes []build.Lane) (Target, error) {
	m.Lanes, m.Scratch = lanes, filepath.Join(m.Scratch, planned.Name, rand.Text())
	return planned.Keys.(Keys[Target]).Open(planned, m)
}

// OpenListener gives one of the plan's.
func (m Means) OpenListener(planned plan.Target) (Listener, error) {
	return planned.Keys.(Keys[Listener]).Open(planned, m)
}
