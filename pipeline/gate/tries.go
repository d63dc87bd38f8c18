package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// ReviewTry gives a job's record as the latest try after an earlier one. A failure stands until that same test passes.
func ReviewTry(planned plan.Job, job, earlier record.Job) record.Job {
	job.JobID, job.Definition = planned.ID, planned.Definition
	job.Tries = slices.Clone(job.Tries)
	for i := range job.Tries {
		job.Tries[i].Definition = planned.Definition // these are this call's own
	}
	job = job.After(earlier)
	alike := func(try record.Job) bool { return try.Definition.Differences(job.Definition) == "" }
	tries := lists.Filter(job.Tries, alike)
	if skipped := skippedFailures(job, tries); job.Status == record.Passed && len(skipped) > 0 {
		cases := *job.Cases
		cases.Failed, cases.Skipped = skipped, max(0, cases.Skipped-len(skipped))
		cases.Total = max(cases.Total, cases.Skipped+len(skipped))
		job.Cases = &cases
		fail(&job, record.Failed,
			words.Few(1, skipped)+" failed on the last try, and was now skipped: run it where it can pass")
	}
	// Other commands are part of the job's definition.
	if dropped := droppedFailures(job, tries); planned.HasList() && sound(job) && len(dropped) > 0 {
		fail(&job, record.Failed, words.Few(1, dropped)+" failed on an earlier try, and the list has not printed it again: "+
			"have the list depend on the commits alone, or run a new night")
	}
	job.Required = planned.Decisive() && !job.HadNothingToRun()
	return job
}

// sound reports whether nothing in a job's own result counts against the run.
func sound(job record.Job) bool { return job.Status == record.Passed || job.HadNothingToRun() }

// skippedFailures names the cases that failed on the last try which had any, and that the job has only skipped.
// A try that ended in an error may have stopped short of the failures before it, so those still count.
func skippedFailures(job record.Job, tries []record.Job) (failed []string) {
	for _, try := range tries {
		if try.Cases == nil || try.Cases.Total == 0 {
			continue
		} else if try.Status != record.Error {
			failed = nil
		}
		failed = append(failed, try.Cases.Failed...)
	}
	skipped := map[string]bool{}
	for _, name := range job.NeverRan {
		skipped[name] = true
	}
	return lists.Filter(lists.SortedSet(failed), func(name string) bool {
		module, _, _ := strings.Cut(name, "::")
		return skipped[name] || skipped[module]
	})
}

// droppedFailures names the commands that broke on a try, and have passed on none since.
func droppedFailures(job record.Job, tries []record.Job) []string {
	broke := map[string]bool{}
	for _, try := range append(slices.Clip(tries), job) {
		for _, command := range try.Commands {
			if command.Status == record.Passed {
				delete(broke, command.Title())
			} else if command.Status.Broke() && !command.Setup {
				broke[command.Title()] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(broke))
}

// Admit gives a job as it is to run after its lane's install, if there was one, and the jobs that it needs.
// Its Skip says why it must not.
func Admit(job plan.Job, install record.Job, resultOf func(plan.JobID) record.Job) plan.Job {
	if install.Status != "" {
		job.Deferred = append([]string{}, install.Deferred...)
		job.Skip = cmp.Or(words.When(install.Status != record.Passed, "the wheels do not install for a user"), job.Skip)
	}
	for _, id := range job.Needs {
		if !sound(resultOf(id)) {
			job.Skip = cmp.Or(job.Skip, fmt.Sprintf("it needs %s, which did not pass", id))
		}
	}
	return job
}
