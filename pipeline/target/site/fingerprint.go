package site

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/record/inventory"
)

// Fingerprint stands for a lane's commit, its build config, and the packages that built its wheels or go with them
// to a user. It leaves out the date, image digests and the suites' packages, none of which mends a wheel.
// A lane that was never installed or tested, such as a companion, has none. Records hold these, so keep them stable.
func Fingerprint(b Build, lane inventory.Lane) string {
	build, built := lane.Steps[inventory.Build]
	if len(lane.Environments) == 0 || built && len(lane.Steps) == 1 {
		return ""
	}
	var packages []string
	for _, e := range lane.Environments {
		if isSuite := strings.Contains(e.Name, "/"); isSuite {
			continue
		}
		for name, installed := range e.Packages {
			// An image may hold the project itself, under the night's version.
			if number, _, _ := strings.Cut(installed, " @ "); version.Public(number) != version.Public(b.Version) {
				packages = append(packages, e.Name+" "+name+" "+withoutLogin(installed))
			}
		}
	}
	slices.Sort(packages)
	parts := []string{b.Commit, wheel.Normalize(lane.Variant), lane.Arch, build.Config}
	return digest(fmt.Appendf(nil, "%q", append(parts, packages...)))[:16]
}

// withoutLogin keeps only the file or revision of "VERSION @ URL", since records have the URL's secrets masked.
func withoutLogin(installed string) string {
	number, address, _ := strings.Cut(installed, " @ ")
	address, _, _ = strings.Cut(address, "?")
	return number + " " + path.Base(address)
}

// fingerprints maps each variant to those of its lanes. Lanes that were left out have none.
func (r *record) fingerprints() map[string][]string {
	if r.prints == nil {
		r.prints = map[string][]string{}
		for _, lane := range r.Inventory {
			if one := Fingerprint(r.Build, lane); one != "" && !(Verdict{Gaps: r.Gaps}).LeavesOut(lane.Name) {
				r.prints[lane.Variant] = append(r.prints[lane.Variant], one)
			}
		}
	}
	return r.prints
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}
