package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

// install runs the job that every lane with wheels has, whatever its suites are.
func (p Pipeline) install(ctx context.Context, lane builtLane, command string) (result record.Job) {
	var suites []config.Suite
	for _, suite := range p.Plan.Config.Suites {
		if slices.ContainsFunc(p.Plan.Required, func(j plan.Required) bool { return j.Lane == lane.Name && j.Suite == suite.Name }) {
			suites = append(suites, suite)
		}
	}
	outcome := p.Steps.do(ctx, "install", lane.Name, func(ctx context.Context) (err error) {
		result, err = p.Tester.Install(ctx, lane.Result, command, suites)
		return err
	})
	result.JobID, result.Required, result.Outcome = plan.InstallJob(lane.Name), lane.Required, outcome
	return p.afterStored(result)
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
func (p Pipeline) test(ctx context.Context, lane builtLane, installs []record.Job, broken map[string]error) results {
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
			var result record.Job
			if skip := cmp.Or(unfit, whySkipped(job, func(id plan.JobID) record.Job { return ran[id]().jobs[0] })); skip != "" {
				result = p.recordOf(job, record.Job{}, record.Outcome{Status: record.Skipped, Reason: skip})
			} else {
				result = p.runJob(ctx, job, lane, broken[job.ID.Platform])
			}
			return sum(results{jobs: []record.Job{result}}, p.hooksAfterJobs(ctx, lane, result))
		})
	}
	return sum(each(jobs, func(job plan.Job) results { return ran[job.ID]() })...)
}

// whyUnfit says why none of a lane's jobs can run, if so.
func whyUnfit(built bool, installs []record.Job) string {
	if slices.ContainsFunc(installs, func(j record.Job) bool { return j.Status != record.Passed }) {
		return "the wheels do not install for a user"
	}
	return words.When(!built, "the lane was not built")
}

// whySkipped asks for the records of the jobs that this one needs.
func whySkipped(job plan.Job, recordOf func(plan.JobID) record.Job) string {
	skip := job.Skip
	for _, id := range job.Needs {
		if needed := recordOf(id); needed.Status != record.Passed && !needed.HadNothingToRun() {
			skip = cmp.Or(skip, fmt.Sprintf("it needs %s, which did not pass", id))
		}
	}
	return skip
}

func (p Pipeline) runJob(ctx context.Context, job plan.Job, lane builtLane, broken error) record.Job {
	var happened record.Job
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
func (p Pipeline) recordOf(job plan.Job, result record.Job, outcome record.Outcome) record.Job {
	result.JobID, result.Definition, result.Outcome = job.ID, job.Definition, outcome
	result.Required = job.Decisive() && !result.HadNothingToRun()
	return p.afterStored(result)
}

// storedJobs are those of the earlier runs. It is this config that says which are required.
func (p Pipeline) storedJobs() []record.Job {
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
