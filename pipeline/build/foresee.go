package build

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
)

// Foresee gives the environments that an earlier night's wheels would have tonight, and compiles nothing.
func (b Builder) Foresee(ctx context.Context, lane Lane, earlier inventory.Lane, jobs []plan.Job) ([]inventory.Environment, error) {
	all, warnings := lane.Environments, lane.Cautions
	if then, isolated := earlier.Find("build"); isolated {
		e, err := b.buildEnvironment(ctx, lane)
		if err != nil {
			return nil, err
		}
		// What more the back end asks for is known only once it runs.
		then.Packages = maps.Clone(then.Packages)
		maps.Copy(then.Packages, e.Added.Packages)
		all, warnings = inventory.With(all, then), slices.Concat(warnings, e.Warnings)
	}

	r := Result{Lane: lane}
	r.user = &settled{}
	for _, w := range earlier.Declares {
		r.Wheels = append(r.Wheels, &wheel.Wheel{Dist: wheel.Dist{File: w.File, Name: w.Name, Version: w.Version}, Requires: w.Requires, Extras: w.Extras})
	}
	var user Environment
	var err error
	if !lane.IsCompanion {
		user, err = r.ForUser(ctx)
	}
	all, warnings = inventory.With(all, user.Added), slices.Concat(warnings, user.Warnings)
	for _, job := range jobs {
		if _, ran := earlier.Find(job.ID.Whole().InLane()); ran && err == nil && job.ID.Lane == lane.Name && job.ID.Shard <= 1 {
			var testbed Testbed
			job.Suite.InRuntimeImage = false // that would install the wheels themselves
			testbed, err = r.ForSuite(ctx, job)
			all, warnings = inventory.With(all, testbed.Added), append(warnings, testbed.Warnings...)
		}
	}
	// An earlier night's answer would always look unchanged.
	if i := slices.IndexFunc(warnings, func(w string) bool { return strings.Contains(w, didNotAnswer) }); i >= 0 {
		err = errors.New(warnings[i])
	}
	return all, err
}
