// Package stored reads what earlier calls left: a folder of wheels, or the artifacts of runs.
package stored

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/target/site"
)

// Runs is one build, and what has been done with it so far.
type Runs struct {
	*record.Run
	// folders hold the wheels.
	folders []string
	// Resumed is set for a run that the call carries on: with its tier, and with the images and packages that it recorded.
	Resumed bool
	// Final is set if no lane is to be built again, however its build has ended.
	Final bool
	// only is the one lane that a part of a night may build.
	only string
}

// ReadWheels reads what the wheels function gave.
func ReadWheels(dir string) (*Runs, error) {
	run, err := read(dir, artifacts.BuildRecord, "--wheels takes the folder that the wheels function gave")
	return &Runs{Run: run, folders: []string{dir}}, err
}

// ReadRuns reads and merges the artifacts of runs.
func ReadRuns(dirs []string) (_ *Runs, err error) {
	runs, folders := make([]*record.Run, len(dirs)), make([]string, len(dirs))
	for i, dir := range dirs {
		if runs[i], err = read(dir, artifacts.RunRecord, "--runs takes the artifacts of runs"); err != nil {
			return nil, err
		}
		folders[i] = filepath.Join(dir, "dist")
	}
	merged, err := record.Merge(runs)
	return &Runs{Run: merged, folders: folders}, err
}

// ReadRecord reads what happened in a run, from the artifacts that --from names.
func ReadRecord(dir string) (*record.Run, error) {
	return read(dir, artifacts.RunRecord, "--from takes the artifacts of a run")
}

// Resume reads a run that is to be carried on.
func Resume(dir string) (*Runs, error) {
	run, err := ReadRecord(dir)
	if err == nil && len(run.Swapped) > 0 {
		err = errors.New("the run of --from swapped a dependency, whose ref may have moved: call again with that swap, and without --from")
	}
	return &Runs{Run: run, folders: []string{filepath.Join(dir, "dist")}, Resumed: true}, err
}

// Downloaded is a lane's build that a site has kept.
func Downloaded(lane plan.Lane, kept site.Kept) *Runs {
	b := record.Build{Lane: lane.Name, Python: lane.Python, Arch: lane.Arch, Variant: lane.Variant, Companions: lane.Companions, Outcome: record.Outcome{Status: record.Passed}}
	if e, isolated := kept.Find("build"); isolated {
		b.Environments = []inventory.Environment{e}
	}
	for _, w := range kept.Wheels {
		b.Wheels = append(b.Wheels, record.Wheel{File: w.File, SHA256: w.SHA256, Size: w.Size})
	}
	return &Runs{Run: &record.Run{Builds: []record.Build{b}}, folders: []string{filepath.Dir(kept.Wheels[0].Path)}}
}

// Job gives the record of a job, or an empty one. There is none in nil.
func (r *Runs) Job(id plan.JobID) (job record.Job) {
	if r != nil {
		if i := slices.IndexFunc(r.Jobs, func(j record.Job) bool { return j.JobID == id }); i >= 0 {
			return r.Jobs[i]
		}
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
		return nil, errors.New("the run of --locked records no packages: it made no image, or an older release wrote it; give a later run")
	}
	return run.Inventory(), nil
}

func read(dir, name, remedy string) (*record.Run, error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, fmt.Errorf("the folder has no %s: %s", name, remedy)
	}
	run, err := record.Read(text)
	if err == nil && run.Unchanged != "" {
		return nil, fmt.Errorf("that run found nothing changed, and built nothing: give the artifacts of the night of %s", run.Unchanged)
	}
	return run, err
}
