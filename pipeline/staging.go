package pipeline

import (
	"context"
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/target"
)

func (p Pipeline) stages(l lane) bool { return p.Staging && l.ok() && !l.IsCompanion }

// stageOnTargets puts a lane's build on every target that has passed its check.
func (p Pipeline) stageOnTargets(ctx context.Context, s state, l lane) lane {
	// A lane whose rival is built in another call would displace the wheel of that name which is tested.
	elsewhere := lists.Filter(l.work.Rivals, func(rival plan.Lane) bool { return s.compiled[rival.Name] == nil })
	if !p.stages(l) || s.stopped() || l.Yields(elsewhere) {
		return l
	}
	for _, t := range s.targets {
		if s.on(t.planned.Name).Status != record.Passed {
			continue
		}
		v := visit{target: t.planned.Name}
		v.Outcome = p.Steps.do(ctx, "stage", l.Name+" on "+v.target, func(ctx context.Context) error {
			staged, err := t.Stage(ctx, l.Result)
			v.notes, v.staged, v.served = staged.Notes, []target.Staged{staged}, staged.Served
			return err
		})
		switch blame := gate.BlameStaging(l.Planned(), t.planned); {
		case v.Status == record.Passed || blame == gate.BlameTarget:
		case blame == gate.BlameLane:
			v.Reason = "on " + v.target + ": " + v.Reason
			return l.then(v.Outcome)
		default:
			l.warnings = append(l.warnings, v.target+" did not take the optional lane "+l.Name+": "+v.Reason)
			v = visit{target: v.target, Outcome: outcomeOf(nil), incomplete: true}
		}
		l.visits = append(l.visits, v)
	}
	return l
}

// install puts the wheels on the run's own site,
// and runs the job that every lane with wheels has, whatever its suites are.
func (p Pipeline) install(ctx context.Context, s state, l lane) lane {
	if !p.stages(l) || !l.Wheel {
		return l
	}
	finish := func(result record.Job, outcome record.Outcome) lane {
		result.JobID, result.Required, result.Outcome = plan.InstallJob(l.Name), l.Required, outcome
		l.installed = result.After(l.work.Install)
		return l
	}
	if s.stopped() {
		return finish(record.Job{}, notRun) // the next rerun is to have its tries
	}

	buildOnly := p.Plan.Options.BuildOnly
	served := slices.ContainsFunc(l.visits, func(v visit) bool { return v.served })
	var command string
	l = l.then(p.Steps.do(ctx, "stage", l.Name, func(ctx context.Context) (err error) {
		command, err = p.Site.Stage(ctx, l.Result, buildOnly && !served)
		return err
	}))
	if !l.ok() || buildOnly {
		return l
	}
	suites := lists.Filter(p.Plan.Config.Suites, func(suite config.Suite) bool {
		runsIt := func(j plan.Required) bool { return j.Lane == l.Name && j.Suite == suite.Name }
		return slices.ContainsFunc(p.Plan.Required, runsIt)
	})
	return finish(p.runJob(ctx, "install", l.Name, func(ctx context.Context) (record.Job, error) {
		return p.Tester.Install(ctx, l.Result, command, suites)
	}))
}
