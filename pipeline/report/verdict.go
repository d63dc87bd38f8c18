package report

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/plan"
)

var bestToWorst = []Status{Passed, Skipped, Timeout, Failed, Error}

// settled takes a missing or unknown status for Error: "did not run" is not "passed".
func (s Status) settled() Status {
	if slices.Contains(bestToWorst, s) {
		return s
	}
	return Error
}

func (s Status) worseThan(other Status) bool {
	return slices.Index(bestToWorst, s.settled()) > slices.Index(bestToWorst, other.settled())
}

// broke reports whether something was tried and did not pass.
func (s Status) broke() bool { return s.worseThan(Skipped) }

// Judge sets the run's status from its errors, its builds and its required
// parts. A skip fails the run, unless it is a target that was skipped.
func (r *Run) Judge() {
	worst := Passed
	count := func(status Status, counts bool) {
		if counts && status.worseThan(worst) {
			worst = status.settled()
		}
	}
	count(Error, len(r.Errors) > 0)
	for _, build := range r.Builds {
		count(build.Status, true)
	}
	for _, job := range r.Jobs {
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

// Unproven returns the reasons why the run may not be promoted: none if every
// lane was built and every required job passed on exactly those bytes.
func (r *Run) Unproven(lanes []string, required []plan.JobID) []string {
	built := map[string][]string{}
	for _, build := range r.Builds {
		if build.Status == Passed {
			built[build.Lane] = build.products()
		}
	}
	jobs := map[plan.JobID]Job{}
	for _, job := range r.Jobs {
		if other, seen := jobs[job.JobID]; !seen || job.Status.worseThan(other.Status) {
			jobs[job.JobID] = job
		}
	}

	var reasons []string
	for _, lane := range lanes {
		if len(built[lane]) == 0 {
			reasons = append(reasons, fmt.Sprintf("lane %s has no build that passed", lane))
		}
	}
	for _, id := range required {
		switch job, ran := jobs[id]; {
		case !ran:
			reasons = append(reasons, fmt.Sprintf("required job %s did not run", id))
		case job.Status != Passed:
			reasons = append(reasons, fmt.Sprintf("required job %s did not pass (%s)", id, job.Status.settled()))
		case len(job.Tested) == 0 || !slices.Equal(sortedSet(job.Tested), built[id.Lane]):
			reasons = append(reasons, fmt.Sprintf("required job %s did not test what lane %s built", id, id.Lane))
		}
	}
	return reasons
}

// products returns what a job of this lane has to have tested, sorted.
func (b Build) products() []string {
	if len(b.Wheels) == 0 && b.Image != "" {
		return []string{b.Image}
	}
	var hashes []string
	for _, wheel := range b.Wheels {
		hashes = append(hashes, wheel.SHA256)
	}
	return sortedSet(hashes)
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
