package config

import (
	"cmp"
	"slices"
)

// Dirs names the folders of the packages, the one whose lanes run the tests first.
func (c *Config) Dirs() []string { return distinct(c.Lanes, func(l Lane) string { return l.Dir }) }

func distinct[T any](things []T, value func(T) string) (values []string) {
	for _, thing := range things {
		if !slices.Contains(values, value(thing)) {
			values = append(values, value(thing))
		}
	}
	return values
}

// pairPackages gives each lane that runs tests a companion from every other package, and puts the companions last.
func (d *decoder) pairPackages(drafts []draft, main string) (lanes []Lane) {
	dirs := distinct(drafts, func(l draft) string { return l.Dir })
	if len(dirs) == 0 {
		return nil
	}
	slices.SortStableFunc(dirs, func(a, b string) int {
		variants := func(dir string) int {
			own := slices.DeleteFunc(lanesIn(drafts, dir), func(l draft) bool { return l.Variant == "" })
			return len(distinct(own, func(l draft) string { return l.Variant }))
		}
		return cmp.Or(variants(b)-variants(a), len(lanesIn(drafts, b))-len(lanesIn(drafts, a)),
			trueFirst(a == main, b == main))
	})
	tested := lanesIn(drafts, dirs[0])
	var companions []draft
	for _, dir := range dirs[1:] {
		companions = append(companions, d.accompany(tested, lanesIn(drafts, dir))...)
	}
	for _, lane := range append(tested, companions...) {
		if len(dirs) > 1 && !lane.Wheel {
			d.fail(lane.origin("wheel"),
				"lane %s has no wheel, so it cannot be installed with the other packages; give it a config of its own",
				lane.Name)
		}
		lanes = append(lanes, lane.Lane)
	}
	return lanes
}

func lanesIn(drafts []draft, dir string) []draft {
	return slices.DeleteFunc(slices.Clone(drafts), func(l draft) bool { return l.Dir != dir })
}

// accompany notes in each tested lane which of one package's lanes suits it best.
// Such a lane is required if one that it goes with is.
func (d *decoder) accompany(tested, others []draft) []draft {
	for i := range others {
		others[i].Required = false
	}
	for i, lane := range tested {
		suited := slices.DeleteFunc(slices.Clone(others), func(o draft) bool {
			return o.Variant != "" && o.Variant != lane.Variant
		})
		if len(suited) == 0 {
			d.fail(others[0].origin("dir"),
				"no lane of %s can be tested with lane %s; add one with its variant, or with none",
				others[0].Dir, lane.Name)
			return others
		}
		best := slices.MinFunc(suited, func(a, b draft) int {
			return cmp.Or(
				trueFirst(a.Arch == lane.Arch, b.Arch == lane.Arch),
				trueFirst(a.Variant != "", b.Variant != ""),
				trueFirst(a.Python == lane.Python, b.Python == lane.Python),
			)
		})
		chosen := &others[slices.IndexFunc(others, func(o draft) bool { return o.Name == best.Name })]
		chosen.IsCompanion, chosen.Required = true, chosen.Required || lane.Required
		tested[i].Companions = append(tested[i].Companions, best.Name)
	}
	for _, other := range others {
		if !other.IsCompanion {
			d.fail(other.origin("dir"),
				"lane %s would never be tested: "+
					"the tests run in the lanes of %s, and each of those has another that suits it as well or better; "+
					"remove it, or give that package a lane with the same variant, python and arch", other.Name, tested[0].Dir)
		}
	}
	return others
}
