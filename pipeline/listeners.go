package pipeline

import (
	"context"

	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/target"
)

// lastHeard asks the books and the engine, since a site may be the very thing that was down.
// A listener that is new takes the last night's commit as known, but not that it was red.
func (p Pipeline) lastHeard(earlier health.Nights, all results) inventory.Heard {
	heard := inventory.Heard{}
	if p.Plan.Facts.IsRelease() {
		return heard
	}
	for _, night := range earlier {
		heard.Add(night.Heard)
	}
	for _, lane := range all.lanes() {
		for _, night := range lane.Cache.Nights {
			heard.Add(night.Heard)
		}
	}
	for _, planned := range p.Plan.Listeners {
		if len(earlier) > 0 {
			heard.Add(inventory.Heard{planned.Name: {Commit: earlier[0].Commit}})
		}
	}
	return heard
}

// tellAll also gives what each listener knows afterwards.
func (p Pipeline) tellAll(ctx context.Context, night health.Night, before inventory.Heard) results {
	r := results{heard: inventory.Heard{}}
	for _, planned := range p.Plan.Listeners {
		v, state := visit{target: planned.Name, Outcome: record.Outcome{Status: record.Skipped, Reason: planned.Reason}}, before[planned.Name]
		if planned.Promotes {
			v = p.tell(ctx, planned, health.News{Night: p.withCommits(ctx, night, state.Commit), WasRed: state.Red, Release: p.Plan.Facts.IsRelease()})
			if v.Status == record.Passed {
				state = inventory.State{Red: night.Red(), Commit: night.Commit, At: night.Ended}
			}
			r.heard[planned.Name], r.memorable = state, !p.Plan.Facts.IsRelease()
		}
		if p.Plan.Facts.Publish {
			r.visits = append(r.visits, v)
		}
	}
	return r
}

func (p Pipeline) tell(ctx context.Context, planned plan.Target, news health.News) visit {
	v := visit{target: planned.Name}
	v.Outcome = p.Steps.do(ctx, "promote", "tell "+planned.Name, func(ctx context.Context) error {
		listener, err := p.openListener(planned)
		if err != nil {
			return err
		}
		note, err := listener.Tell(ctx, news)
		if err == nil {
			v.notes = []string{note}
		}
		return err
	})
	return v
}

func (p Pipeline) openListener(planned plan.Target) (target.Listener, error) {
	if err := p.Plan.Opens(planned); err != nil {
		return nil, err
	}
	return p.Targets.OpenListener(planned)
}
