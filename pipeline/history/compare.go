package history

import (
	"context"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

// Compare gives the run with what has moved since the last promoted night. If something broke, it adds all else that
// has changed, since when each failure has lasted, and the command that repeats it.
func (h History) Compare(ctx context.Context, run record.Run, git Git, repeat func(plan.JobID) string) record.Run {
	earlier := h.Lanes()
	tonight, good := run.Inventory(), earlier.Good()
	run.Moved = tonight.MovedSince(good)
	for _, lane := range tonight {
		if last, known := good.Find(lane.Name); known && lane.Broke() && run.Changes == nil {
			run.Changes = &record.Changes{Date: last.Date, Commit: last.Commit, Others: tonight.ChangedSince(good)}
			run.Changes.Commits, run.Changes.Link = git.Since(ctx, last.Commit)
		}
	}

	course := func(id plan.JobID, step string, status record.Status) record.Course {
		if !status.Broke() {
			return record.Course{}
		}
		passed, broke := earlier.Course(id.Lane, step)
		return record.Course{
			LastPassed: passed.Date, LastPassedCommit: passed.Commit,
			FailingSince: broke.Date, Repeat: repeat(id),
		}
	}
	run.Builds, run.Installs, run.Jobs = slices.Clone(run.Builds), slices.Clone(run.Installs), slices.Clone(run.Jobs)
	for i, build := range run.Builds {
		run.Builds[i].Course = course(plan.JobID{Lane: build.Lane}, inventory.Build, build.Status)
	}
	for _, jobs := range [][]record.Job{run.Installs, run.Jobs} {
		for i, job := range jobs {
			jobs[i].Course = course(job.JobID, job.InLane(), job.Status)
		}
	}
	return run
}
