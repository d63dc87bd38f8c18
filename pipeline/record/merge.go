package record

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"nightwheel/pipeline/sys/lists"
)

// Merge is the one rule for stored results.
// It joins runs that each did a part of one build's work, or an attempt at it.
// What a later try has done again gives way to that.
// Otherwise a lane or a job that is in several keeps its worst result,
// and jobs that share only a name stay apart. What the runs published, and their IDs and times, are left out.
func Merge(runs []*Run) (*Run, error) {
	if len(runs) == 0 {
		return nil, errors.New("there are no runs to merge; give their artifacts with --runs")
	}
	first := runs[0]
	merged := &Run{
		Format: Format, Project: first.Project, Version: first.Version, Date: first.Date,
		Commit: first.Commit, CommitTime: first.CommitTime, Branch: first.Branch, Tag: first.Tag, Tier: first.Tier,
	}
	for i, run := range runs {
		if err := merged.add(run.lessWhatWasRerun(runs)); err != nil {
			return nil, fmt.Errorf("run %d of %d: %w", i+1, len(runs), err)
		}
	}
	return merged, nil
}

// Continues reports whether the run is a later try of another.
func (r *Run) Continues(other *Run) bool { return slices.Contains(r.RerunOf, other.ID) }

// lessWhatWasRerun is a copy without the parts that a rerun among the others has.
// That one keeps their failures as tries.
func (r *Run) lessWhatWasRerun(others []*Run) *Run {
	rest := r.clone()
	for _, later := range others {
		if !later.Continues(r) {
			continue
		}
		redone := func(j Job) bool {
			return slices.ContainsFunc(later.AllJobs(), func(l Job) bool { return l.JobID == j.JobID })
		}
		rest.Errors, rest.Warnings = nil, nil
		rest.Installs, rest.Jobs = slices.DeleteFunc(rest.Installs, redone), slices.DeleteFunc(rest.Jobs, redone)
		rest.Builds = slices.DeleteFunc(rest.Builds, func(b Build) bool {
			return slices.ContainsFunc(later.Builds, func(l Build) bool { return l.Lane == b.Lane })
		})
	}
	return rest
}

func (r *Run) add(run *Run) error {
	if err := r.admits(run); err != nil {
		return err
	}
	for _, build := range run.Builds {
		if err := r.addBuild(build); err != nil {
			return err
		}
	}
	r.Installs, r.Jobs = withJobs(r.Installs, run.Installs), withJobs(r.Jobs, run.Jobs)
	r.Project, r.Previous = cmp.Or(r.Project, run.Project), cmp.Or(r.Previous, run.Previous)
	r.Dirty, r.Local, r.Locked = r.Dirty || run.Dirty, r.Local || run.Local, r.Locked || run.Locked
	r.Errors, r.Warnings = lists.AppendNew(r.Errors, run.Errors...), lists.AppendNew(r.Warnings, run.Warnings...)
	if r.Swapped == nil {
		r.Swapped = maps.Clone(run.Swapped)
	}
	maps.Copy(r.Swapped, run.Swapped)
	return nil
}

const buildOnce = "build once with `wheels`, and give that to each `test --wheels`"

func (r *Run) admits(run *Run) error {
	// A record may lack a name that only setup.py knew.
	sameProject := run.Project == r.Project || run.Project == "" || r.Project == ""
	switch {
	case run.Commit != r.Commit:
		return fmt.Errorf("it built commit %s, and the first run %s; give runs of one commit", run.Commit, r.Commit)
	case !sameProject || run.Version != r.Version:
		return fmt.Errorf("it built %s %s, and the first run %s %s; %s",
			run.Project, run.Version, r.Project, r.Version, buildOnce)
	case run.Tier != r.Tier:
		return fmt.Errorf("it ran tier %q, and the first run %q; give every run the same --tier", run.Tier, r.Tier)
	}
	return nil
}

func (r *Run) addBuild(build Build) error {
	i := slices.IndexFunc(r.Builds, func(b Build) bool { return b.Lane == build.Lane })
	if i < 0 {
		r.Builds = append(r.Builds, build)
		return nil
	}
	// A build that failed may have made nothing to compare.
	if earlier, later := r.Builds[i].Products(), build.Products(); len(earlier) > 0 && len(later) > 0 &&
		!slices.Equal(earlier, later) {
		return fmt.Errorf("lane %s has the hashes %s, and in an earlier run %s; %s", build.Lane, later, earlier, buildOnce)
	}
	if build.Status.WorseThan(r.Builds[i].Status) {
		r.Builds[i] = build
	}
	return nil
}

// withJobs keeps the lesser failure of two attempts as a try of the worse.
func withJobs(jobs, more []Job) []Job {
	for _, job := range more {
		i := slices.IndexFunc(jobs, func(j Job) bool {
			return j.JobID == job.JobID && j.Definition.Differences(job.Definition) == ""
		})
		if i < 0 {
			jobs = append(jobs, job)
			continue
		}
		worse, other := jobs[i], job
		// Having nothing to run excuses a job, so it must not hide a skip or a pass.
		if other.Status.WorseThan(worse.Status) && !other.HadNothingToRun() || worse.HadNothingToRun() {
			worse, other = other, worse
		}
		if worse.Status != Passed {
			worse = worse.After(other)
		}
		jobs[i] = worse
	}
	return jobs
}

// Unfit says why the run's results may not be published, if so.
func (r *Run) Unfit() error {
	switch {
	case r.Dirty:
		return errors.New("it built uncommitted changes; commit them and run it again")
	case r.Local:
		return errors.New("it ran with --local; run it on the config's platforms")
	case r.Locked:
		return errors.New("it ran with --locked; run it with tonight's packages")
	case len(r.Swapped) > 0:
		return errors.New("it swapped a dependency; run it again without the swap")
	}
	return nil
}
