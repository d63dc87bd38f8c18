package pipeline

import (
	"context"
	"path"
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job/hook"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
)

// hookCalls are those that followed one event, and the warnings that came with them.
type hookCalls struct {
	records  []record.Hook
	warnings []string
}

func (l lane) withHooks(calls hookCalls) lane {
	l.hooks, l.warnings = slices.Concat(l.hooks, calls.records), slices.Concat(l.warnings, calls.warnings)
	return l
}

func (p Pipeline) runBuildHooks(ctx context.Context, s state, l lane) lane {
	if l.outcome.Status == record.Skipped {
		return l // no part of the night has built it
	}
	return l.withHooks(p.callLaneHooks(ctx, s, l, "build", l.Name))
}

// callLaneHooks tells of a lane's build, or of that job.
// A hook that has passed after it in an earlier try is not told twice.
func (p Pipeline) callLaneHooks(
	ctx context.Context, s state, l lane, kind, subject string, job ...record.Job,
) (calls hookCalls) {
	for _, planned := range p.hooksAfter(kind) {
		same := func(h record.Hook) bool { return h.Name == planned.Name && h.After == subject }
		earlier, told := lists.Find(p.Hooks, same)
		if told {
			calls.records = append(calls.records, earlier)
		}
		if told || s.stopped() {
			continue
		}
		alone := lane{work: l.work, Result: l.Result, outcome: l.outcome, jobs: job}
		part := p.record(state{swaps: s.swaps}.withLanes([]lane{alone}))
		part.Outcome = l.outcome
		if len(job) > 0 {
			part.Outcome = job[0].Outcome
		}
		event := hook.Event{Kind: kind, Subject: subject, Variables: l.Variables, Results: part}
		called, warnings := p.callHook(ctx, planned, event)
		called.Required = gate.HookCounts(planned, l.Planned())
		calls.records, calls.warnings = append(calls.records, called), append(calls.warnings, warnings...)
	}
	return calls
}

// runHooks tells of the whole run, and lets each hook see how those before it ended.
func (p Pipeline) runHooks(ctx context.Context, s state) state {
	for _, planned := range p.hooksAfter("run") {
		called, warnings := p.callHook(ctx, planned,
			hook.Event{Kind: "run", Variables: s.lanes[0].Variables, Results: p.record(s)})
		called.Required = planned.Required
		s.run.Hooks = slices.Concat(s.run.Hooks, []record.Hook{called})
		s = s.withWarnings(warnings...)
	}
	return s
}

// hooksAfter gives those that wait for a kind of event. In a night that is spread, the last part tells them of all.
func (p Pipeline) hooksAfter(kind string) []config.Hook {
	return lists.Filter(p.Plan.Hooks, func(h config.Hook) bool { return p.Ends && slices.Contains(h.After, kind) })
}

func (p Pipeline) callHook(
	ctx context.Context, planned config.Hook, event hook.Event,
) (called record.Hook, warnings []string) {
	outcome := p.Steps.do(ctx, "hooks", planned.Name+" after "+event.After(), func(ctx context.Context) (err error) {
		if event.Results, err = p.redacted(event.Results); err != nil {
			return err
		}
		// A hook may publish the kept files that it gets.
		if warnings, err = p.Artifacts.Withhold(path.Join("kept", event.Subject)); err != nil {
			return err
		}
		called, err = p.HookRunner.Call(ctx, planned, event)
		return err
	})
	called.Name, called.After, called.Outcome = planned.Name, event.After(), outcome
	return called, warnings
}
