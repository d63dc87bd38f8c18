package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Merge joins and judges runs that each did a part of one build's work. A lane or job
// that is in several keeps its worst result; jobs that share only a name stay apart. What the
// runs published, and their IDs and times, are left out: those belong to the run that follows.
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
	merged.Jobs = JudgeShards(merged.Jobs)
	merged.Judge()
	return merged, nil
}

// lessWhatWasRerun is a copy without the parts that a rerun among the others has. That one keeps their failures as tries.
func (r *Run) lessWhatWasRerun(others []*Run) *Run {
	rest := r.clone()
	for _, later := range others {
		if slices.Contains(later.RerunOf, r.ID) {
			rest.Errors = nil
			rest.Builds = slices.DeleteFunc(rest.Builds, func(b Build) bool {
				return slices.ContainsFunc(later.Builds, func(l Build) bool { return l.Lane == b.Lane })
			})
			rest.Jobs = slices.DeleteFunc(rest.Jobs, func(j Job) bool {
				return slices.ContainsFunc(later.Jobs, func(l Job) bool { return l.JobID == j.JobID })
			})
		}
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
	for _, job := range run.Jobs {
		r.addJob(job)
	}
	r.Project = cmp.Or(r.Project, run.Project)
	r.Errors = AppendNew(r.Errors, run.Errors)
	r.Warnings = AppendNew(r.Warnings, run.Warnings)
	return nil
}

func (r *Run) admits(run *Run) error {
	// A record may lack a name that only setup.py knew.
	sameProject := run.Project == r.Project || run.Project == "" || r.Project == ""
	switch {
	case run.Dirty:
		return errors.New("it built uncommitted changes; commit them and run it again")
	case run.Local:
		return errors.New("it ran with --local; run it on the config's platforms")
	case run.Locked:
		return errors.New("it ran with --locked; run it with tonight's packages")
	case len(run.Swapped) > 0:
		return errors.New("it swapped a dependency; run it again without the swap")
	case run.Commit != r.Commit:
		return fmt.Errorf("it built commit %s, and the first run %s; give runs of one commit", run.Commit, r.Commit)
	case !sameProject || run.Version != r.Version:
		return fmt.Errorf("it built %s %s, and the first run %s %s; build once with `wheels`, and give that to each `test --wheels`", run.Project, run.Version, r.Project, r.Version)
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
	if earlier, later := r.Builds[i].Products(), build.Products(); len(earlier) > 0 && len(later) > 0 && !slices.Equal(earlier, later) {
		return fmt.Errorf("lane %s has the hashes %s, and in an earlier run %s; build once with `wheels`, and give that to each `test --wheels`", build.Lane, later, earlier)
	}
	if build.Status.WorseThan(r.Builds[i].Status) {
		r.Builds[i] = build
	}
	return nil
}

func (r *Run) addJob(job Job) {
	i := slices.IndexFunc(r.Jobs, func(j Job) bool { return j.JobID == job.JobID && j.Definition.Differences(job.Definition) == "" })
	if i < 0 {
		r.Jobs = append(r.Jobs, job)
		return
	}
	required := job.Required || r.Jobs[i].Required
	if job.Status.WorseThan(r.Jobs[i].Status) {
		r.Jobs[i] = job
	}
	r.Jobs[i].Required = required
}

// AppendNew adds the items that the list lacks.
func AppendNew(list, items []string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
