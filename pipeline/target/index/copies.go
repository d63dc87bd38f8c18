package index

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/job/launch"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/words"
)

// copies are the wheels that the index takes of a lane, under its names, version and tag.
// It leaves the others as they are.
func (x index) copies(ctx context.Context, built build.Result) (copies, others []*wheel.Wheel, _ error) {
	names := map[string]string{}
	for _, w := range built.Wheels {
		if x.takesWheelsOf(built.Planned()) && x.takesPackage(w.Name) {
			// A companion's wheel may have no variant.
			variant := words.When(!version.Equal(w.Version, x.Plan.Facts.Version), built.Variant)
			names[wheel.Normalize(w.Name)] = x.PackageName(w.Name, variant, x.Plan.Facts)
		}
	}
	for _, w := range built.Wheels {
		if _, taken := names[wheel.Normalize(w.Name)]; !taken {
			others = append(others, w)
			continue
		}
		c, err := x.copyOf(ctx, built.Lane, w, names)
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(copies, func(other *wheel.Wheel) bool { return other.File == c.File }) {
			return nil, nil, job.Failed("two wheels of lane %s would both be %s: put {name} into publish.%s.name",
				built.Name, c.File, x.planned.Name)
		}
		copies = append(copies, c)
	}
	return copies, others, nil
}

// sdists are those that the index takes of a lane. The notes say why others stay off.
func (x index) sdists(built build.Result) (taken []wheel.Dist, notes []string) {
	for _, sdist := range built.Sdists {
		switch why := x.whyNoSdist(sdist.Name, x.Plan.Facts); {
		case !slices.Contains(x.Files, "sdist") || !x.takesPackage(sdist.Name):
		case why != "":
			notes = append(notes, sdist.File+" is left out, as "+why)
		default:
			taken = append(taken, sdist)
		}
	}
	return taken, notes
}

// unmet notes each copy that requires a wheel which the index does not get.
func unmet(copies, others []*wheel.Wheel) (notes []string) {
	for _, c := range copies {
		for _, other := range others {
			if len(c.Dependencies([]*wheel.Wheel{other})) < len(c.Dependencies(nil)) {
				notes = append(notes, fmt.Sprintf("%s requires %s, which users must get elsewhere", c.Name, other.Name))
			}
		}
	}
	return notes
}

func (x index) copyOf(
	ctx context.Context, lane build.Lane, w *wheel.Wheel, names map[string]string,
) (_ *wheel.Wheel, err error) {
	change := wheel.Change{
		Name: names[wheel.Normalize(w.Name)], Version: version.Public(w.Version), Siblings: names,
		Commit: x.Plan.Facts.Commit,
	}
	if slices.ContainsFunc(w.Platforms(), func(tag string) bool { return strings.HasPrefix(tag, "linux_") }) {
		if x.Manylinux == "" {
			return nil, job.Failed("an index refuses the platform tag of %s: set manylinux on the lane or on publish.%s",
				w.File, x.planned.Name)
		}
		if change.Platform, err = lane.ManylinuxTag(ctx, w, x.Manylinux); err != nil {
			return nil, err
		}
	}
	return w.Rewrite(filepath.Join(x.Scratch, lane.Name), change)
}

// tryImports installs the wheels on the engine, and imports what the first suite does, with its requires and env.
func (x index) tryImports(ctx context.Context, built build.Result, wheels []*wheel.Wheel) error {
	first := x.Plan.Config.Suites[0]
	if !slices.ContainsFunc(x.Plan.Jobs, func(j plan.Job) bool {
		return j.ID.Lane == built.Name && j.ID.Suite == first.Name
	}) {
		first.Requires, first.Env = nil, nil // they are not meant for this lane
	}
	j := launch.OneOff(plan.JobID{Lane: built.Name, Platform: "publish", Suite: x.planned.Name},
		config.Suite{Timeout: built.Timeout, Requires: first.Requires})
	j.GPU, j.Env = config.AutoGPU, first.Env
	e, err := built.ForSuite(ctx, j)
	if err != nil {
		return err
	}
	result, err := x.Launcher.Run(ctx, x.Launcher.Engine, launch.Job{
		Job: j, Image: runner.Image{Image: e.Image}, Variables: built.Variables,
		Wheels: wheels, Imports: built.Imports(first),
	})
	if err != nil {
		return fmt.Errorf("the copy for the index does not work in lane %s: %w\n%s", built.Name, err, result.LastExit().Tail)
	}
	return nil
}
