package job

import (
	"slices"
	"strings"

	"nightwheel/pipeline/record/inventory"
)

// noteShare records how pytest split its tests, and how long a shard's tests or else its commands took.
func (j *job) noteShare() {
	const timesKept = 200
	if !j.Sharded() {
		return
	}
	var splits []string
	for _, r := range j.ranks {
		splits = append(splits, r.splits...)
	}
	slices.Sort(splits)
	times := inventory.Times{}
	for test, seconds := range j.ranks[0].times {
		times.Add(test, seconds)
	}
	for _, command := range j.result.Commands {
		if len(splits) == 0 && !command.Setup && len(command.Ranks) > 0 {
			times.Add(command.Name, command.Seconds)
		}
	}
	j.result.Sharding.Split, j.result.Sharding.Times = strings.Join(slices.Compact(splits), " "), times.Slowest(timesKept)
}
