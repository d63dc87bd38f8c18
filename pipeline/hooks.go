package pipeline

import (
	"context"
	"path"
	"slices"

	"nightwheel/pipeline/job/hook"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
)

func (p Pipeline) hooksAfterBuild(ctx context.Context, lane builtLane) results {
	if lane.outcome.Status == record.Skipped {
		return results{} // no part of the night has built it
	}
	return p.callHooks(ctx, "build", lane.Name, lane.Planned(), func(results) record.Run { return p.part(lane.outcome, lane) })
}

// hooksAfterJobs tells of those of the jobs that are the lane's.
func (p Pipeline) hooksAfterJobs(ctx context.Context, lane builtLane, jobs ...record.Job) (r results) {
	for _, job := range jobs {
		if job.Lane == lane.Name {
			r = sum(r, p.callHooks(ctx, "job", job.String(), lane.Planned(), func(results) record.Run { return p.part(job.Outcome, lane, job) }))
		}
	}
	return r
}

// hooksAfterRun lets each hook see how those before it ended.
func (p Pipeline) hooksAfterRun(ctx context.Context, all results) results {
	return p.callHooks(ctx, "run", "", p.Plan.Lanes[0], func(told results) record.Run { return p.report(sum(all, told)).Record })
}

// part is the record of one lane, or one of its jobs, with that part's status.
func (p Pipeline) part(outcome record.Outcome, lane builtLane, jobs ...record.Job) record.Run {
	run := p.report(sum(lane.results(), results{swaps: lane.Swaps, jobs: jobs})).Record
	run.Outcome = outcome
	return run
}

// callHooks calls the hooks that wait for this kind of event, one after the other. It makes no record if there are none.
// In a night that is spread, the last part tells them of all.
func (p Pipeline) callHooks(ctx context.Context, kind, subject string, lane plan.Lane, results1 func(told results) record.Run) (r results) {
	for _, planned := range p.Plan.Hooks {
		if !slices.Contains(planned.After, kind) || p.Part.Partial() {
			continue
		}
		if earlier, told := p.heard(planned.Name, subject); told {
			r.hooks = append(r.hooks, earlier)
			continue
		}
		event := hook.Event{Kind: kind, Subject: subject, Variables: p.Plan.Env(lane)}
		var called record.Hook
		outcome := p.Steps.do(ctx, "hooks", planned.Name+" after "+event.After(), func(ctx context.Context) (err error) {
			if event.Results, err = p.redactedCopy(results1(r)); err != nil {
				return err
			}
			// A hook may publish the kept files that it gets.
			withheld, err := p.Artifacts.Withhold(path.Join("kept", subject))
			if r.warnings = append(r.warnings, withheld...); err != nil {
				return err
			}
			called, err = p.Hooks.Call(ctx, planned, event)
			return err
		})
		called.Name, called.After, called.Required, called.Outcome = planned.Name, event.After(), planned.Required && (kind == "run" || lane.Required), outcome
		r.hooks = append(r.hooks, called)
	}
	return r
}

// redactedCopy shares nothing with the record, which the gate has yet to judge.
func (p Pipeline) redactedCopy(run record.Run) (record.Run, error) {
	text, err := run.JSON()
	if err != nil {
		return run, err
	}
	own, err := record.Read(text)
	if err != nil {
		return run, err
	}
	own.Redact(p.Steps.Redactor)
	return *own, nil
}
