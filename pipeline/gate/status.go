package gate

import (
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
)

// Judge sets the run's status from its errors, and its required
// parts. A skip fails the run, unless it is a target that was skipped.
func Judge(r *record.Run) {
	worst := record.Passed
	count := func(status record.Status, counts bool) {
		if counts && status.WorseThan(worst) {
			worst = status.Settled()
		}
	}
	count(record.Error, len(r.Errors) > 0)
	for _, build := range r.Builds {
		count(build.Status, !build.Optional)
	}
	// Optional lanes may fail, but not all. One part of a night cannot tell.
	tested := lists.Filter(r.Builds, func(b record.Build) bool { return !b.Companion })
	isLeft := func(b record.Build) bool { return r.Gaps[b.Lane] == "" && (r.Part != "" || b.Status == record.Passed) }
	count(record.Failed, len(tested) > 0 && !slices.ContainsFunc(tested, isLeft))
	for _, job := range r.AllJobs() {
		count(job.Status, job.Required)
	}
	for _, publish := range r.Publishes {
		count(publish.Status, publish.Required && publish.Status != record.Skipped)
	}
	for _, hook := range r.Hooks {
		count(hook.Status, hook.Required)
	}
	if worst == record.Skipped || worst == record.Timeout {
		worst = record.Failed
	}
	r.Status = worst
}

// Conclude gives a record its status, and the errors and warnings that only the whole of it can show.
// decided is set once the targets have had their turns, and partOf names the lane of a part of a spread night.
func Conclude(p *plan.Plan, run record.Run, decided bool, partOf string) record.Run {
	if p.Optional(partOf) {
		// What stops one of its parts costs the night only that lane.
		run.Warnings, run.Errors = slices.Concat(run.Warnings, run.Errors), nil
	}
	if p.Tier == p.Config.Tier {
		run.Warnings = slices.Concat(run.Warnings, vanished(&run))
	}
	run.Warnings = lists.AppendNew(nil, slices.Concat(run.Warnings, tooNoisy(&run))...)
	run.Warnings = lists.Filter(run.Warnings, func(w string) bool { return !slices.Contains(run.Errors, w) })
	Judge(&run)
	fullRelease := decided && p.Facts.IsRelease() && p.Facts.Publish && len(p.Withheld) == 0
	if fullRelease && run.Status == record.Passed && !run.Promoted {
		run.Status = record.Error
		run.Errors = []string{"the release is published nowhere: " + strings.Join(run.Withheld, "; ")}
	}
	return run
}

// fail turns a pass into something worse.
func fail(job *record.Job, status record.Status, reason string) {
	job.Outcome, job.Flaky = record.Outcome{Status: status, Reason: reason, Seconds: job.Seconds}, false
}
