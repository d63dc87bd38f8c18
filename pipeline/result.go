package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// Result is a run that has ended, passed or not.
type Result struct {
	Record record.Run
	Wheels []*wheel.Wheel
	Sdists []wheel.Dist
	// Parts are what is to follow the plan of a night that is spread.
	Parts spread.Parts
}

func (p Pipeline) result(s state) Result {
	r := Result{Record: p.record(s), Parts: p.Parts}
	if p.Parts != nil && s.run.Unchanged != "" {
		r.Parts = spread.Parts{}
	} else if p.Parts != nil && s.stopped() {
		r.Parts = spread.Parts{spread.Publish: p.Parts[spread.Publish]}
	}
	if p.Part.Kind() == spread.Test {
		return r // the wheels stay with the build's artifacts
	}
	for _, l := range s.lanes {
		r.Wheels, r.Sdists = append(r.Wheels, l.Wheels...), append(r.Sdists, l.Sdists...)
	}
	if p.Part.Kind() == spread.Build && slices.ContainsFunc(s.lanes, lane.MayShare) {
		r.Record.Part += spread.SharedMark
	}
	return r
}

// record is the one place where results become run.json.
func (p Pipeline) record(s state) record.Run {
	run, f := s.run, p.Plan.Facts
	run.Format, run.ID, run.RerunOf, run.Night, run.Part =
		record.Format, p.ID, p.RerunOf, cmp.Or(f.Night, p.Night), p.Part.Name
	run.Project, run.Date = cmp.Or(f.Project.Name, p.Project), f.Date
	run.Version = p.Plan.VersionOn(cmp.Or(run.Unchanged, f.Date))
	run.Commit, run.CommitTime, run.Branch, run.Tag, run.Previous = f.Commit, f.CommitTime, f.Branch, f.Tag, f.Previous
	run.Dirty, run.Locked, run.Local, run.Tier = f.Dirty, f.Locked, p.Plan.Options.Local, p.Plan.Tier
	run.LeftOut, run.Stages, run.Seconds = p.Plan.SuitesLeftOut(), p.Steps.times(), seconds(time.Since(p.Started))
	run.Errors, run.Warnings =
		slices.Concat(p.Errors, run.Errors), slices.Concat(p.Plan.Warnings, p.Warnings, run.Warnings)
	if run.Withheld == nil {
		run.Withheld = p.Withheld
	}

	run.Builds = run.TestedBuilds()

	run.Swapped = map[string]string{}
	maps.Copy(run.Swapped, p.Swapped)
	for _, swap := range s.swaps {
		run.Swapped[swap.Name] = swap.Commit
	}
	for _, l := range slices.Backward(s.lanes) {
		if len(l.Wheels) > 0 && f.Project.Name == "" && p.Project == "" {
			run.Project = l.Wheels[0].Name // only setup.py knew it
		}
		if l.Previous != nil {
			run.Previous = *l.Previous
		}
	}

	for _, t := range slices.Concat(p.Plan.Targets, p.Plan.Listeners) {
		if v := s.on(t.Name); v.Status != "" {
			run.Publishes = append(run.Publishes, record.Publish{
				Target: t.Name, Type: t.Type, Required: t.Required,
				Outcome: v.Outcome, Promoted: v.promoted, Incomplete: v.incomplete, Notes: v.notes,
			})
		}
	}
	if slices.ContainsFunc(run.Publishes, func(t record.Publish) bool { return t.Status.Broke() }) ||
		slices.ContainsFunc(run.Hooks, func(h record.Hook) bool { return h.Status.Broke() }) {
		run.Repeat = p.Plan.RepeatAll()
	}
	return gate.Conclude(p.Plan, run, s.judged, p.Part.Lane())
}

// redacted gives a copy with no secret in it. It shares nothing with the record, which the gate may have yet to judge.
func (p Pipeline) redacted(run record.Run) (record.Run, error) {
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

// ShellError says why a call that was to open a terminal has not, or how that ended.
func (r Result) ShellError() error {
	run := r.Record
	if len(run.Errors) > 0 {
		return errors.New(strings.Join(run.Errors, "\n"))
	}
	if b := run.Builds[0]; b.Status != record.Passed {
		why := words.Join("\n", b.Reason, logtext.Excerpt(b.Cause, b.Tail))
		return fmt.Errorf("lane %s was not built, so only its image has a terminal: %s", b.Lane, why)
	}
	if job := run.Jobs[0]; job.Status != record.Passed {
		return errors.New(job.Reason)
	}
	return nil
}
