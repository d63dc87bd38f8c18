package build

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/record"
)

// Elder finds the lane whose abi3 wheels this one might take: of those that build alike, the one with the next older Python.
// It gives -1 if there is none, or no sign of the stable ABI, so that other projects' lanes compile side by side.
func (l Lane) Elder(lanes []plan.Lane) (elder int) {
	elder = -1
	if !l.Wheel || l.MakesSdist || strings.HasSuffix(l.Python, "t") || !l.Project.StableABI && !config.StableABI.MatchString(fmt.Sprint(l.Env, l.ConfigSettings, l.Command)) {
		return elder
	}
	older := func(a, b string) bool { return version.ComparePythons(a, b) < 0 }
	for i, other := range lanes {
		if buildsAlike(l.Lane, other) && !strings.HasSuffix(other.Python, "t") && older(other.Python, l.Python) && (elder < 0 || older(lanes[elder].Python, other.Python)) {
			elder = i
		}
	}
	return elder
}

func (r Result) ownWheels() []*wheel.Wheel { return r.Wheels[:max(0, len(r.Wheels)-r.joined)] }

// MayShare is whether a lane of another Python may build a wheel of the same name as this one has.
func (r Result) MayShare() bool { return slices.ContainsFunc(r.ownWheels(), (*wheel.Wheel).Shared) }

// Yields is whether one of the lanes may give the wheel that takes this one's place, where each is built apart.
func (r Result) Yields(lanes []plan.Lane) bool {
	return r.MayShare() && slices.ContainsFunc(lanes, func(other plan.Lane) bool {
		return other.Wheel && other.Dir == r.Dir && other.Variant == r.Variant && (other.Arch == r.Arch || slices.ContainsFunc(r.ownWheels(), isPure)) &&
			Precedence(record.Build{Lane: other.Name, Python: other.Python, Optional: !other.Required, Companion: other.IsCompanion}, r.Record(record.Outcome{})) < 0
	})
}

// Precedence puts first the build whose shared wheel counts: a companion's, then a required lane's, then that of the oldest Python, then the first by name.
func Precedence(a, b record.Build) int {
	one := map[bool]int{true: 1}
	return cmp.Or(one[b.Companion]-one[a.Companion], one[a.Optional]-one[b.Optional], version.ComparePythons(a.Python, b.Python), cmp.Compare(a.Lane, b.Lane))
}

// buildsAlike is whether two lanes differ only in their Python, and in where that comes from.
func buildsAlike(a, b plan.Lane) bool {
	a.Name, a.Python, a.Interpreter, a.Image, a.RuntimeImage, a.BuildArgs = b.Name, b.Python, b.Interpreter, b.Image, b.RuntimeImage, b.BuildArgs
	a.RunsOn, a.Companions, a.MakesSdist = b.RunsOn, b.Companions, b.MakesSdist
	return reflect.DeepEqual(a, b)
}

// Take gives this lane the elder's wheels in place of a compile, if they all serve its Python too.
func (l Lane) Take(elder Result) (Result, bool) {
	unfit := func(w *wheel.Wheel) bool { return !w.Shared() || w.Fits(cmp.Or(l.Runtime.Python, l.Python)) != nil }
	return Result{Lane: l, Wheels: elder.Wheels, Libraries: elder.Libraries, Compile: Compile{Reused: true}}, len(elder.Wheels) > 0 && !slices.ContainsFunc(elder.Wheels, unfit)
}

// Share settles the file names that lanes before this one have too. Lanes share a pure or abi3
// wheel, and it is the first lane's, however the builds race. wheelsOf waits for the
// build of one of those lanes, and is called only for a lane that could give the same name.
func (r Result) Share(before []plan.Lane, wheelsOf func(i int) []*wheel.Wheel) (Result, error) {
	r.Wheels = slices.Clone(r.Wheels)
	for i, w := range r.Wheels {
		for j, other := range before {
			if other.Dir != r.Dir || other.Variant != r.Variant || other.Python != r.Python && !w.Shared() {
				continue
			}
			theirs := wheelsOf(j)
			same := slices.IndexFunc(theirs, func(o *wheel.Wheel) bool { return o.File == w.File })
			if same >= 0 && !w.Shared() {
				r.Wheels = nil
				return r, job.Failed("lanes %s and %s both give %s: give each a variant of its own", other.Name, r.Name, w.File)
			} else if same >= 0 {
				r.Wheels[i] = theirs[same]
				break
			}
		}
	}
	return r, nil
}

// Join adds a companion's wheels, which from here on are the lane's own.
func (r Result) Join(companion Result) (Result, error) {
	// Wheels that were taken from a stored lane have its companions' among them.
	r.Wheels = slices.DeleteFunc(slices.Clone(r.Wheels), func(own *wheel.Wheel) bool {
		return slices.ContainsFunc(companion.Wheels, func(w *wheel.Wheel) bool { return w.SHA256 == own.SHA256 })
	})
	for _, w := range companion.Wheels {
		if w.Fits(cmp.Or(r.Runtime.Python, r.Python)) != nil || !w.RunsOn(r.Runtime.Arch) {
			return r, job.Failed("%s, of lane %s, does not install in lane %s: give %s a lane with the same python and arch", w.File, companion.Name, r.Name, companion.Dir)
		}
		if slices.ContainsFunc(r.Wheels, func(own *wheel.Wheel) bool { return wheel.Normalize(own.Name) == wheel.Normalize(w.Name) }) {
			return r, job.Failed("lanes %s and %s both give the package %s: build it in one of them", r.Name, companion.Name, w.Name)
		}
	}
	r.Wheels, r.Sdists = slices.Concat(r.Wheels, companion.Wheels), slices.Concat(r.Sdists, companion.Sdists)
	r.joined += len(companion.Wheels)
	var err error
	r.Libraries, err = librariesOf(r.Wheels)
	return r, err
}
