package site

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// VersionRemedy ends a note on a nightly whose version a target holds from another build.
const VersionRemedy = "the next date's night will bring this one; " +
	"for several a day, put {distance} before any + in version.format"

// sameVersion is equality as pip has it.
func sameVersion(a, b string) bool { return a == b || version.Equal(a, b) }

// sameVariant ignores the spellings that a version's local part does.
func sameVariant(a, b string) bool { return sameVersion("0+"+a, "0+"+b) }

// promotionsOf returns the promotions of a build's project and version.
func (c catalog) promotionsOf(b Build) []*record {
	return slices.DeleteFunc(slices.Clone(c.builds), func(r *record) bool {
		return r.Kind != promoted || !c.projectOf(b).is(c.projectOf(r.Build)) || !sameVersion(r.Build.Version, b.Version)
	})
}

// VersionTaken says what users get if the site has promoted the files' version from another commit, or else "".
func (s Site) VersionTaken(ctx context.Context, b Build, files []File) (note string, _ error) {
	st, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	return st.versionTaken(b, recorded(files)), nil
}

func (c catalog) versionTaken(b Build, files []file) string {
	sharesVariant := func(theirs file) bool {
		return slices.ContainsFunc(files, func(f file) bool { return sameVariant(f.Variant, theirs.Variant) })
	}
	for _, r := range c.promotionsOf(b) {
		if r.Build.Commit != b.Commit && slices.ContainsFunc(r.Files, sharesVariant) {
			return fmt.Sprintf("users keep getting %s from commit %.7s, which was promoted first: %s",
				b.Version, r.Build.Commit, VersionRemedy)
		}
	}
	return ""
}

// keptInstead says what users would get in place of a run's files if it were promoted, or "" if they would get those.
// An earlier build of the same commit, config and packages is as good as the run's own, whatever its bytes.
func (c catalog) keptInstead(r *record) string {
	if note := c.versionTaken(r.Build, r.Files); note != "" || r.Build.Tag != "" {
		return note
	}
	earlier, differs := c.promotionsOf(r.Build), false
	for _, f := range r.Files {
		first, frozen := c.frozen[f.Name]
		if !frozen {
			return ""
		}
		var known []string
		for _, e := range earlier {
			known = lists.SortedSet(known, e.fingerprints()[f.Variant])
		}
		isNew := len(lists.SortedSet(known, r.fingerprints()[f.Variant])) > len(known)
		differs = differs || first.SHA256 != f.SHA256 && isNew
	}
	return words.When(differs, fmt.Sprintf(
		"users keep getting the first build of %s, which had other packages or another config: %s",
		r.Build.Version, VersionRemedy))
}

// stagedListings decides what the dated pages and those of commits list. Where runs have one file name or version,
// a promoted one goes first, a guest last, and otherwise the one that staged last. A version shows one commit's files.
func (st *state) stagedListings() listings {
	promotedRuns := map[string]bool{}
	var all []holding
	for h := range st.holdings() {
		if h.record.Kind == staged {
			all = append(all, h)
		}
		if h.record.Kind == promoted {
			promotedRuns[h.record.Build.Run] = true
		}
	}
	rank := func(r *record) int {
		switch {
		case promotedRuns[r.Build.Run]:
			return 0
		case !r.Guest:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(all, func(a, b holding) int {
		return cmp.Or(cmp.Compare(rank(a.record), rank(b.record)), byEvent(b.record, a.record))
	})

	pages, firsts := listings{}, map[[3]string][]holding{}
	for _, h := range all {
		l, present := st.link(h)
		if !present {
			continue
		}
		b := h.record.Build
		pages.add(variantDir(h.Variant)+commitDir+b.Commit+"/", l)
		key := [3]string{h.Variant, b.Date, b.Version}
		firsts[key] = onePerProject(append(firsts[key], h))
		if first := firsts[key][slices.IndexFunc(firsts[key], h.sameProject)]; first.record.Build.Commit == b.Commit {
			pages.add(variantDir(h.Variant)+b.Date+"/", l)
		}
	}
	return pages
}

// Places says where a run's staged files are by now. Another run may have taken their names on the dated page.
func (s Site) Places(ctx context.Context, b Build, files []File) ([]Staged, error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	if st.present, err = st.list(ctx, filesDir); err != nil {
		return nil, err
	}
	return st.places(b, recorded(files)), nil
}

func (st *state) places(b Build, files []file) []Staged {
	pages, places := st.stagedListings(), make([]Staged, len(files))
	for i, f := range files {
		dir := variantDir(f.Variant) + b.Date + "/"
		first, taken := st.frozen[f.Name]
		frozen := taken && first.SHA256 != f.SHA256
		places[i] = Staged{
			Page: st.path(dir), Path: st.path(f.path()),
			Frozen: frozen, Displaced: !frozen && pages[dir][f.Name].SHA256 != f.SHA256,
		}
	}
	return places
}
