package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

// lessWhatPassed gives the pipeline for what the stored run has left to do, and the jobs that stand as they are.
func (p Pipeline) lessWhatPassed() (_ Pipeline, standing results) {
	// A job's definition says neither.
	alike := p.Stored.Tier == p.Plan.Tier && p.Stored.Local == p.Plan.Options.Local
	for _, earlier := range p.storedJobs() {
		i := slices.IndexFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.ID == earlier.JobID })
		lane, _ := p.Plan.Lane(earlier.Lane)
		built, _ := p.Stored.Passed(earlier.Lane)
		passed := earlier.Clean() && slices.Equal(earlier.Tested, built.Products())
		if i < 0 || !alike || !p.Stored.Holds(lane) || !passed && !earlier.HadNothingToRun() {
			continue
		}
		if earlier.Definition.Differences(p.Plan.Jobs[i].Definition) == "" {
			standing.jobs = append(standing.jobs, earlier)
		}
	}
	return p.beside(standing)
}

// beside gives the pipeline for all but the jobs that stand, and adds to those what else is to be kept of the stored run.
// In that pipeline, the stored jobs are the earlier tries of those that run again.
func (p Pipeline) beside(standing results) (Pipeline, results) {
	stands := map[string]bool{}
	for _, lane := range p.Plan.Lanes {
		stands[lane.Name] = p.Stored.Holds(lane)
	}
	for _, job := range standing.jobs {
		stands[job.String()] = true
	}

	rest, run := *p.Stored, *p.Stored.Run
	run.Builds, run.Installs, run.Jobs = slices.Clone(run.Builds), nil, nil
	for i, build := range run.Builds {
		if build.Status.Broke() && !p.Stored.Closed(build.Lane) {
			run.Builds[i].Log = p.Artifacts.SetAsideLog(build.Log)
		}
	}
	for _, earlier := range p.Stored.AllJobs() {
		if earlier.Status.Broke() && !stands[earlier.String()] {
			earlier = p.Artifacts.SetAside(earlier)
		}
		run.Jobs = append(run.Jobs, earlier)
	}
	standing.warnings = append(standing.warnings, p.failedBefore()...)
	run.Hooks = slices.DeleteFunc(slices.Clone(run.Hooks), func(h record.Hook) bool { return h.Status != record.Passed || !stands[h.After] })
	rest.Run = &run
	p.Stored, p.Plan = &rest, p.Plan.Without(func(id plan.JobID) bool { return stands[id.String()] })
	return p, standing
}

// failedBefore keeps the failures of the stored run's hooks and targets, which have no tries of their own.
func (p Pipeline) failedBefore() (warnings []string) {
	const lead = "in an earlier try of this run, "
	for _, warning := range p.Stored.Warnings {
		if strings.HasPrefix(warning, lead) {
			warnings = append(warnings, warning)
		}
	}
	for _, h := range p.Stored.Hooks {
		if h.Status.Broke() {
			log := words.Prefixed("; log: ", p.Artifacts.SetAsideLog(h.Log))
			warnings = append(warnings, fmt.Sprintf("%shook %s after %s failed: %s%s", lead, h.Name, h.After, h.Reason, log))
		}
	}
	for _, t := range p.Stored.Publishes {
		if t.Status.Broke() {
			warnings = append(warnings, fmt.Sprintf("%starget %s failed: %s", lead, t.Target, t.Reason))
		}
	}
	return warnings
}

// afterStored is the job as the latest try of the stored run's, if there is one.
func (p Pipeline) afterStored(job record.Job) record.Job {
	return job.After(p.Stored.Job(job.JobID))
}

// heard gives the stored run's call of a hook for something that still stands, so that it is not told twice.
func (p Pipeline) heard(name, after string) (record.Hook, bool) {
	if p.Stored != nil {
		if i := slices.IndexFunc(p.Stored.Hooks, func(h record.Hook) bool { return h.Name == name && h.After == after }); i >= 0 {
			return p.Stored.Hooks[i], true
		}
	}
	return record.Hook{}, false
}

// toCompile is ForBuild unless the call has brought the build of every lane.
func (p Pipeline) toCompile() plan.Needs {
	if slices.ContainsFunc(p.Plan.Lanes, func(lane plan.Lane) bool { return !p.Stored.Settles(lane) }) {
		return plan.ForBuild
	}
	return 0
}
