package main

import (
	"errors"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/record"
)

// A run that has ended, whether or not it passed
type Run struct {
	// How it ended: passed, failed or error
	Status string
	// What happened, as Markdown that also reads well in a terminal
	Summary string
	// dist/, site/, logs/, junit/, kept/, summary.md and run.json
	Artifacts *dagger.Directory
	// The folder for the next run's --cache; empty if this one had none
	Cache *dagger.Directory
}

// The site, with this run's build on it
func (r *Run) Site() *dagger.Directory { return r.Artifacts.Directory("site") }

// Print the summary, and fail unless the run passed
func (r *Run) Check() (string, error) {
	if r.Status != string(record.Passed) {
		// Dagger prints a result or an error, never both.
		return "", errors.New(r.Summary)
	}
	return r.Summary, nil
}
