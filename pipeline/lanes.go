package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
)

// preparedLane is a lane with its images, and builtLane one with its build. Each says how all has gone so far.
type (
	preparedLane struct {
		build.Lane
		outcome record.Outcome
	}
	builtLane struct {
		build.Result
		outcome record.Outcome
	}
)

func (l builtLane) ok() bool { return l.outcome.Status == record.Passed }

func (l builtLane) results() results {
	return results{builds: []record.Build{l.Record(l.outcome)}, built: []build.Result{l.Result}, warnings: slices.Concat(l.Cautions, l.Warnings)}
}

func imagesOf(prepared []preparedLane) []build.Lane {
	lanes := make([]build.Lane, len(prepared))
	for i, lane := range prepared {
		lanes[i] = lane.Lane
	}
	return lanes
}

// slots let as many lanes work at once as build.parallel says.
type slots chan struct{}

func (s slots) take() (release func()) {
	s <- struct{}{}
	return func() { <-s }
}

func (p Pipeline) request(lane plan.Lane, swaps []build.Swap, toBuild bool) build.Request {
	earlier, _ := p.Stored.Passed(lane.Name)
	return build.Request{Lane: lane, Variables: p.Plan.Env(lane), Swaps: swaps, ToBuild: toBuild, HandsOn: p.handsOn, Pulls: earlier.Pushed}
}

// bare gives the lanes without their images.
func (p Pipeline) bare(swaps []build.Swap) []preparedLane {
	return each(p.Plan.Lanes, func(lane plan.Lane) preparedLane {
		return preparedLane{build.Lane{Request: p.request(lane, swaps, false)}, outcomeOf(nil)}
	})
}

// prepare makes the images of all lanes.
func (p Pipeline) prepare(ctx context.Context, swaps []build.Swap, toBuild bool) []preparedLane {
	free := make(slots, p.Plan.Config.Parallel)
	return each(p.Plan.Lanes, func(planned plan.Lane) (lane preparedLane) {
		lane.Request = p.request(planned, swaps, toBuild && !p.Stored.Settles(planned))
		if planned.IsCompanion && !lane.ToBuild {
			return preparedLane{lane.Lane, outcomeOf(nil)} // nothing else runs in its image
		}
		defer free.take()()
		lane.outcome = p.Steps.do(ctx, "image", planned.Name, func(ctx context.Context) (err error) {
			lane.Lane, err = p.Builder.Prepare(ctx, lane.Request)
			return err
		})
		return lane
	})
}

// compile gives for each lane the function that builds it, or waits for its build.
func (p Pipeline) compile(ctx context.Context, lanes []preparedLane) []func() builtLane {
	free := make(slots, p.Plan.Config.Parallel)
	built, compiled, joined := make([]func() builtLane, len(lanes)), make([]func() builtLane, len(lanes)), make([]func() builtLane, len(lanes))
	for i, prepared := range lanes {
		built[i] = sync.OnceValue(func() builtLane {
			j := prepared.Elder(p.Plan.Lanes)
			if j >= 0 && prepared.outcome.Status == record.Passed && !p.Stored.Settles(prepared.Planned()) && built[j]().ok() {
				if taken, serves := prepared.Take(built[j]().Result); serves {
					return builtLane{taken, prepared.outcome}
				}
			}
			return p.build(ctx, prepared, free)
		})
		compiled[i] = sync.OnceValue(func() builtLane {
			lane := built[i]()
			if len(lane.Companions) > 0 && p.Stored.Settles(lane.Planned()) {
				return lane
			}
			shared, clash := lane.Share(p.Plan.Lanes[:i], func(j int) []*wheel.Wheel { return compiled[j]().Wheels })
			return builtLane{shared, inSequence(lane.outcome, outcomeOf(clash))}
		})
		joined[i] = sync.OnceValue(func() builtLane {
			lane := compiled[i]()
			for j, other := range lanes {
				if lane.ok() && slices.Contains(lane.Companions, other.Name) && !p.Stored.Settles(lane.Planned()) {
					lane = lane.joinedBy(compiled[j]())
				}
			}
			return lane
		})
	}
	return joined
}

// joinedBy leaves the lane no wheel unless it has those of every package.
func (l builtLane) joinedBy(companion builtLane) builtLane {
	outcome := record.Outcome{Status: record.Skipped, Reason: "it goes with the wheels of lane " + companion.Name + ", which was not built"}
	if companion.ok() {
		var err error
		l.Result, err = l.Join(companion.Result)
		outcome = outcomeOf(err)
	}
	if l.outcome = inSequence(l.outcome, outcome); !l.ok() {
		l.Wheels, l.Sdists = nil, nil
	}
	return l
}

func (p Pipeline) build(ctx context.Context, prepared preparedLane, free slots) builtLane {
	lane := builtLane{build.Result{Lane: prepared.Lane}, prepared.outcome}
	if p.Stored.Settles(lane.Planned()) {
		return p.storedBuild(prepared)
	} else if !lane.ok() {
		return lane
	}
	defer free.take()()
	outcome := p.Steps.do(ctx, "build", lane.Name, func(ctx context.Context) (err error) {
		lane.Result, err = p.withoutLeaks(p.Builder.Build(ctx, prepared.Lane))
		return err
	})
	return builtLane{lane.Result, inSequence(prepared.outcome, outcome)}
}

// withoutLeaks fails a build whose files hold a secret, and drops them, since even those of a failed build are kept.
func (p Pipeline) withoutLeaks(built build.Result, err error) (build.Result, error) {
	if leak := built.CheckDists(p.Artifacts); leak != nil {
		built.Wheels, built.Sdists = nil, nil
		return built, errors.Join(err, leak)
	}
	return built, err
}

// storedBuild takes a lane's wheels from the earlier call, in place of a compile.
func (p Pipeline) storedBuild(prepared preparedLane) builtLane {
	if p.Stored.Closed(prepared.Name) && !p.Stored.Holds(prepared.Planned()) {
		result, outcome := p.Stored.Reported(prepared.Lane)
		return builtLane{result, outcome}
	}
	if prepared.outcome.Status != record.Passed {
		return builtLane{build.Result{Lane: prepared.Lane}, prepared.outcome}
	}
	result, took, err := p.Stored.Build(prepared.Lane)
	result, err = p.withoutLeaks(result, err) // the earlier call may have had fewer secrets
	outcome := outcomeOf(err)
	outcome.Seconds = took
	return builtLane{result, outcome}
}

// stage puts a lane's build on every target that is sound and on the run's own site, and installs it from there as a user would.
// A target's failure is the target's own; the lane fails only if nothing can serve its wheels, or in place of the night if it is optional.
func (p Pipeline) stage(ctx context.Context, lane builtLane, targets []openTarget) (_ builtLane, r results) {
	if !lane.ok() || lane.IsCompanion {
		return lane, r
	}
	served := false
	for _, t := range targets {
		if t.checked.Status != record.Passed {
			continue
		}
		v := visit{target: t.planned.Name}
		v.Outcome = p.Steps.do(ctx, "stage", lane.Name+" on "+t.planned.Name, func(ctx context.Context) error {
			staged, err := t.Stage(ctx, lane.Result)
			v.notes, v.staged, served = staged.Notes, append(v.staged, staged), served || staged.Served
			return err
		})
		switch {
		case v.Status == record.Passed || lane.Required:
			r.visits = append(r.visits, v)
		case t.planned.Required:
			v.Reason = "on " + v.target + ": " + v.Reason
			return builtLane{lane.Result, inSequence(lane.outcome, v.Outcome)}, r
		default:
			r.warnings = append(r.warnings, v.target+" did not take the optional lane "+lane.Name+": "+v.Reason)
		}
	}
	if !lane.Wheel {
		return lane, r
	}
	var command string
	outcome := p.Steps.do(ctx, "stage", lane.Name, func(ctx context.Context) (err error) {
		command, err = p.Site.Stage(ctx, lane.Result, p.Plan.Options.BuildOnly && !served)
		return err
	})
	if lane.outcome = inSequence(lane.outcome, outcome); lane.ok() && !p.Plan.Options.BuildOnly {
		r.installs = []record.Job{p.install(ctx, lane, command)}
	}
	return lane, r
}
