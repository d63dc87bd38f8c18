package gate

import (
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

// Review fails the jobs and installs whose fault shows only beside others, or beside earlier nights.
// last has the lanes as they were last promoted.
func Review(p *plan.Plan, run record.Run, last inventory.Lanes) record.Run {
	run.Jobs = reviewMetrics(p, run.Builds, JudgeShards(run.Jobs))
	run.Installs = judgeInstalls(p.Required, run.Installs, run.Jobs)
	// A backport may well have fewer tests than the main branch.
	if !p.Facts.IsRelease() && p.Tier == p.Config.Tier {
		jobs, warnings := reviewCases(p, &run, last)
		run.Jobs, run.Warnings = jobs, slices.Concat(run.Warnings, warnings)
	}
	return run
}

// Blame is what fails if a target does not take a lane's build.
type Blame int

// An optional lane fails in place of a required target. If both are optional, that target goes without the lane.
const (
	BlameTarget Blame = iota
	BlameLane
	BlameNeither
)

// BlameStaging says which it is.
func BlameStaging(lane plan.Lane, t plan.Target) Blame {
	switch {
	case lane.Required:
		return BlameTarget
	case t.Required:
		return BlameLane
	}
	return BlameNeither
}
