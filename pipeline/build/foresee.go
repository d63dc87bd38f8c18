package build

import (
	"cmp"
	"context"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
)

// Foresee gives the environments that an earlier night's wheels would have tonight, and compiles nothing.
func (b Builder) Foresee(
	ctx context.Context, lane Lane, earlier inventory.Lane, jobs []plan.Job,
) ([]inventory.Environment, error) {
	all, outage := lane.Environments, lane.outage
	if then, isolated := earlier.Find("build"); isolated {
		e, err := b.buildEnvironment(ctx, lane)
		if err != nil {
			return nil, err
		}
		// What more the back end asks for is known only once it runs.
		all, outage = inventory.With(all, then.Plus(e.Added)), cmp.Or(outage, e.outage)
	}

	r := Result{Lane: lane}
	r.user = &settled{}
	for _, w := range earlier.Declares {
		dist := wheel.Dist{File: w.File, Name: w.Name, Version: w.Version}
		r.Wheels = append(r.Wheels, &wheel.Wheel{Dist: dist, Requires: w.Requires, Extras: w.Extras})
	}
	var user Environment
	var err error
	if !lane.IsCompanion {
		user, err = r.ForUser(ctx)
	}
	all, outage = inventory.With(all, user.Added), cmp.Or(outage, user.outage)
	for _, job := range jobs {
		if _, ran := earlier.Find(job.ID.Whole().InLane()); ran && err == nil &&
			job.ID.Lane == lane.Name && job.ID.Shard <= 1 {
			var testbed Testbed
			job.Suite.InRuntimeImage = false // that would install the wheels themselves
			testbed, err = r.ForSuite(ctx, job)
			all, outage = inventory.With(all, testbed.Added), cmp.Or(outage, testbed.outage)
		}
	}
	// After an outage the packages are an earlier night's, which would always look unchanged.
	return all, cmp.Or(outage, err)
}
