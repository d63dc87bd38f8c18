// Package stored reads what earlier calls left: a folder of wheels, or the artifacts of runs.
package stored

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/target/site"
)

// Runs is one build, and what has been done with it so far. Its zero value holds nothing.
type Runs struct {
	record.Run
	// Tries has the IDs of the runs that a call would carry on, the first one first.
	Tries []string
	// folders hold the wheels.
	folders []string
}

// ReadWheels reads what the wheels function gave.
func ReadWheels(dir string) (Runs, error) {
	run, err := read(dir, artifacts.BuildRecord, "--wheels takes the folder that the wheels function gave")
	if err != nil {
		return Runs{}, err
	}
	return Runs{Run: *run, folders: []string{dir}}, nil
}

// ReadRuns reads and merges the artifacts of runs that are to be published.
func ReadRuns(dirs []string) (r Runs, err error) {
	runs := make([]*record.Run, len(dirs))
	for i, dir := range dirs {
		if runs[i], err = read(dir, artifacts.RunRecord, "--runs takes the artifacts of runs"); err != nil {
			return r, err
		}
		if err := runs[i].Unfit(); err != nil {
			return r, fmt.Errorf("run %d of %d: %w", i+1, len(runs), err)
		}
		r.folders = append(r.folders, filepath.Join(dir, "dist"))
	}
	merged, err := record.Merge(runs)
	if err == nil {
		r.Run = *merged
	}
	return r, err
}

// ReadRecord reads what happened in a run, from the artifacts that --from names.
func ReadRecord(dir string) (*record.Run, error) {
	return read(dir, artifacts.RunRecord, "--from takes the artifacts of a run")
}

// Resume reads a run that is to be carried on.
func Resume(dir string) (Runs, error) {
	run, err := ReadRecord(dir)
	if err != nil {
		return Runs{}, err
	}
	if len(run.Swapped) > 0 {
		return Runs{}, errors.New("the run of --from swapped a dependency, whose ref may have moved: " +
			"call again with that swap, and without --from")
	}
	run.Hooks = unchanging(run)
	return Runs{Run: *run, Tries: triesOf(run), folders: []string{filepath.Join(dir, "dist")}}, nil
}

func triesOf(run *record.Run) []string { return slices.Concat(run.RerunOf, strings.Fields(run.ID)) }

// unchanging leaves out the hooks that were told of a failure, since they are to hear how the next try ends.
func unchanging(run *record.Run) []record.Hook {
	passed := map[string]bool{}
	for _, build := range run.Builds {
		passed[build.Lane] = build.Status == record.Passed
	}
	for _, job := range run.Jobs {
		passed[job.String()] = job.Status == record.Passed || job.HadNothingToRun()
	}
	return slices.DeleteFunc(run.Hooks, func(h record.Hook) bool { return h.Status == record.Passed && !passed[h.After] })
}

// Downloaded is a lane's build that a site has kept.
func Downloaded(lane plan.Lane, kept site.Kept) Runs {
	b := record.Build{
		Lane: lane.Name, Python: lane.Python, Arch: lane.Arch, Variant: lane.Variant, Companions: lane.Companions,
		Outcome: record.Outcome{Status: record.Passed},
	}
	if e, isolated := kept.Find("build"); isolated {
		b.Environments = []inventory.Environment{e}
	}
	for _, w := range kept.Wheels {
		b.Wheels = append(b.Wheels, record.Wheel{File: w.File, SHA256: w.SHA256, Size: w.Size})
	}
	return Runs{Run: record.Run{Builds: []record.Build{b}}, folders: []string{filepath.Dir(kept.Wheels[0].Path)}}
}

// Build gives the record of a lane's build, or an empty one.
func (r Runs) Build(lane string) record.Build {
	build, _ := lists.Find(r.Builds, func(b record.Build) bool { return b.Lane == lane })
	return build
}

// Job gives the record of a job or an install, or an empty one.
func (r Runs) Job(id plan.JobID) record.Job {
	has := func(j record.Job) bool { return j.JobID == id }
	job, found := lists.Find(r.Jobs, has)
	if !found {
		job, _ = lists.Find(r.Installs, has)
	}
	return job
}

// ReadLock reads what a run was built and tested with, from its artifacts.
func ReadLock(dir string) (inventory.Lanes, error) {
	run, err := read(dir, artifacts.RunRecord, "--locked takes the artifacts of a run")
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(run.Builds, func(b record.Build) bool { return len(b.Environments) > 0 }) {
		return nil, errors.New("the run of --locked records no packages: " +
			"it made no image, or an older release wrote it; give a later run")
	}
	return run.Inventory(), nil
}

func read(dir, name, remedy string) (*record.Run, error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, fmt.Errorf("the folder has no %s: %s", name, remedy)
	}
	run, err := record.Read(text)
	if err != nil {
		return nil, err
	}
	if run.Unchanged != "" {
		return nil, fmt.Errorf("that run found nothing changed, and built nothing: give the artifacts of the night of %s",
			run.Unchanged)
	}
	if slices.ContainsFunc(run.Builds, func(b record.Build) bool { return b.Previous != nil }) {
		run.Previous = "" // it is the first lane's, and must not stand in for another's
	}
	return run, nil
}
