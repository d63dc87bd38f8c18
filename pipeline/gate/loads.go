package gate

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// judgeInstalls fails each install that left something to the jobs which none of them has loaded.
// One whose lane lacks a required job's pass stays as it is, since that is reason enough against the lane.
func judgeInstalls(required []plan.Required, installs, jobs []record.Job) []record.Job {
	installs = slices.Clone(installs)
	for i, install := range installs {
		left := neverLoaded(install, jobs)
		if install.Status != record.Passed || len(left) == 0 || !allPassed(install.Lane, required, jobs) {
			continue
		}
		fail(&installs[i], record.Failed, fmt.Sprintf(
			"no job has loaded %s with a user's packages, and neither could the install: "+
				"give a suite the GPU or the set-up that the warnings name, and pin versions in its requires, not in its before; "+
				`each job's imports log says what it lacked; if this build does not offer a module, `+
				`add "!MODULE" to the imports of every suite`, words.Few(5, left)))
	}
	return installs
}

func neverLoaded(install record.Job, jobs []record.Job) []string {
	return lists.Filter(install.Deferred, func(name string) bool {
		return !slices.ContainsFunc(jobs, func(j record.Job) bool {
			sameBuild := j.Lane == install.Lane && slices.Equal(j.Tested, install.Tested)
			return sameBuild && j.Status == record.Passed && slices.Contains(j.Loaded, name)
		})
	})
}

func allPassed(lane string, required []plan.Required, jobs []record.Job) bool {
	return !slices.ContainsFunc(required, func(r plan.Required) bool {
		return r.Lane == lane && !slices.ContainsFunc(jobs, func(j record.Job) bool {
			return j.JobID == r.JobID && sound(j)
		})
	})
}
