package wheel

import (
	"cmp"
	"regexp"
	"slices"

	"nightwheel/pipeline/plan/version"
)

var (
	// requirement splits PEP 508 into the name, the extras and versions, and the URL or marker.
	requirement = regexp.MustCompile(`(?s)^(` + projectName + `)?([^;@]*)(.*)$`)
	pin         = regexp.MustCompile(`(===?\s*)([^\s,)]+)`)
)

func splitRequirement(text string) (name, versions, rest string) {
	m := requirement.FindStringSubmatch(text)
	return m[1], m[2], m[3]
}

// Dependencies returns Requires, markers and all, less those that name this
// wheel or a sibling: what is left has to come from an index.
func (w *Wheel) Dependencies(siblings []*Wheel) []string {
	own := map[string]bool{Normalize(w.Name): true}
	for _, sibling := range siblings {
		own[Normalize(sibling.Name)] = true
	}
	return slices.DeleteFunc(slices.Clone(w.Requires), func(text string) bool {
		name, _, _ := splitRequirement(text)
		return own[Normalize(name)]
	})
}

// requiresAfter returns Requires with those on this wheel and its siblings following the change.
func (w *Wheel) requiresAfter(change Change) []string {
	requires := slices.Clone(w.Requires)
	copy(requires, change.Requires)
	for i, text := range requires {
		name, versions, rest := splitRequirement(text)
		newName, follows := change.Siblings[Normalize(name)]
		if Normalize(name) == Normalize(w.Name) {
			newName, follows = change.Name, true
		}
		if follows {
			requires[i] = cmp.Or(newName, name) + movePins(versions, w.Version, change.Version) + rest
		} else if slices.Contains(change.Kin, Normalize(name)) {
			requires[i] = name + movePins(versions, w.Version, version.Public(change.Version)) + rest
		}
	}
	return requires
}

// movePins changes the pins on the version from, whatever their local parts: packages of one run differ in those.
func movePins(versions, from, to string) string {
	return pin.ReplaceAllStringFunc(versions, func(clause string) string {
		m := pin.FindStringSubmatch(clause)
		if to != "" && version.Equal(version.Public(m[2]), version.Public(from)) {
			return m[1] + to
		}
		return clause
	})
}
