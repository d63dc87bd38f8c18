package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
)

// Rivals gives the lanes that may build a wheel of the same name as this one, and whose wheel then counts. They are in
// their order: a companion, then a required lane, then the oldest Python, then the first by name.
func (p *Plan) Rivals(lane Lane) []Lane {
	one := map[bool]int{true: 1}
	order := func(a, b Lane) int {
		return cmp.Or(one[b.IsCompanion]-one[a.IsCompanion], one[b.Required]-one[a.Required],
			version.ComparePythons(a.Python, b.Python), cmp.Compare(a.Name, b.Name))
	}
	return slices.DeleteFunc(slices.SortedFunc(slices.Values(p.Lanes), order), func(other Lane) bool {
		return !other.Wheel || other.Dir != lane.Dir || other.Variant != lane.Variant || order(other, lane) >= 0
	})
}

// PickWheels is the one rule for a pure or abi3 wheel that several lanes build: it is the first rival's, however the
// builds race and wherever they run. wheelsOf may wait for a build, so it is asked only for one that could matter.
func PickWheels(
	lane Lane, own []*wheel.Wheel, rivals []Lane, wheelsOf func(lane string) []*wheel.Wheel,
) ([]*wheel.Wheel, error) {
	picked := slices.Clone(own)
	for i, w := range own {
		for _, rival := range rivals {
			if rival.Python != lane.Python && !w.Shared() {
				continue
			}
			theirs := wheelsOf(rival.Name)
			same := slices.IndexFunc(theirs, func(other *wheel.Wheel) bool { return other.File == w.File })
			if same < 0 {
				continue
			}
			// Both may have it from one companion.
			if !w.Shared() && (len(lane.Companions) == 0 || theirs[same].SHA256 != w.SHA256) {
				return nil, fmt.Errorf("lanes %s and %s both give %s: give each a variant of its own",
					rival.Name, lane.Name, w.File)
			}
			picked[i] = theirs[same]
			break
		}
	}
	return picked, nil
}

// BuildsLike reports whether two lanes differ only in their Python, and in where that comes from.
func (lane Lane) BuildsLike(other Lane) bool {
	lane.Name, lane.Python, lane.Interpreter = other.Name, other.Python, other.Interpreter
	lane.Image, lane.RuntimeImage, lane.BuildArgs = other.Image, other.RuntimeImage, other.BuildArgs
	lane.RunsOn, lane.Companions, lane.MakesSdist = other.RunsOn, other.Companions, other.MakesSdist
	return reflect.DeepEqual(lane, other)
}
