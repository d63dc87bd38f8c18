package bisect

import (
	"cmp"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// Aim is the failure that is looked for: that of a job, an install, or with only a lane its build.
type Aim struct {
	plan.JobID
	// Command, if set, is the only one that runs after the set-up. With Setup it is part of that, and none runs.
	Command string
	Setup   bool
}

func (a Aim) isBuild() bool { return a.Suite == "" }

// IsInstall is whether it is the job that installs as a user does.
func (a Aim) IsInstall() bool { return a.JobID == plan.InstallJob(a.Lane) }

func (a Aim) step() string {
	if a.isBuild() {
		return inventory.Build
	}
	return a.InLane()
}

func (a Aim) String() string {
	if a.isBuild() {
		return "the build of " + a.Lane
	}
	return words.Join(": ", a.JobID.String(), a.Command)
}

// Narrow leaves of a job what shows this failure.
func (a Aim) Narrow(j plan.Job) plan.Job {
	if step, found := j.Step(a.Command); a.Setup {
		j.Steps, j.Narrowed = nil, true
	} else if found && a.Command != "" {
		j.Steps, j.Narrowed = []plan.Step{step}, true
	}
	return j.Strictly()
}

// within is the aim at the command that broke in a run, if one did.
func (a Aim) within(run *record.Run) Aim {
	if job, ran := a.job(run); ran && !a.IsInstall() {
		command, _ := job.FirstBroken()
		a.Command, a.Setup = command.Name, command.Setup
	}
	return a
}

func (a Aim) job(run *record.Run) (record.Job, bool) {
	jobs := run.AllJobs()
	if i := slices.IndexFunc(jobs, func(j record.Job) bool { return j.JobID == a.JobID }); i >= 0 {
		return jobs[i], true
	}
	return record.Job{}, false
}

// judge says how a probe bears on the failure, and why. Whatever breaks before it could show is no answer.
func (a Aim) judge(run *record.Run) (verdict, string) {
	if len(run.Errors) > 0 {
		return skipped, words.Join("; ", run.Errors...)
	}
	build := run.Builds[0]
	switch why := cmp.Or(logtext.Gist(build.Cause, build.Tail), build.Reason); {
	case build.Status.Broke() && a.isBuild():
		return bad, why
	case build.Status != record.Passed:
		return skipped, "it does not build: " + why
	case a.isBuild():
		return good, ""
	}
	job, _ := a.job(run)
	command, _ := job.FirstBroken()
	switch {
	case job.Status == record.Passed:
		return good, ""
	case job.Status != record.Failed && job.Status != record.Timeout:
		return skipped, job.Reason
	case command.Setup && a.Command != command.Name:
		return skipped, "the set-up does not pass: " + summary.Why(job)
	}
	return bad, summary.Why(job)
}

func (a Aim) judged(run *record.Run) bool {
	v, _ := a.judge(run)
	return v != skipped
}

// Suspects lists what may be the failure: all that the plan has,
// or as much of it as broke on the last night that ran it.
// Of those, what is required comes first, and then what broke last.
func Suspects(p *plan.Plan, history inventory.Lanes) (suspects []Aim) {
	var all []Aim
	chosen := len(p.Options.Suites)+len(p.Options.Platforms) > 0
	for _, job := range p.Jobs {
		all = append(all, Aim{JobID: job.ID})
	}
	for _, lane := range p.Lanes {
		if !chosen && lane.Wheel {
			all = append(all, Aim{JobID: plan.InstallJob(lane.Name)})
		}
		if !chosen {
			all = append(all, Aim{JobID: plan.JobID{Lane: lane.Name}})
		}
	}
	urgency := map[Aim]string{}
	for _, aim := range all {
		if _, broke := history.Course(aim.Lane, aim.step()); broke.Date != "" {
			optional := slices.ContainsFunc(p.Jobs, func(j plan.Job) bool { return j.ID == aim.JobID && !j.Decisive() })
			suspects, urgency[aim] = append(suspects, aim), words.When(!optional, "required ")+broke.Date
		}
	}
	slices.SortStableFunc(suspects, func(a, b Aim) int { return cmp.Compare(urgency[b], urgency[a]) })
	if len(suspects) == 0 {
		// Each probe of a job builds its lane anyway, and runs all its shards' tests.
		return slices.DeleteFunc(all, func(a Aim) bool { return a.isBuild() || a.Shard > 1 })
	}
	return suspects
}
