package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/target"
)

// preflight is all that a call makes and finds out before the compile.
type preflight struct {
	results
	lanes   []preparedLane
	targets []openTarget
	// broken holds the problems of platforms that only optional jobs use.
	broken map[string]error
}

// stopped is whether the errors say that nothing should be compiled.
func (pre preflight) stopped() bool { return len(pre.errors) > 0 }

func stop(problems ...error) results {
	if err := errors.Join(problems...); err != nil {
		return results{errors: strings.Split(err.Error(), "\n")}
	}
	return results{}
}

// preflight makes the images, and doctor's checks of all that the call will need.
func (p Pipeline) preflight(ctx context.Context, needs plan.Needs) (pre preflight) {
	swaps, noSwap := p.fetchSwaps(ctx)
	pre.results = sum(results{swaps: swaps}, stop(p.Plan.MissingSecrets(needs), noSwap))
	if needs&plan.ForTest != 0 {
		pre.results = sum(pre.results, stop(p.missingFiles()))
	}
	if pre.stopped() {
		pre.lanes = p.bare(swaps)
		return pre
	}

	pre.lanes = p.prepare(ctx, swaps, needs&plan.ForBuild != 0)
	var sdists, targets, platforms results
	pre.lanes, sdists = p.pack(ctx, pre.lanes)
	if needs&plan.ForPublish != 0 {
		pre.targets, targets = p.openTargets(ctx, imagesOf(pre.lanes))
	}
	if needs&plan.ForTest != 0 {
		pre.broken, platforms = judgePlatforms(p.checkPlatforms(ctx, imagesOf(pre.lanes)))
	}
	pre.results = sum(pre.results, sdists, targets, platforms)
	return pre
}

// pack makes the sdists. They take no compile, and show what version each package gives itself.
func (p Pipeline) pack(ctx context.Context, prepared []preparedLane) (lanes []preparedLane, r results) {
	for _, lane := range prepared {
		if lane.MakesSdist && lane.ToBuild && lane.outcome.Status == record.Passed {
			outcome := p.Steps.do(ctx, "sdist", lane.Name, func(ctx context.Context) (err error) {
				lane.Lane, err = p.Builder.Pack(ctx, lane.Lane)
				return err
			})
			if lane.outcome = inSequence(lane.outcome, outcome); outcome.Status != record.Passed && lane.Required {
				r = sum(r, stop(fmt.Errorf("lane %s gives no sdist that could be published", lane.Name)))
			}
		}
		lanes = append(lanes, lane)
	}
	return lanes, r
}

func (p Pipeline) fetchSwaps(ctx context.Context) (swaps []build.Swap, _ error) {
	for _, planned := range p.Plan.Swaps {
		if p.Stored != nil && p.Stored.Resumed {
			planned.Ref = cmp.Or(p.Stored.Swapped[planned.Name], planned.Ref) // the ref may have moved since the build
		}
		swap, err := p.Builder.Fetch(ctx, planned)
		if err != nil {
			return nil, err
		}
		swaps = append(swaps, swap)
	}
	return swaps, nil
}

// missingFiles looks for the files of the suites that will run.
func (p Pipeline) missingFiles() error {
	var problems []error
	for _, suite := range p.Plan.Config.Suites {
		if slices.ContainsFunc(p.Plan.Jobs, func(j plan.Job) bool { return j.ID.Suite == suite.Name }) {
			problems = append(problems, p.Tester.CheckFiles(suite))
		}
	}
	return errors.Join(problems...)
}

// notRun gives the results of a run that stopped before the compile.
func (p Pipeline) notRun(lanes []preparedLane, jobs []plan.Job) (r results) {
	stopped := record.Outcome{Status: record.Skipped, Reason: "the run stopped before the compile"}
	for _, lane := range lanes {
		switch {
		case p.Stored.Holds(lane.Planned()) && p.Stored.Resumed:
			// The next rerun is to have all that this one had.
			install := p.afterStored(record.Job{JobID: plan.InstallJob(lane.Name), Required: lane.Required, Outcome: stopped})
			r = sum(r, p.storedBuild(preparedLane{lane.Lane, outcomeOf(nil)}).results())
			if lane.Wheel && !lane.IsCompanion {
				r.installs = append(r.installs, install)
			}
		case p.Stored.Closed(lane.Name):
			r = sum(r, p.storedBuild(lane).results())
		default:
			r = sum(r, builtLane{build.Result{Lane: lane.Lane}, inSequence(lane.outcome, stopped)}.results())
		}
	}
	for _, job := range jobs {
		r.jobs = append(r.jobs, p.recordOf(job, record.Job{}, stopped))
	}
	return r
}

// openTarget is a target that this run writes to. Target is nil if it could not even be opened.
type openTarget struct {
	planned plan.Target
	target.Target
	checked visit
}

// openTargets checks the run's own site and the targets that it writes to. A required one that fails stops the run.
func (p Pipeline) openTargets(ctx context.Context, lanes []build.Lane) (targets []openTarget, r results) {
	_, unreadable := p.Site.Check(ctx)
	r = stop(unreadable)
	for _, planned := range p.Plan.Targets {
		if !planned.Stages {
			if p.Plan.Facts.Publish {
				r.visits = append(r.visits, visit{target: planned.Name, Outcome: record.Outcome{Status: record.Skipped, Reason: planned.Reason}})
			}
			continue
		}
		t := p.checkTarget(ctx, planned, lanes)
		if r.opened = append(r.opened, t); t.checked.Status != record.Passed && planned.Required {
			r = sum(r, stop(fmt.Errorf("target %s: %s", planned.Name, t.checked.Reason)))
		} else {
			targets, r.visits = append(targets, t), append(r.visits, t.checked)
		}
	}
	for _, planned := range p.Plan.Listeners {
		if _, err := p.openListener(planned); err != nil && planned.Promotes && planned.Required {
			r = sum(r, stop(fmt.Errorf("target %s: %w", planned.Name, err)))
		}
	}
	return targets, r
}

func (p Pipeline) checkTarget(ctx context.Context, planned plan.Target, lanes []build.Lane) openTarget {
	t := openTarget{planned: planned, checked: visit{target: planned.Name}}
	t.checked.Outcome = p.Steps.do(ctx, "check", "target "+planned.Name, func(ctx context.Context) (err error) {
		t.Target, err = p.Targets.Open(planned, lanes)
		if err = errors.Join(p.Plan.Opens(planned), err); err == nil {
			t.checked.notes, err = t.Check(ctx)
		}
		return err
	})
	return t
}

// platformCheck is what was found out about a platform.
type platformCheck struct {
	name     string
	required bool
	findings []runner.Finding
}

func (p Pipeline) checkPlatforms(ctx context.Context, lanes []build.Lane) []platformCheck {
	var names []string
	jobs := map[string][]plan.Job{}
	for _, job := range p.Plan.Jobs {
		if jobs[job.ID.Platform] == nil {
			names = append(names, job.ID.Platform)
		}
		jobs[job.ID.Platform] = append(jobs[job.ID.Platform], job)
	}
	return each(names, func(name string) platformCheck {
		check := platformCheck{name: name, required: slices.ContainsFunc(jobs[name], func(j plan.Job) bool { return j.Decisive() })}
		tested := slices.DeleteFunc(slices.Clone(lanes), func(lane build.Lane) bool {
			return !slices.ContainsFunc(jobs[name], func(j plan.Job) bool { return j.ID.Lane == lane.Name })
		})
		p.Steps.do(ctx, "check", "platform "+name, func(ctx context.Context) error {
			check.findings = p.Tester.CheckPlatform(ctx, jobs[name], tested)
			return nil
		})
		return check
	})
}

// judgePlatforms stops the run for a problem that would stop a required job. The others stop only their own jobs.
func judgePlatforms(checks []platformCheck) (broken map[string]error, r results) {
	broken = map[string]error{}
	for _, check := range checks {
		var problems []error
		for _, finding := range check.findings {
			switch text := "platform " + check.name + ": " + finding.Text; finding.Level {
			case runner.Problem:
				problems = append(problems, errors.New(text))
			case runner.Warning:
				r.warnings = append(r.warnings, text)
			}
		}
		if broken[check.name] = errors.Join(problems...); check.required {
			r = sum(r, stop(problems...))
		}
	}
	return broken, r
}
