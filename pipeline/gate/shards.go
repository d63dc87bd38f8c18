package gate

import (
	"cmp"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
)

// JudgeShards gives the jobs with the faults that no shard can see alone.
func JudgeShards(jobs []record.Job) []record.Job {
	jobs = slices.Clone(jobs)
	suites := map[plan.JobID][]*record.Job{}
	for i, job := range jobs {
		if job.Shard > 0 && sound(job) {
			suites[job.Whole()] = append(suites[job.Whole()], &jobs[i])
		}
	}
	for _, shards := range suites {
		if status, reason := together(shards); status != record.Passed {
			for _, shard := range shards {
				fail(shard, status, reason)
			}
		}
	}
	return jobs
}

func together(shards []*record.Job) (_ record.Status, reason string) {
	var idle string
	var commands []record.Command
	tested := false
	for _, shard := range shards {
		if shard.Sharding.Split != shards[0].Sharding.Split {
			return record.Error, "the shards did not split the same commands or tests, so some may not have run: " +
				"have the list, or pytest, give the same names on every machine and at every start"
		}
		idle, commands = cmp.Or(idle, shard.Sharding.Idle), append(commands, shard.Commands...)
		tested = tested || shard.Sharding.Idle == "" && shard.Cases != nil && shard.Cases.Total > 0
	}
	if len(shards) < shards[0].Sharding.Of {
		return record.Passed, ""
	}
	noJUnit := inAll(shards, func(j *record.Job) []string { return j.Sharding.NoJUnit })
	if reason := record.MissingJUnit(noJUnit, commands); reason != "" {
		return record.Failed, reason
	}
	if idle != "" && !tested {
		return record.Skipped, idle
	}
	if unwritten := inAll(shards, func(j *record.Job) []string { return j.Unwritten }); len(unwritten) > 0 {
		return record.Failed, record.Unwritten(unwritten)
	}
	return record.Passed, ""
}

// inAll gives the globs that every shard which ran lists.
func inAll(shards []*record.Job, globs func(*record.Job) []string) (common []string) {
	ran := lists.Filter(shards, func(j *record.Job) bool { return j.Status == record.Passed })
	for i, shard := range ran {
		if i == 0 {
			common = globs(shard)
		}
		common = lists.Filter(common, func(glob string) bool { return slices.Contains(globs(shard), glob) })
	}
	return common
}
