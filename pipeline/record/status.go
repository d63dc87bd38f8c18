package record

import (
	"slices"
)

var bestToWorst = []Status{Passed, Skipped, Timeout, Failed, Error}

// Settled takes a missing or unknown status for Error: "did not run" is not "passed".
func (s Status) Settled() Status {
	if slices.Contains(bestToWorst, s) {
		return s
	}
	return Error
}

// WorseThan orders them from passed to error.
func (s Status) WorseThan(other Status) bool {
	return slices.Index(bestToWorst, s.Settled()) > slices.Index(bestToWorst, other.Settled())
}

// Broke reports whether something was tried and did not pass.
func (s Status) Broke() bool { return s.WorseThan(Skipped) }

// Judge sets the run's status from its errors, and its required
// parts. A skip fails the run, unless it is a target that was skipped.
func (r *Run) Judge() {
	worst := Passed
	count := func(status Status, counts bool) {
		if counts && status.WorseThan(worst) {
			worst = status.Settled()
		}
	}
	count(Error, len(r.Errors) > 0)
	for _, build := range r.Builds {
		count(build.Status, !build.Optional)
	}
	// Optional lanes may fail, but not all. One part of a night cannot tell.
	tested := slices.DeleteFunc(slices.Clone(r.Builds), func(b Build) bool { return b.Companion })
	left := slices.ContainsFunc(tested, func(b Build) bool { return r.Gaps[b.Lane] == "" && (r.Part != "" || b.Status == Passed) })
	count(Failed, len(tested) > 0 && !left)
	for _, job := range r.AllJobs() {
		count(job.Status, job.Required)
	}
	for _, publish := range r.Publishes {
		count(publish.Status, publish.Required && publish.Status != Skipped)
	}
	for _, hook := range r.Hooks {
		count(hook.Status, hook.Required)
	}
	if worst == Skipped || worst == Timeout {
		worst = Failed
	}
	r.Status = worst
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
