package record

import (
	"iter"
	"slices"

	"nightwheel/pipeline/sys/lists"
)

// After is the job as a later try of an earlier one. One that was skipped is no try, but passes on those that it had.
func (j Job) After(earlier Job) Job {
	tries := slices.Clone(earlier.Tries)
	if earlier.Tries = nil; earlier.Status != "" && earlier.Status.Broke() {
		tries = append(tries, earlier)
	}
	if j.Tries = append(tries, j.Tries...); j.Environments == nil {
		j.Environments = earlier.Environments // which the next rerun is to take
	}
	// a sick GPU is no flake
	retried := slices.ContainsFunc(j.Tries, func(try Job) bool { return len(try.GPUFaults) == 0 })
	j.Flaky = j.Status == Passed && (retried && !j.accepts() ||
		slices.ContainsFunc(j.Commands, func(c Command) bool { return c.Flaky }))
	return j
}

// FirstBroken is the first of the job's commands that was tried and did not pass.
func (j Job) FirstBroken() (Command, bool) {
	return lists.Find(j.Commands, func(c Command) bool { return c.Status.Broke() })
}

// Exits yields those of every try of every command, to be changed in place.
func (j Job) Exits() iter.Seq[*Exit] {
	return func(yield func(*Exit) bool) {
		for command := range j.eachCommand() {
			for i := range command.Ranks {
				if !yield(&command.Ranks[i]) {
					return
				}
			}
		}
	}
}

func (j Job) eachCommand() iter.Seq[*Command] {
	return withTries(j.Commands, func(c *Command) []Command { return c.Tries })
}

// withTries yields each item after its earlier tries.
func withTries[T any](items []T, tries func(*T) []T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := range items {
			earlier := tries(&items[i])
			for k := range earlier {
				if !yield(&earlier[k]) {
					return
				}
			}
			if !yield(&items[i]) {
				return
			}
		}
	}
}
