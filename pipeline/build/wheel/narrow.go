package wheel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"nightwheel/pipeline/sys/words"
)

var (
	minorVersion = regexp.MustCompile(`^\d+\.\d+`)
	// extrasAndRange splits "[a, b] (>=1, <2) " into the extras and the bare range.
	extrasAndRange = regexp.MustCompile(`(?s)^\s*(\[.*\])?[\s(]*(.*?)[\s)]*$`)
	clause         = regexp.MustCompile(`(===|==|~=|>=|<=|!=|<|>)\s*([^\s,]+)`)
	ofAnExtra      = regexp.MustCompile(`\bextra\s*==`)
)

// Declares reports whether installing the wheel without extras may ask for that package.
func (w *Wheel) Declares(dependency string) bool {
	return slices.ContainsFunc(w.Requires, func(text string) bool {
		name, _, rest := splitRequirement(text)
		return Normalize(name) == Normalize(dependency) && !ofAnExtra.MatchString(rest)
	})
}

// Narrowed gives Requires with those on a dependency held to the minor version of built, for a Change.
// Extras, markers, addresses and a range that is narrow enough stay as they are.
func (w *Wheel) Narrowed(dependency, built string) ([]string, error) {
	minor := minorVersion.FindString(built)
	if minor == "" {
		return nil, fmt.Errorf("%q is no version of %s", built, dependency)
	}
	requires := slices.Clone(w.Requires)
	for i, text := range requires {
		name, versions, rest := splitRequirement(text)
		if Normalize(name) != Normalize(dependency) || strings.HasPrefix(rest, "@") {
			continue
		}
		m := extrasAndRange.FindStringSubmatch(versions)
		inside, outside, err := reach(m[2], minor, built)
		switch {
		case err != nil:
			return nil, fmt.Errorf("wheel %s requires %q: %w", w.File, text, err)
		case !inside && rest == "": // with a marker, it may be for another system
			return nil, fmt.Errorf("wheel %s requires %s, but was built against %s %s and works with %s alone: "+
				"build against a version that it allows", w.File, text, dependency, built, minor)
		case inside && outside:
			requires[i] = name + m[1] + words.Join(",", m[2], "=="+minor+".*") + rest
		}
	}
	return requires, nil
}

// reach reports whether a range allows versions inside a minor version, and outside it.
// A range changes its answer only at a version that it names, so it is asked about those and their neighbours.
func reach(versions, minor, built string) (inside, outside bool, _ error) {
	if versions == "" {
		return true, true, nil
	}
	allowed, err := pep440.NewSpecifiers(versions, pep440.WithPreRelease(true))
	if err != nil {
		return false, false, err
	}
	var major, number int
	_, _ = fmt.Sscanf(minor, "%d.%d", &major, &number)
	probes := []string{built, minor + ".0", minor + ".999", "0.0", "9999.0", fmt.Sprintf("%d.%d", major, number+1)}
	if number > 0 {
		probes = append(probes, fmt.Sprintf("%d.%d.999", major, number-1))
	}
	for _, m := range clause.FindAllStringSubmatch(versions, -1) {
		probes = append(probes, strings.TrimSuffix(m[2], ".*"))
	}
	for _, probe := range probes {
		if v, err := pep440.Parse(probe); err == nil && allowed.Check(v) {
			same := minorVersion.FindString(probe+".0") == minor
			inside, outside = inside || same, outside || !same
		}
	}
	return inside, outside, nil
}

// Pythons are the minor versions of Python 3 that both the tags and Requires-Python allow, up to one that is far off.
func (w *Wheel) Pythons() (minors []int) {
	const first, last = 2, 40
	allowed, err := pep440.NewSpecifiers(w.RequiresPython)
	for minor := first; minor <= last; minor++ {
		python := fmt.Sprint("3.", minor)
		admits := func(patch string) bool { return allowed.Check(pep440.MustParse(python + patch)) }
		if w.Fits(python) == nil && (w.RequiresPython == "" || err != nil || admits(".0") || admits(".99")) {
			minors = append(minors, minor)
		}
	}
	return minors
}
