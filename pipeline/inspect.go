package pipeline

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/lists"
)

// Verify builds each lane with its compiler cache and without, and names the files that differ.
func (p Pipeline) Verify(ctx context.Context) (string, error) {
	s := p.makeSdists(ctx, p.makeImages(ctx, p.checkInputs(ctx, state{})))
	if s.stopped() {
		return "", errors.New(strings.Join(s.run.Errors, "\n"))
	}
	free := make(slots, p.Plan.Config.Parallel)
	outcomes := lists.MapAtOnce(s.lanes, func(lane lane) record.Outcome {
		if lane.outcome.Status != record.Passed {
			return lane.outcome
		}
		defer free.take()()
		var agreed string
		outcome := p.Steps.do(ctx, "verify", lane.Name, func(ctx context.Context) (err error) {
			agreed, err = p.Builder.Verify(ctx, lane.Lane)
			return err
		})
		outcome.Reason = cmp.Or(outcome.Reason, agreed)
		return outcome
	})

	text, verified := "", true
	for i, outcome := range outcomes {
		text += s.lanes[i].Name + ": " + outcome.Reason + "\n"
		verified = verified && outcome.Status == record.Passed
	}
	if !verified {
		return "", errors.New("not every lane is verified\n\n" + text)
	}
	return text, nil
}

// Image gives the container in which a lane builds, with the source in place.
func (p Pipeline) Image(ctx context.Context, name string) (container.Container, error) {
	lane, planned := p.Plan.Lane(name)
	if !planned {
		return nil, config.Unknown("lane", name,
			lists.MapAtOnce(p.Plan.Lanes, func(lane plan.Lane) string { return lane.Name }))
	}
	p.Needs = 0 // a shell gets no secret
	s := p.checkInputs(ctx, state{})
	if s.stopped() {
		return nil, errors.New(strings.Join(s.run.Errors, "\n"))
	}
	return p.Builder.Shell(ctx, build.Request{Lane: lane, Variables: p.Plan.Env(lane), Swaps: s.swaps, ToBuild: true})
}
