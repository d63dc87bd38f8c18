package record

import (
	"slices"

	"nightwheel/pipeline/record/gpucode"
)

// TestedOn names the GPUs that can run a wheel's code, and on which a job of it has passed.
// A rank with several such kinds proves none of them, since its tests may have kept to one.
func (r *Run) TestedOn(wheel Audit) (all gpucode.Set) {
	for _, job := range r.Jobs {
		if !job.Clean() || !slices.Contains(job.Tested, wheel.SHA256) {
			continue
		}
		for _, rank := range job.Ranks {
			var able gpucode.Set
			for _, gpu := range rank.GPUKinds {
				if driver, runs := gpucode.DriverFor(gpu.Arch, wheel.GPU); runs && (gpu.Driver == 0 || gpu.Driver >= driver) {
					able = append(able, gpu.Arch)
				}
			}
			if len(able) == 1 {
				all = gpucode.Union(all, able)
			}
		}
	}
	return all
}

// TestedBuilds gives the builds with the TestedOn of their audits as the jobs now stand.
func (r *Run) TestedBuilds() []Build {
	builds := slices.Clone(r.Builds)
	for i, build := range builds {
		builds[i].Audits = slices.Clone(build.Audits)
		for k, a := range build.Audits {
			builds[i].Audits[k].TestedOn = r.TestedOn(a)
		}
	}
	return builds
}
