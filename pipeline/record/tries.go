package record

import (
	"iter"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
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
	if j.Status == Passed {
		j = j.withSkippedFailures()
	}
	j.Flaky = j.Status == Passed && (len(j.Tries) > 0 && !j.accepts() || slices.ContainsFunc(j.Commands, func(c Command) bool { return c.Flaky }))
	return j
}

// withSkippedFailures fails a job that has only skipped a case which failed on its last try.
func (j Job) withSkippedFailures() Job {
	var failed []string
	for _, try := range j.Tries {
		if try.Cases != nil && try.Cases.Total > 0 && try.Definition.Differences(j.Definition) == "" {
			failed = try.Cases.Failed
		}
	}
	skipped := map[string]bool{}
	for _, name := range j.NeverRan {
		skipped[name] = true
	}
	failed = slices.DeleteFunc(sortedSet(failed), func(name string) bool {
		module, _, _ := strings.Cut(name, "::")
		return !skipped[name] && !skipped[module]
	})
	if len(failed) > 0 {
		cases := *j.Cases
		cases.Failed, cases.Skipped = failed, max(0, cases.Skipped-len(failed))
		cases.Total = max(cases.Total, cases.Skipped+len(failed))
		j.Cases, j.Status = &cases, Failed
		j.Reason = words.Few(1, failed) + " failed on the last try, and was now skipped: run it where it can pass"
	}
	return j
}

// After is the build with the tries of the lane's among these, which is one of them if it was redone.
func (b Build) After(earlier []Build, redone bool) Build {
	if i := slices.IndexFunc(earlier, func(e Build) bool { return e.Lane == b.Lane }); i >= 0 {
		last := earlier[i]
		if b.Tries, last.Tries = slices.Clone(last.Tries), nil; redone && last.Status.Broke() {
			b.Tries = append(b.Tries, last)
		}
	}
	return b
}

// FirstBroken is the first of the job's commands that was tried and did not pass.
func (j Job) FirstBroken() (Command, bool) {
	if i := slices.IndexFunc(j.Commands, func(c Command) bool { return c.Status.Broke() }); i >= 0 {
		return j.Commands[i], true
	}
	return Command{}, false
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
