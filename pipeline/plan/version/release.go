package version

import (
	"cmp"
	"fmt"
	"slices"

	"nightwheel/pipeline/sys/words"
)

// Release picks among the tags of a commit the one with the highest version,
// since a candidate is often tagged again as final.
func Release(tags []string, glob string) (tag, version string, _ error) {
	releases, err := tagged(tags, glob)
	if err != nil {
		return "", "", err
	}
	if len(releases) == 0 {
		return "", "", fmt.Errorf("a release needs a version tag%s on its commit, and this one has %s: "+
			"check out the tag, name it with --ref, or fetch it (git fetch --tags)",
			cmp.Or(words.Prefixed(" that matches version.tags ", glob), ", such as v1.2.0,"),
			cmp.Or(words.Few(3, tags), "no tag"))
	}
	r := slices.MaxFunc(releases, func(a, b release) int { return a.version.Compare(b.version) })
	if r.version.Local() != "" {
		return "", "", fmt.Errorf("the tag %s has a local part after its +, which is for the lanes' variants: "+
			"tag the commit as v%s", r.tag, r.version.Public())
	}
	return r.tag, r.version.String(), nil
}

// IsFinal reports whether pip takes a version without --pre.
func IsFinal(version string) bool {
	v, err := parse(version)
	return err == nil && !v.IsPreRelease()
}

// Prefer orders versions as pip chooses among them: any final one is above all pre-releases.
// Text that is no version is lowest.
func Prefer(a, b string) int {
	x, errX := parse(a)
	y, errY := parse(b)
	rank := map[bool]int{true: 1}
	if errX != nil || errY != nil {
		return rank[errX == nil] - rank[errY == nil]
	}
	return cmp.Or(rank[IsFinal(a)]-rank[IsFinal(b)], x.Compare(y))
}
