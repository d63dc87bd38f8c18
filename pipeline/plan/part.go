package plan

import "slices"

// Without is the plan less some jobs, for which no other waits any longer. It requires as much as before.
func (p *Plan) Without(leftOut func(JobID) bool) *Plan {
	part := *p
	part.Jobs, part.Elsewhere = nil, slices.Clone(p.Elsewhere)
	for _, job := range p.Jobs {
		if leftOut(job.ID) {
			part.Elsewhere = append(part.Elsewhere, job)
		} else {
			job.Needs = slices.DeleteFunc(slices.Clone(job.Needs), leftOut)
			part.Jobs = append(part.Jobs, job)
		}
	}
	return &part
}

// AllJobs are those of the run, whichever call does them.
func (p *Plan) AllJobs() []Job { return slices.Concat(p.Jobs, p.Elsewhere) }

// OfLanes is the plan for some lanes, which come before their companions, and those of their jobs that are wanted.
func (p *Plan) OfLanes(wanted func(JobID) bool, lanes ...string) *Plan {
	whole := *p
	whole.Jobs, whole.Elsewhere = p.AllJobs(), nil
	part := whole.Without(func(id JobID) bool { return !slices.Contains(lanes, id.Lane) || !wanted(id) })
	part.Lanes = withCompanions(p.Lanes, lanes...)
	return part
}

// Only is the plan for one lane and one of its jobs. For a build or an install it has no job.
func (p *Plan) Only(id JobID) *Plan {
	return p.OfLanes(func(other JobID) bool { return other == id }, id.Lane)
}

// Step finds the step that a record names. One that a list printed is made anew, since the list may not print it again.
func (j Job) Step(name string) (step Step, found bool) {
	all := slices.Concat(j.Before, j.Steps)
	if i := slices.IndexFunc(all, func(s Step) bool { return s.Name == name && !s.Lists }); i >= 0 {
		return all[i], true
	}
	if i := slices.IndexFunc(all, func(s Step) bool { return s.Lists }); i >= 0 {
		return all[i].listed(name), true
	}
	return step, false
}

// Strictly is the job with no second try and no command after a failure. It has the
// other shards' tests too, since a test may belong to another shard at another commit.
func (j Job) Strictly() Job {
	j.Suite.Retries, j.Suite.Shards, j.Suite.FailFast, j.Steps = 0, 1, true, slices.Clone(j.Steps)
	j.accept = ""
	for i := range j.Steps {
		j.Steps[i].Retries = 0
	}
	return j
}

// CommonRunner has the labels for a job that makes the images of all lanes:
// those of [build], or else of the first lane.
func (p *Plan) CommonRunner() []string {
	if len(p.Config.RunsOn) > 0 {
		return p.Config.RunsOn
	}
	return p.Lanes[0].RunsOn
}

// HasLists reports whether any job of the run has a list.
func (p *Plan) HasLists() bool { return slices.ContainsFunc(p.AllJobs(), Job.HasList) }

// HasMetrics reports whether a lane has a job with metrics. With no name it asks that of all lanes.
func (p *Plan) HasMetrics(lane string) bool {
	return slices.ContainsFunc(p.AllJobs(), func(j Job) bool {
		return len(j.Suite.Metrics) > 0 && (lane == "" || j.ID.Lane == lane)
	})
}

// GuardsMetrics reports whether a regression would fail any job of the run.
func (p *Plan) GuardsMetrics() bool {
	return slices.ContainsFunc(p.AllJobs(), func(j Job) bool { return j.Suite.AllowedLoss() > 0 })
}

// Running is the job with that command in place of its own, which is all that it is judged by.
func (j Job) Running(command string) Job {
	j.Steps, j.Narrowed = []Step{{Name: command, Run: command, Timeout: j.Suite.Timeout}}, true
	j.ID.Shard, j.Needs, j.Suite.Required, j.optionalLane = 0, nil, true, false
	j.Suite.MaxRegression = ""
	return j.Strictly()
}
