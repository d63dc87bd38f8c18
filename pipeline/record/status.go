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
