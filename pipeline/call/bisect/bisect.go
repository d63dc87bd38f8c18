// Package bisect finds the commit that broke a job, or else the package.
// It decides what to try next, and tries nothing itself.
package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
)

// Commits is a source.Walk.
type Commits interface {
	Resolve(ctx context.Context, ref string) (string, error)
	Fork(ctx context.Context, a, b string) (string, error)
	Between(ctx context.Context, good []string, bad string) ([]string, error)
	Describe(ctx context.Context, commit string) (subject, author string)
}

// Probe is one try of one commit.
type Probe struct {
	Aim
	Commit string
	// Night, if set, is one of that commit, whose wheels on a site may stand in for a compile.
	Night *inventory.Lane
	// Lock, if set, has the images and packages to use in place of today's.
	Lock inventory.Lanes
}

// Search is what there is to go by.
type Search struct {
	// Good may be empty, for the last night on which the job passed.
	Good, Bad string
	Suspects  []Aim
	History   inventory.Lanes
	// From is a run that the caller brought, if any.
	From *record.Run

	Commits Commits
	// Run gives the record of a probe, with its secrets taken out.
	Run func(context.Context, Probe) *record.Run
}

// search is a Search under way.
type search struct {
	Search
	aim Aim
	// today is what the bad end was built and tested with.
	today inventory.Lane
	// sought is how the bad end fails, once that is known.
	sought *failure
	// failsWhole is set once the whole job has been seen to fail there.
	failsWhole bool
	steps      []summary.Probe
	// errors counts the probes in a row whose machinery failed.
	errors int
}

// Find gives its answer as a page. If it has none, the error shows the steps so far.
func (s Search) Find(ctx context.Context) (string, error) {
	under := &search{Search: s}
	answer, err := under.find(ctx)
	if answer.Aim, answer.Steps = under.aim.String(), under.steps; err != nil {
		answer.Headline = err.Error()
		return "", errors.New(answer.String())
	}
	return answer.String(), nil
}

func (s *search) find(ctx context.Context) (none summary.Bisection, err error) {
	if s.Bad, err = s.Commits.Resolve(ctx, s.Bad); err != nil {
		return none, fmt.Errorf("--bad: %w", err)
	}
	if s.Good == "" && !slices.ContainsFunc(s.Suspects, func(a Aim) bool { return s.lastGood(a) != "" }) {
		return none, errNoGood
	} else if s.Good != "" {
		if err := s.settleGood(ctx); err != nil {
			return none, err
		}
	}
	if err := s.checkBad(ctx); err != nil {
		return none, err
	}
	if s.Good == "" {
		if s.Good = s.lastGood(s.aim); s.Good == "" {
			return none, errNoGood
		} else if err := s.settleGood(ctx); err != nil {
			return none, err
		}
	}
	v, today, err := s.checkGood(ctx)
	if err != nil {
		return none, err
	} else if v == bad || v == skipped {
		return s.findPackage(ctx, today, v)
	}
	answer, err := s.findCommit(ctx, v)
	// With no sure culprit, it helps to know what has broken the good end.
	if v == different && err == nil && answer.Lead != "" {
		if changes, _ := s.narrowPackages(ctx, today, bad); len(changes) > 0 {
			answer.Lead += " The good commit fails because of " + strings.Join(changes, " or ") + "."
		}
	}
	return answer, err
}

// onSite gives a night of the commit whose wheels would do, or nil.
func (s *search) onSite(commit string, suits func(inventory.Lane) bool) *inventory.Lane {
	for _, night := range s.History {
		if !s.aim.isBuild() && night.Name == s.aim.Lane && night.Commit == commit &&
			!night.Steps[inventory.Build].Broke && suits(night) {
			return &night
		}
	}
	return nil
}

// maxErrors in a row say that the machinery is at fault, and not the commits.
const maxErrors = 4

func (s *search) try(ctx context.Context, probe Probe, role string) (verdict, *record.Run, error) {
	start := time.Now()
	probe.Aim = s.aim
	run := s.run(ctx, probe)
	v, err := s.note(ctx, probe, role, run, start)
	return v, run, err
}

// run gives a probe a second chance if the machinery failed, so that no commit is blamed for a short outage.
func (s *search) run(ctx context.Context, probe Probe) *record.Run {
	run := s.Run(ctx, probe)
	buildErred := slices.ContainsFunc(run.Builds, func(b record.Build) bool { return b.Status == record.Error })
	if job, _ := probe.job(run); job.Status == record.Error || buildErred {
		return s.Run(ctx, probe)
	}
	return run
}

// note judges a probe, and adds it to the steps.
func (s *search) note(
	ctx context.Context, probe Probe, role string, run *record.Run, start time.Time,
) (verdict, error) {
	v, why := s.aim.judge(run)
	if seen := s.aim.failure(run, why); v == bad && s.sought == nil {
		s.sought = &seen
	} else if v == bad && !seen.includes(*s.sought) {
		v = different
	}
	subject, _ := s.Commits.Describe(ctx, probe.Commit)
	step := summary.Probe{
		Commit: probe.Commit, Subject: subject, Role: role,
		Verdict: string(v), Why: why, Seconds: time.Since(start).Seconds(),
	}
	if len(run.Builds) > 0 {
		step.Build = run.Builds[0]
	}
	s.steps = append(s.steps, step)
	if probe.Commit == s.Bad && probe.Lock == nil {
		s.today, _ = run.Inventory().Find(s.aim.Lane)
	}
	if job, _ := s.aim.job(run); job.Status != record.Error {
		s.errors = 0
	} else if s.errors++; s.errors == maxErrors {
		return v, fmt.Errorf("%d steps in a row could not run: %s", maxErrors, why)
	}
	return v, context.Cause(ctx)
}
