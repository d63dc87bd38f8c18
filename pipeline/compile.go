package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
)

// planCompiles says how each lane gets its wheels. Lanes wait for each other only where one may take another's.
func (p Pipeline) planCompiles(ctx context.Context, s state) state {
	free := make(slots, p.Plan.Config.Parallel)
	// A lane's own wheels, then those that count for it among its rivals', then those with its companions'.
	own, picked, joined := map[string]func() lane{}, map[string]func() lane{}, map[string]func() lane{}
	for _, l := range s.lanes {
		own[l.Name] = sync.OnceValue(func() lane {
			switch {
			case l.work.Action != work.Do:
				return p.takeStored(ctx, l)
			case s.stopped() || !l.ok():
				return l.then(notRun)
			}
			if older, is := own[l.ABI3Source(p.Plan.Lanes)]; is && older().ok() {
				if taken, serves := l.Take(older().Result); serves {
					l.Result = taken
					return l
				}
			}
			return p.build(ctx, l, free)
		})
		picked[l.Name] = sync.OnceValue(func() lane { return pickWheels(own[l.Name](), own) })
		joined[l.Name] = sync.OnceValue(func() lane {
			built := picked[l.Name]()
			for _, name := range l.Companions {
				if built.ok() && l.work.Action == work.Do {
					built = join(built, picked[name]())
				}
			}
			return built
		})
	}
	s.compiled = joined
	return s
}

// compile builds the lane, or waits for that if another has asked first.
func (Pipeline) compile(_ context.Context, s state, l lane) lane { return s.compiled[l.Name]() }

func (p Pipeline) build(ctx context.Context, l lane, free slots) lane {
	defer free.take()()
	outcome := p.Steps.do(ctx, "build", l.Name, func(ctx context.Context) (err error) {
		l.Result, err = p.withoutLeaks(p.Builder.Build(ctx, l.Lane))
		return err
	})
	return l.then(outcome)
}

// withoutLeaks fails a build whose files hold a secret, and drops them, since even those of a failed build are kept.
func (p Pipeline) withoutLeaks(built build.Result, err error) (build.Result, error) {
	if leak := built.CheckDists(p.Artifacts); leak != nil {
		built.Wheels, built.Sdists = nil, nil
		return built, errors.Join(err, leak)
	}
	return built, err
}

// takeStored puts an earlier call's build in place of a compile.
func (p Pipeline) takeStored(ctx context.Context, l lane) lane {
	w := l.work
	switch {
	case w.Action == work.Report:
		l.Result, l.outcome = l.Recorded(w.Stored, false), w.Stored.Outcome
		return l
	case !l.ok() || w.Fault != nil:
		return l.then(outcomeOf(w.Fault))
	}
	stored := l.Recorded(w.Stored, w.Retested)
	stored.Wheels, stored.Sdists, stored.Audits = w.Wheels, w.Sdists, w.Audits
	var err error
	if l.Runtime.Exists() {
		stored, err = p.Builder.Audit(ctx, stored)
	}
	l.Result, err = p.withoutLeaks(stored, err) // the earlier call may have had fewer secrets
	l.outcome = outcomeOf(err)
	l.outcome.Seconds = w.Stored.Seconds
	return l
}

func pickWheels(l lane, built map[string]func() lane) lane {
	wheels, clash := plan.PickWheels(l.Planned(), l.Wheels, l.work.Rivals, func(name string) []*wheel.Wheel {
		if rival, inCall := built[name]; inCall && rival().ok() {
			l.Audits = slices.Concat(l.Audits, rival().Audits)
			return rival().Wheels
		}
		return nil
	})
	if l.Wheels = wheels; clash != nil {
		return l.then(outcomeOf(job.Failed("%v", clash)))
	}
	return l
}

// join leaves the lane no wheel unless it has those of every package.
func join(l, companion lane) lane {
	outcome := record.Outcome{
		Status: record.Skipped,
		Reason: "it goes with the wheels of lane " + companion.Name + ", which was not built",
	}
	if companion.ok() {
		var err error
		l.Result, err = l.Join(companion.Result)
		outcome = outcomeOf(err)
	}
	if l = l.then(outcome); !l.ok() {
		l.Wheels, l.Sdists = nil, nil
	}
	return l
}
