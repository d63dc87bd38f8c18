package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/progress"
)

// warmUp starts on the environment of a lane's first job.
func (p Pipeline) warmUp(ctx context.Context, s state, l lane) lane {
	var group sync.WaitGroup
	first, runs := lists.Find(p.Plan.Jobs, func(j plan.Job) bool { return j.ID.Lane == l.Name && j.Skip == "" })
	if built := l.Result; runs && l.ok() && !s.stopped() {
		group.Go(func() { p.Tester.Warm(ctx, first, built) })
	}
	l.warmedUp = group.Wait
	return l
}

// test asks for a lane's jobs, which the runners start as machines come free. The hooks hear of each as it ends.
func (p Pipeline) test(ctx context.Context, s state, l lane) lane {
	defer l.warmedUp()
	type ended struct {
		record.Job
		hooks hookCalls
	}
	jobs := lists.Filter(p.Jobs, func(j work.Job) bool { return j.ID.Lane == l.Name })
	earlierNights := s.history().Lanes()
	// Each of these runs its job, or waits for that.
	ends := make([]func() ended, len(jobs))
	resultOf := func(id plan.JobID) record.Job {
		return ends[slices.IndexFunc(jobs, func(j work.Job) bool { return j.ID == id })]().Job
	}
	for i, job := range jobs {
		ends[i] = sync.OnceValue(func() ended {
			_, unfit := l.unfit[job.ID]
			for k, earlier := range jobs[:i] {
				if runner.Follows(job.Job, earlier.Job) && !unfit {
					ends[k]()
				}
			}
			result := job.Stored
			if job.Action == work.Do {
				job.Expected = earlierNights.Duration(l.Name, job.ID.InLane())
				tried := p.try(ctx, s, l, gate.Admit(job.Job, l.installed, resultOf))
				result = gate.ReviewTry(job.Job, tried, job.Stored)
				s.noteJob(result, hookCalls{}) // a hook may take long
			}
			hooks := p.callLaneHooks(ctx, s, l, "job", result.String(), result)
			s.noteJob(result, hooks)
			return ended{result, hooks}
		})
	}
	for _, e := range lists.MapAtOnce(ends, func(end func() ended) ended { return end() }) {
		l.jobs = append(l.jobs, e.Job)
		l = l.withHooks(e.hooks)
	}
	return l
}

// try runs a job, if it can run.
func (p Pipeline) try(ctx context.Context, s state, l lane, job plan.Job) (result record.Job) {
	switch {
	case s.stopped():
		result.Outcome = notRun
	case !l.ok() && l.work.Action == work.Reuse && p.Part.Partial():
		// The night will show the build as its own part has seen it.
		result.Outcome = outcomeOf(fmt.Errorf("lane %s on %s: %s", l.Name, job.ID.Platform, l.outcome.Reason))
	case !l.ok():
		result.Outcome = record.Outcome{Status: record.Skipped, Reason: "the lane was not built"}
	case l.unfit[job.ID].Status != "":
		result.Outcome = l.unfit[job.ID]
	case job.Skip != "":
		result.Outcome = record.Outcome{Status: record.Skipped, Reason: job.Skip}
	default:
		var outcome record.Outcome
		result, outcome = p.runJob(ctx, "test", job.ID.String(), func(ctx context.Context) (record.Job, error) {
			if broken := s.broken[job.ID.Platform]; broken != nil {
				return record.Job{}, broken
			} else if p.Terminal != nil {
				return record.Job{}, p.Tester.Shell(ctx, job, l.Result, *p.Terminal)
			}
			return p.Tester.Test(progress.WithShown(ctx, p.ShowsOutput), job, l.Result)
		})
		result.Outcome = outcome
	}
	return result
}

// runJob runs a job or an install as a step, as often as the work says.
func (p Pipeline) runJob(
	ctx context.Context, stage, name string, run func(context.Context) (record.Job, error),
) (record.Job, record.Outcome) {
	for repeat := 0; ; repeat++ {
		var result record.Job
		outcome := p.Steps.do(ctx, stage, name, func(ctx context.Context) (err error) {
			result, err = run(ctx)
			return err
		})
		outcome.Seconds = max(0, outcome.Seconds-result.Waited)
		if outcome.Status != record.Passed || repeat >= p.Repeats {
			return result, outcome
		}
	}
}
