package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/words"
)

// install runs the job that every lane with wheels has, whatever its suites are.
func (p Pipeline) install(ctx context.Context, lane builtLane, command string) (record report.Job) {
	var suites []config.Suite
	for _, suite := range p.Plan.Config.Suites {
		if slices.ContainsFunc(p.Plan.Required, func(j plan.Required) bool { return j.Lane == lane.Name && j.Suite == suite.Name }) {
			suites = append(suites, suite)
		}
	}
	outcome := p.Steps.do(ctx, "install", lane.Name, func(ctx context.Context) (err error) {
		record, err = p.Tester.Install(ctx, lane.Result, command, suites)
		return err
	})
	record.JobID, record.Required, record.Outcome = plan.InstallJob(lane.Name), lane.Required, outcome
	return p.afterStored(record)
}

// warm starts on the environment of a lane's first job.
func (p Pipeline) warm(ctx context.Context, lane builtLane) (wait func()) {
	var work sync.WaitGroup
	if i := slices.IndexFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.ID.Lane == lane.Name && j.Skip == "" }); i >= 0 && lane.ok() {
		work.Go(func() { p.Tester.Warm(ctx, p.Plan.Jobs[i], lane.Result) })
	}
	return work.Wait
}

// test runs a lane's jobs: platforms side by side, and on each the suites in the order of the config, or at once where there are hosts for that.
func (p Pipeline) test(ctx context.Context, lane builtLane, installs []report.Job, broken map[string]error) results {
	unfit := whyUnfit(lane.ok(), installs)
	jobs := slices.DeleteFunc(slices.Clone(p.Plan.Jobs), func(j plan.Job) bool { return j.ID.Lane != lane.Name })
	// Each of these runs its job and tells the hooks, or waits for that.
	ran := map[plan.JobID]func() results{}
	for i, job := range jobs {
		job.Deferred = deferredBy(installs)
		ran[job.ID] = sync.OnceValue(func() results {
			for _, earlier := range jobs[:i] {
				if earlier.ID.Platform == job.ID.Platform && !job.Beside(earlier) {
					ran[earlier.ID]()
				}
			}
			var record report.Job
			if skip := cmp.Or(unfit, whySkipped(job, func(id plan.JobID) report.Job { return ran[id]().jobs[0] })); skip != "" {
				record = p.recordOf(job, report.Job{}, report.Outcome{Status: report.Skipped, Reason: skip})
			} else {
				record = p.runJob(ctx, job, lane, broken[job.ID.Platform])
			}
			return sum(results{jobs: []report.Job{record}}, p.hooksAfterJobs(ctx, lane, record))
		})
	}
	return sum(each(jobs, func(job plan.Job) results { return ran[job.ID]() })...)
}

// whyUnfit says why none of a lane's jobs can run, if so.
func whyUnfit(built bool, installs []report.Job) string {
	if slices.ContainsFunc(installs, func(j report.Job) bool { return j.Status != report.Passed }) {
		return "the wheels do not install for a user"
	}
	return words.When(!built, "the lane was not built")
}

// whySkipped asks for the records of the jobs that this one needs.
func whySkipped(job plan.Job, recordOf func(plan.JobID) report.Job) string {
	skip := job.Skip
	for _, id := range job.Needs {
		if needed := recordOf(id); needed.Status != report.Passed && !needed.HadNothingToRun() {
			skip = cmp.Or(skip, fmt.Sprintf("it needs %s, which did not pass", id))
		}
	}
	return skip
}

func (p Pipeline) runJob(ctx context.Context, job plan.Job, lane builtLane, broken error) report.Job {
	var happened report.Job
	outcome := p.Steps.do(ctx, "test", job.ID.String(), func(ctx context.Context) (err error) {
		if broken != nil {
			return broken
		}
		happened, err = p.Tester.Test(ctx, job, lane.Result)
		return err
	})
	return p.recordOf(job, happened, outcome)
}

// recordOf adds to what happened in a job's containers which job that was, and how it ended.
func (p Pipeline) recordOf(job plan.Job, record report.Job, outcome report.Outcome) report.Job {
	record.JobID, record.Definition, record.Outcome = job.ID, job.Definition, outcome
	record.Required = job.Decisive() && !record.HadNothingToRun()
	return p.afterStored(record)
}

// storedJobs are those of the earlier runs. It is this config that says which are required.
func (p Pipeline) storedJobs() []report.Job {
	required := map[plan.JobID]bool{}
	for _, job := range p.Plan.Required {
		required[job.JobID] = !p.Plan.Optional(job.Lane)
	}
	jobs := slices.Clone(p.Stored.Jobs)
	for i, job := range jobs {
		jobs[i].Required = required[job.JobID] && !job.HadNothingToRun()
	}
	return jobs
}
