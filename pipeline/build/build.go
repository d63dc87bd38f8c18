// Package build makes a lane's images, and compiles and checks its wheels.
package build

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
)

// Builder builds the lanes of one run.
type Builder struct {
	RunID   string
	Facts   plan.Facts
	Project project.Project
	// Name tells the project's caches and images from those of others.
	Name string
	// Restamp and ClearCache are the settings of those names.
	Restamp, ClearCache bool
	// Lock is the night whose images and packages are to be used, if there is one.
	Lock inventory.Lanes
	// Unfinished is set if that night is tonight, and so has yet to record some environments.
	Unfinished bool
	// Remote is nil if the caches live in the engine alone.
	Remote *cache.Remote
	// Cluster has no scheduler if all is compiled here.
	Cluster config.Cluster

	Engine    container.Engine
	Secrets   config.Secrets
	Artifacts artifacts.Folder
	// Scratch is a folder of the builder's own.
	Scratch string
}

// Result is what a lane's build gave, whether or not it passed.
type Result struct {
	Lane
	Wheels []*wheel.Wheel
	// Image identifies the image of a lane that has no wheel, and Pushed says where other calls find it.
	Image  string
	Pushed record.Pushed
	// Audits has those of its wheels, and may have others; see WheelAudits.
	Audits []record.Audit
	// Libraries are the shared ones that the wheels need from outside.
	Libraries []string
	Compile
	// joined counts the last of the wheels, which are its companions'.
	joined int
}

// Build compiles a lane and checks what it gave.
func (b Builder) Build(ctx context.Context, lane Lane) (Result, error) {
	if !lane.Wheel {
		return b.buildImage(ctx, lane)
	}
	var built []*wheel.Wheel
	var compile Compile
	var err error
	warnings := b.withRemoteCache(ctx, lane, lane.Builder, func() bool {
		built, compile, err = b.buildWheels(ctx, lane, lane.Cache, "built")
		return err == nil && !compile.Reused
	})
	compile.Warnings = append(compile.Warnings, warnings...)
	lane.Environments = inventory.With(lane.Environments, compile.environment)
	r := Result{Lane: lane, Compile: compile}
	if err != nil {
		return r, err
	}
	if r, err = b.checkWheels(ctx, r, built); err != nil {
		return r, err
	}
	if lane.Ccache && !r.Reused {
		r.Warnings = slices.Concat(r.Warnings, r.calls.missed(lane.Name, r.Audits))
	}
	if len(lane.Sdists) > 0 {
		if r.Compile, err = b.prove(ctx, lane, built, r.Compile); err != nil {
			return r, err
		}
	}
	r.Libraries, err = r.librariesOf()
	return r, err
}

// buildImage builds a lane whose image is the product.
func (b Builder) buildImage(ctx context.Context, lane Lane) (r Result, err error) {
	r.Lane = lane
	if lane.dockerfileIsTheBuild() {
		r.Compile, err = b.withRetries(ctx, lane, "build", func(int) (log string, err error) {
			limited, cancel := context.WithTimeout(ctx, lane.Timeout)
			defer cancel()
			r.Lane, err = b.withImages(limited, lane, true)
			if err != nil && ctx.Err() == nil && limited.Err() != nil {
				return "", timedOut(lane.Timeout)
			}
			return "", err
		})
		if err != nil {
			return r, err
		}
	}
	if lane.Command != "" || len(lane.Before) > 0 {
		start, err := b.withSource(ctx, lane, r.Runtime)
		if err != nil {
			return r, err
		}
		var done container.Container
		var compile Compile
		warnings := b.withRemoteCache(ctx, r.Lane, r.Runtime, func() bool {
			done, compile, err = b.compile(ctx, lane, start, task{name: "build", cache: r.Cache})
			return err == nil
		})
		compile.Warnings = slices.Concat(r.Warnings, compile.Warnings, warnings)
		if r.Compile = compile; err != nil {
			return r, err
		}
		// Only the files are the product: the build's variables and secrets stay behind.
		r.Runtime = r.Runtime.Opaque(r.Runtime.WithFilesOf(done, outDir))
	}
	if r.Image, err = r.Runtime.Hash(ctx); err == nil && lane.pushes() {
		r.Pushed, err = b.push(ctx, r)
	}
	return r, err
}

func (b Builder) scratch(lane Lane, purpose string) string {
	return filepath.Join(b.Scratch, purpose, lane.Name)
}

// Record is the build's part of run.json.
func (r Result) Record(outcome record.Outcome) record.Build {
	b := record.Build{
		Lane: r.Name, Python: r.Python, Arch: r.Arch, Variant: r.Variant, Version: r.Version,
		Optional: !r.Required, Companion: r.IsCompanion, Companions: r.Companions,
		Outcome: outcome, Config: r.Digest(), Settings: r.Settings, Image: r.Image, Pushed: r.Pushed,
		Audits: r.WheelAudits(), Environments: r.Environments, Libraries: r.Libraries,
		Previous: r.Previous, Times: r.Times, Baselines: r.Baselines,
		Reused: r.Reused, Compiles: r.Compiles, Log: cmp.Or(r.Log, r.ImageLog), Cause: r.Cause, Tail: r.Tail,
	}
	for _, w := range r.Wheels {
		b.Wheels = append(b.Wheels, record.Wheel{File: w.File, SHA256: w.SHA256, Size: w.Size})
		b.Declares = append(b.Declares, inventory.Wheel{
			File: w.File, Name: w.Name, Version: w.Version, Requires: w.Requires, Extras: w.Extras,
		})
	}
	for _, s := range r.Sdists {
		b.Sdists = append(b.Sdists, record.Wheel{File: s.File, SHA256: s.SHA256, Size: s.Size})
	}
	return b
}

// Recorded is all that a stored record tells of the lane's build, less the files. The record's images give way to the
// lane's own only if it is tested anew.
func (l Lane) Recorded(b record.Build, retested bool) Result {
	r := Result{
		Lane: l, Image: b.Image, Pushed: b.Pushed, Libraries: b.Libraries,
		Compile: Compile{Reused: b.Reused, Compiles: b.Compiles, Log: b.Log, Cause: b.Cause, Tail: b.Tail},
	}
	if b.Settings != l.Settings {
		r.Settings = "" // no one config has made this night
	}
	for _, e := range b.Environments {
		if _, remade := (inventory.Lane{Environments: l.Environments}).Find(e.Name); !remade || !retested {
			r.Environments = inventory.With(r.Environments, e)
		}
	}
	return r
}

// TopLevel names the wheels' packages. It leaves out tests, which a bare
// find_packages() puts into many a wheel, and suites take from the checkout.
func (r Result) TopLevel() (modules []string) {
	for _, w := range r.Wheels {
		modules = append(modules, w.Imports...)
	}
	modules = slices.DeleteFunc(modules, func(name string) bool { return name == "tests" || name == "test" })
	slices.Sort(modules)
	return slices.Compact(modules)
}

// Imports names the modules that must import for a suite.
func (r Result) Imports(suite config.Suite) []string {
	if wanted, _ := suite.SplitImports(); wanted != nil {
		return wanted
	}
	return slices.DeleteFunc(r.TopLevel(), func(module string) bool { return !suite.Offers(module) })
}

// VersionLabel has an image's version.
const VersionLabel = "org.opencontainers.image.version"

// OrderLabel sorts images as the site sorts builds: by the run's date, then by commit time.
const OrderLabel = "dev.nightwheel.order"

// Order is the value of OrderLabel.
func Order(facts plan.Facts) string {
	return fmt.Sprint(facts.Date, " ", facts.CommitTime.UTC().Format(time.RFC3339))
}

// Installed is the image that users get: the runtime image with the build in it.
func (r Result) Installed(ctx context.Context, facts plan.Facts) (images.Image, error) {
	user, err := r.ForUser(ctx)
	if err != nil {
		return images.Image{}, err
	}
	return r.installedIn(user.Image, facts), nil
}

func (r Result) installedIn(image images.Image, facts plan.Facts) images.Image {
	if r.Wheel {
		image = image.WithWheels(r.Wheels)
	}
	return image.Then(image.With(container.Change{Labels: map[string]string{
		VersionLabel: r.Version, "org.opencontainers.image.revision": facts.Commit, OrderLabel: Order(facts),
	}}))
}
