package build

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
)

// ABI3Source names the lane whose abi3 wheels this one might take:
// of those that build alike, the one with the next older Python.
// It gives "" if there is none, or no sign of the stable ABI, so that other projects' lanes compile side by side.
func (l Lane) ABI3Source(lanes []plan.Lane) string {
	if !l.Wheel || l.MakesSdist || strings.HasSuffix(l.Python, "t") ||
		!l.Project.StableABI && !config.StableABI.MatchString(fmt.Sprint(l.Env, l.ConfigSettings, l.Command)) {
		return ""
	}
	var source plan.Lane
	older := func(a, b string) bool { return version.ComparePythons(a, b) < 0 }
	for _, other := range lanes {
		if l.BuildsLike(other) && !strings.HasSuffix(other.Python, "t") &&
			older(other.Python, l.Python) && (source.Name == "" || older(source.Python, other.Python)) {
			source = other
		}
	}
	return source.Name
}

func (r Result) ownWheels() []*wheel.Wheel { return r.Wheels[:max(0, len(r.Wheels)-r.joined)] }

// MayShare is whether a lane of another Python may build a wheel of the same name as this one has.
func (r Result) MayShare() bool { return slices.ContainsFunc(r.ownWheels(), (*wheel.Wheel).Shared) }

// Yields reports whether one of these rivals, which are built apart, may give the wheel that takes this one's place.
func (r Result) Yields(rivals []plan.Lane) bool {
	pure := slices.ContainsFunc(r.ownWheels(), isPure)
	return r.MayShare() && slices.ContainsFunc(rivals, func(rival plan.Lane) bool { return pure || rival.Arch == r.Arch })
}

// Take gives this lane an older Python's wheels in place of a compile, if they all serve its Python too.
func (l Lane) Take(older Result) (Result, bool) {
	unfit := func(w *wheel.Wheel) bool { return !w.Shared() || w.Fits(cmp.Or(l.Runtime.Python, l.Python)) != nil }
	return Result{
		Lane: l, Wheels: older.Wheels, Audits: older.Audits, Libraries: older.Libraries, Compile: Compile{Reused: true},
	}, len(older.Wheels) > 0 && !slices.ContainsFunc(older.Wheels, unfit)
}

// Join adds a companion's wheels, which from here on are the lane's own.
func (r Result) Join(companion Result) (Result, error) {
	// Wheels that were taken from a stored lane have its companions' among them.
	r.Wheels = slices.DeleteFunc(slices.Clone(r.Wheels), func(own *wheel.Wheel) bool {
		return slices.ContainsFunc(companion.Wheels, func(w *wheel.Wheel) bool { return w.SHA256 == own.SHA256 })
	})
	for _, w := range companion.Wheels {
		if w.Fits(cmp.Or(r.Runtime.Python, r.Python)) != nil || !w.RunsOn(r.Runtime.Arch) {
			return r, job.Failed("%s, of lane %s, does not install in lane %s: give %s a lane with the same python and arch",
				w.File, companion.Name, r.Name, companion.Dir)
		}
		if slices.ContainsFunc(r.Wheels, func(own *wheel.Wheel) bool {
			return wheel.Normalize(own.Name) == wheel.Normalize(w.Name)
		}) {
			return r, job.Failed("lanes %s and %s both give the package %s: build it in one of them",
				r.Name, companion.Name, w.Name)
		}
	}
	r.Wheels, r.Sdists = slices.Concat(r.Wheels, companion.Wheels), slices.Concat(r.Sdists, companion.Sdists)
	r.Audits = slices.Concat(r.Audits, companion.Audits)
	r.joined += len(companion.Wheels)
	var err error
	r.Libraries, err = r.librariesOf()
	return r, err
}
