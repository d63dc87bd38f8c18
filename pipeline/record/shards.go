package record

import (
	"cmp"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
)

// Sharding is what a shard knows of its suite's split.
type Sharding struct {
	// Of counts the shards.
	Of int `json:"of"`
	// Split is a digest of all commands or tests, each with its shard.
	Split string `json:"split,omitempty"`
	// Idle is the verdict on a suite that has no other tests than this shard's, if all of those were skipped.
	Idle string `json:"idle,omitempty"`
	// NoJUnit are the globs of the suite's junit for which this shard wrote no file.
	NoJUnit []string `json:"no_junit,omitempty"`
	// Times are for the next night's split.
	Times inventory.Times `json:"times,omitempty"`
}

// JudgeShards gives the jobs with the faults that no shard can see alone.
func JudgeShards(jobs []Job) []Job {
	jobs = slices.Clone(jobs)
	sound := map[plan.JobID][]*Job{}
	for i, job := range jobs {
		if job.Shard > 0 && (job.Status == Passed || job.HadNothingToRun()) {
			sound[job.Whole()] = append(sound[job.Whole()], &jobs[i])
		}
	}
	for _, shards := range sound {
		if status, reason := together(shards); status != Passed {
			for _, shard := range shards {
				shard.Status, shard.Reason, shard.Flaky = status, reason, false
			}
		}
	}
	return jobs
}

func together(shards []*Job) (_ Status, reason string) {
	var idle string
	var commands []Command
	tested := false
	for _, shard := range shards {
		if shard.Sharding.Split != shards[0].Sharding.Split {
			return Error, "the shards did not split the same commands or tests, so some may not have run: " +
				"have the list, or pytest, give the same names on every machine and at every start"
		}
		idle, commands = cmp.Or(idle, shard.Sharding.Idle), append(commands, shard.Commands...)
		tested = tested || shard.Sharding.Idle == "" && shard.Cases != nil && shard.Cases.Total > 0
	}
	if len(shards) < shards[0].Sharding.Of {
		return Passed, ""
	}
	if reason := MissingJUnit(inAll(shards, func(j *Job) []string { return j.Sharding.NoJUnit }), commands); reason != "" {
		return Failed, reason
	}
	if idle != "" && !tested {
		return Skipped, idle
	}
	if unwritten := inAll(shards, func(j *Job) []string { return j.Unwritten }); len(unwritten) > 0 {
		return Failed, Unwritten(unwritten)
	}
	return Passed, ""
}

// inAll gives the globs that every shard which ran lists.
func inAll(shards []*Job, globs func(*Job) []string) (common []string) {
	ran := slices.DeleteFunc(slices.Clone(shards), func(j *Job) bool { return j.Status != Passed })
	for i, shard := range ran {
		if i == 0 {
			common = slices.Clone(globs(shard))
		}
		common = slices.DeleteFunc(common, func(glob string) bool { return !slices.Contains(globs(shard), glob) })
	}
	return common
}
