package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Stop is a lane on the way from one night's images and packages to another's, and the change that led to it.
type Stop struct {
	Lane
	Change string
}

// Towards gives the way from this lane's to the environments of a later one, with one change at each stop after the first.
// New packages come first and old ones go last, so that none is missing on the way.
func (l Lane) Towards(later Lane) []Stop {
	at := Lane{Name: l.Name}
	where := map[move][]int{}
	for i, now := range later.Environments {
		then, known := l.Find(now.Name)
		if !known {
			then = now
		} else if strings.HasSuffix(now.Name, "image") {
			then.Packages = now.Packages // they come with it
		}
		at.Environments = append(at.Environments, then)
		for _, m := range moves(then, now) {
			where[m] = append(where[m], i)
		}
	}

	stops := []Stop{{Lane: at}}
	turn := map[kind]int{added: 0, newImage: 1, newVersion: 2, gone: 3}
	for _, m := range slices.SortedFunc(maps.Keys(where), func(a, b move) int { return cmp.Or(turn[a.kind]-turn[b.kind], cmp.Compare(a.text, b.text)) }) {
		at.Environments = slices.Clone(at.Environments)
		for _, i := range where[m] {
			at.Environments[i] = m.applied(at.Environments[i], later.Environments[i])
		}
		stops = append(stops, Stop{at, m.text})
	}
	return stops
}

func (m move) applied(e, goal Environment) Environment {
	packages := map[string]string{}
	maps.Copy(packages, e.Packages)
	switch e.Packages = packages; m.kind {
	case newImage:
		e.Image = goal.Image
	case gone:
		delete(packages, m.name)
	default:
		packages[m.name] = goal.Packages[m.name]
	}
	return e
}

// BuiltAlike is whether two nights built the lane with the same config, image and packages.
func (l Lane) BuiltAlike(other Lane) bool {
	return l.Steps[Build].Config == other.Steps[Build].Config && !slices.ContainsFunc([]string{"image", "pip", "build"}, func(name string) bool {
		own, _ := l.Find(name)
		others, _ := other.Find(name)
		return len(moves(own, others)) > 0
	})
}
