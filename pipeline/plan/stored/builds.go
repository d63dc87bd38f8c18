package stored

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

// Passed gives the record of a lane's build that passed. There is none in nil.
func (r *Runs) Passed(lane string) (none record.Build, found bool) {
	if r != nil {
		if i := slices.IndexFunc(r.Builds, func(b record.Build) bool { return b.Lane == lane && b.Status == record.Passed }); i >= 0 {
			return r.Builds[i], true
		}
	}
	return none, false
}

// Holds is whether there are wheels of the lane, or its image in a registry.
func (r *Runs) Holds(lane plan.Lane) bool {
	b, found := r.Passed(lane.Name)
	return found && (lane.Wheel || b.Pushed.Address != "")
}

// Settles is whether the call has no need, or no leave, to build the lane.
func (r *Runs) Settles(lane plan.Lane) bool { return r.Holds(lane) || r.Closed(lane.Name) }

// Closed is whether the lane is not to be built again, however its build has ended.
func (r *Runs) Closed(lane string) bool {
	return r != nil && (r.Final || r.only != "" && r.only != lane)
}

// Reported gives a build of which there is nothing but the record, or not even that.
func (r *Runs) Reported(lane build.Lane) (build.Result, record.Outcome) {
	i := slices.IndexFunc(r.Builds, func(b record.Build) bool { return b.Lane == lane.Name })
	if i < 0 {
		return build.Result{Lane: lane}, Unreported
	}
	return r.described(lane, r.Builds[i]), r.Builds[i].Outcome
}

// Build gives a lane's stored wheels, if they still are the bytes that were recorded, and how long their build took.
func (r *Runs) Build(lane build.Lane) (_ build.Result, seconds float64, err error) {
	none := build.Result{Lane: lane}
	b, found := r.Passed(lane.Name)
	switch {
	case !lane.Wheel && b.Pushed.Address == "":
		return none, 0, errors.New("the lane has no wheel, and its image does not travel between calls: give it a registry, or use run or nightly")
	case !found:
		return none, 0, errors.New("the wheels hold no build of this lane: build it, or leave it out with --lanes")
	case !b.IsOf(lane.Planned()):
		return none, 0, errors.New("the wheels were built for another Python, processor, variant or set of packages than this config gives the lane: build them again")
	}
	result := r.described(lane, b)
	for _, recorded := range b.Wheels {
		w, err := r.openWheel(recorded)
		if err != nil {
			return none, 0, err
		}
		result.Wheels = append(result.Wheels, w)
	}
	for _, recorded := range b.Sdists {
		sdist, err := r.openSdist(recorded)
		if err != nil {
			return none, 0, err
		}
		result.Sdists = append(result.Sdists, sdist)
	}
	return result, b.Seconds, nil
}

// described is all that the record tells of a build, less the wheels.
func (r *Runs) described(lane build.Lane, b record.Build) build.Result {
	result := build.Result{
		Lane: lane, Image: b.Image, Pushed: b.Pushed, Libraries: b.Libraries, Times: b.Times, Baselines: b.Baselines,
		Compile: build.Compile{Reused: b.Reused, Compiles: b.Compiles, Cause: b.Cause, Tail: b.Tail},
	}
	if b.Settings != lane.Settings {
		result.Settings = "" // no one config has made this night
	}
	if r.Resumed {
		result.Log = b.Log
	}
	// The record is to say what was tested: the images of this call, unless the tests have run before.
	for _, e := range b.Environments {
		if _, remade := (inventory.Lane{Environments: lane.Environments}).Find(e.Name); !remade || len(r.Jobs) > 0 {
			result.Environments = inventory.With(result.Environments, e)
		}
	}
	return result
}

func (r *Runs) openWheel(recorded record.Wheel) (w *wheel.Wheel, _ error) {
	err := r.find(recorded, func(path string) (hash string, err error) {
		if w, err = wheel.Open(path); err != nil {
			return "", err
		}
		return w.SHA256, nil
	})
	return w, err
}

func (r *Runs) openSdist(recorded record.Wheel) (d wheel.Dist, _ error) {
	err := r.find(recorded, func(path string) (_ string, err error) {
		d, err = wheel.OpenSdist(path)
		return d.SHA256, err
	})
	return d, err
}

// find opens files until one has the recorded hash. It looks in every folder, since lanes that were built apart may each have one of that name.
func (r *Runs) find(recorded record.Wheel, open func(path string) (hash string, _ error)) error {
	name := filepath.Base(recorded.File)
	missing := fmt.Errorf("%s is in the record, but not in the folder: copy the whole folder", name)
	for _, folder := range r.folders {
		switch hash, err := open(filepath.Join(folder, name)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || hash == recorded.SHA256:
			return err
		default:
			missing = fmt.Errorf("%s is not the file that was built (its hash differs): build it again", name)
		}
	}
	return missing
}
