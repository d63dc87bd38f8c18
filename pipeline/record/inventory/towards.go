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

// Towards gives the way from this lane's environments to a later one's, with one change at each stop after the first.
// New packages come first and old ones go last, so that none is missing on the way.
func (l Lane) Towards(later Lane) []Stop {
	at := Lane{Name: l.Name}
	for _, now := range later.Environments {
		then, known := l.Find(now.Name)
		if !known {
			then = now
		} else if isImage(now.Name) {
			then.Packages = now.Packages // they come with it
		}
		at.Environments = append(at.Environments, then)
	}

	all, steps := l.movesTo(later), map[change][]move{}
	for _, m := range all {
		// A package that has come from an image, or gone into one, moves when that image does.
		image := slices.IndexFunc(all, func(o move) bool { return o.kind == newImage && o.environment == m.counterpart })
		switch {
		case image >= 0:
			steps[all[image].change] = append(steps[all[image].change], m)
		case m.kind == relocated:
			at = at.after(later, m)
		case m.kind == newImage || !isImage(m.environment):
			steps[m.change] = append(steps[m.change], m)
		}
	}

	stops := []Stop{{Lane: at}}
	turn := map[kind]int{added: 0, newImage: 1, newVersion: 2, gone: 3}
	inTurn := func(a, b change) int { return cmp.Or(turn[a.kind]-turn[b.kind], cmp.Compare(a.text, b.text)) }
	for _, c := range slices.SortedFunc(maps.Keys(steps), inTurn) {
		at = at.after(later, steps[c]...)
		stops = append(stops, Stop{at, c.text})
	}
	return stops
}

func isImage(environment string) bool { return strings.HasSuffix(environment, "image") }

// after gives a copy of the lane with some of its moves towards the goal made.
func (l Lane) after(goal Lane, made ...move) Lane {
	l.Environments = slices.Clone(l.Environments)
	for _, m := range made {
		i := slices.IndexFunc(l.Environments, func(e Environment) bool { return e.Name == m.environment })
		e := &l.Environments[i]
		e.Packages, e.Files = maps.Collect(maps.All(e.Packages)), maps.Collect(maps.All(e.Files))
		delete(e.Files, m.name)
		if file, known := goal.Environments[i].Files[m.name]; known {
			e.Files[m.name] = file
		}
		switch {
		case m.kind == newImage:
			e.Image = goal.Environments[i].Image
		case m.to == "":
			delete(e.Packages, m.name)
		default:
			e.Packages[m.name] = m.to
		}
	}
	return l
}

// BuiltAlike is whether two nights built the lane with the same config, image and packages.
func (l Lane) BuiltAlike(other Lane) bool {
	return l.Steps[Build].Config == other.Steps[Build].Config &&
		!slices.ContainsFunc([]string{"image", "pip", "build"}, func(name string) bool {
			own, _ := l.Find(name)
			others, _ := other.Find(name)
			return len(moves(own, others)) > 0
		})
}
