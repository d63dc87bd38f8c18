package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/target"
)

// Result is a run that has ended, passed or not.
type Result struct {
	Record record.Run
	Wheels []*wheel.Wheel
	Sdists []wheel.Dist
	// Parts are what is to follow the plan of a night that is spread.
	Parts spread.Parts
}

// results are what a stage adds to the run.
type results struct {
	errors, warnings []string
	swaps            []build.Swap

	// builds are the lanes' records, and built what those lanes gave.
	builds []record.Build
	built  []build.Result
	// installs and jobs ran in containers: one for each lane, and one for each suite on a platform.
	installs, jobs []record.Job
	hooks          []record.Hook
	visits         []visit
	opened         []openTarget

	promoted bool
	// gaps are the gate's.
	gaps map[string]string
	// whole is set if the call ends a run, and memorable if that is a full night which has reached the gate or a listener.
	whole, memorable bool
	// unchanged is the date of the promoted night that this one would repeat.
	unchanged                string
	withheld, install, moved []string
	// history is the earlier nights, and changes what sets a bad one apart from them.
	history inventory.Lanes
	changes *record.Changes
	heard   inventory.Heard
}

// visit is one step on a target.
type visit struct {
	target string
	record.Outcome
	notes    []string
	staged   []target.Staged
	promoted bool
}

func sum(parts ...results) (all results) {
	for _, r := range parts {
		all.errors, all.warnings = append(all.errors, r.errors...), append(all.warnings, r.warnings...)
		all.swaps = append(all.swaps, r.swaps...)
		all.builds, all.built = append(all.builds, r.builds...), append(all.built, r.built...)
		all.jobs, all.hooks = append(all.jobs, r.jobs...), append(all.hooks, r.hooks...)
		all.installs, all.moved = append(all.installs, r.installs...), append(all.moved, r.moved...)
		all.visits, all.opened, all.whole = append(all.visits, r.visits...), append(all.opened, r.opened...), all.whole || r.whole
		all.history, all.changes = append(all.history, r.history...), cmp.Or(all.changes, r.changes)
		all.promoted, all.memorable, all.unchanged = all.promoted || r.promoted, all.memorable || r.memorable, cmp.Or(all.unchanged, r.unchanged)
		if r.heard != nil {
			all.heard = r.heard
		}
		if r.gaps != nil {
			all.gaps = r.gaps
		}
		all.withheld, all.install = append(all.withheld, r.withheld...), append(all.install, r.install...)
	}
	return all
}

func (r results) withShardsJudged() results {
	r.jobs = record.JudgeShards(r.jobs)
	return r
}

func (r results) lanes() []build.Lane {
	return each(r.built, func(b build.Result) build.Lane { return b.Lane })
}

// on sums up the visits to a target. Its status is empty if there was none.
func (r results) on(name string) (all visit) {
	for _, v := range r.visits {
		if v.target != name {
			continue
		}
		all.Status = cmp.Or(all.Status, record.Passed)
		all.Outcome, all.staged, all.promoted = inSequence(all.Outcome, v.Outcome), append(all.staged, v.staged...), all.promoted || v.promoted
		for _, note := range v.notes {
			if !slices.Contains(all.notes, note) {
				all.notes = append(all.notes, note)
			}
		}
	}
	return all
}

// report is the one place where results become a record.
func (p Pipeline) report(r results) Result {
	facts := p.Plan.Facts
	run := record.Run{
		Format: record.Format, ID: p.ID, Project: facts.Project.Name, Version: facts.Version, Date: facts.Date,
		Commit: facts.Commit, CommitTime: facts.CommitTime, Branch: facts.Branch, Tag: facts.Tag, Dirty: facts.Dirty, Previous: facts.Previous, Night: facts.Night, Part: p.Part.Name,
		Local: p.Plan.Options.Local, Locked: facts.Locked, Tier: p.Plan.Tier, Swapped: map[string]string{}, LeftOut: p.Plan.SuitesLeftOut(),
		Promoted: r.promoted, Gaps: r.gaps, Withheld: r.withheld, Install: r.install, Errors: r.errors, Warnings: record.AppendNew(slices.Clone(p.Plan.Warnings), r.warnings),
		Stages: p.Steps.times(), Moved: r.moved, Changes: r.changes, Builds: slices.Clone(r.builds), Installs: slices.Clone(r.installs), Jobs: slices.Clone(r.jobs), Hooks: r.hooks,
	}
	if run.Unchanged = r.unchanged; run.Unchanged != "" {
		run.Version = p.Plan.VersionOn(run.Unchanged)
	}
	for i, build := range run.Builds {
		run.Builds[i].Course = p.course(r.history, plan.JobID{Lane: build.Lane}, inventory.Build, build.Outcome)
	}
	for _, jobs := range [][]record.Job{run.Installs, run.Jobs} {
		for i, job := range jobs {
			jobs[i].Course = p.course(r.history, job.JobID, job.InLane(), job.Outcome)
		}
	}
	if p.Stored != nil {
		run.Project = cmp.Or(run.Project, p.Stored.Project)
		maps.Copy(run.Swapped, p.Stored.Swapped)
	}
	if p.Stored != nil && p.Stored.Resumed {
		// The first attempt of a part carries on the night, but no run of its own.
		run.RerunOf = slices.Concat(p.Stored.RerunOf, strings.Fields(p.Stored.ID))
		for i, build := range run.Builds {
			run.Builds[i] = build.After(p.Stored.Builds, !p.Stored.Final)
		}
	}
	for _, swap := range r.swaps {
		run.Swapped[swap.Name] = swap.Commit
	}
	var wheels []*wheel.Wheel
	var sdists []wheel.Dist
	for _, built := range r.built {
		wheels, sdists = append(wheels, built.Wheels...), append(sdists, built.Sdists...)
	}
	if run.Project == "" && len(wheels) > 0 {
		run.Project = wheels[0].Name // only setup.py knew it
	}
	for _, t := range slices.Concat(p.Plan.Targets, p.Plan.Listeners) {
		if v := r.on(t.Name); v.Status != "" {
			run.Publishes = append(run.Publishes, record.Publish{
				Target: t.Name, Type: t.Type, Required: t.Required, Outcome: v.Outcome, Promoted: v.promoted, Notes: v.notes,
			})
		}
	}
	if slices.ContainsFunc(run.Publishes, func(t record.Publish) bool { return t.Status.Broke() }) ||
		slices.ContainsFunc(run.Hooks, func(h record.Hook) bool { return h.Status.Broke() }) {
		run.Repeat = p.Plan.RepeatAll()
	}
	if p.Part.Partial() && p.Plan.Optional(p.Part.Lane()) {
		// What stops one of its parts costs the night only that lane.
		run.Warnings, run.Errors = record.AppendNew(run.Warnings, run.Errors), nil
	}
	if p.Plan.Tier == p.Plan.Config.Tier {
		run.Warnings = record.AppendNew(run.Warnings, run.Vanished())
	}
	run.Warnings = record.AppendNew(run.Warnings, run.TooNoisy())
	run.Judge()
	run.Seconds = seconds(time.Since(p.Started))
	return Result{Record: run, Wheels: wheels, Sdists: sdists}
}
