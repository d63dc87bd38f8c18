package site

import (
	"context"
	"slices"
	"time"
)

// prune deletes the records that a run's date puts out of retention. Their
// pages and then their wheels go because no record calls for them. Releases stay
// for good, and so do yanks, since a rerun may bring a pruned version back.
func (st *state) prune(ctx context.Context, b Build) error {
	if st.KeepDays <= 0 {
		return nil
	}
	date, err := time.Parse(time.DateOnly, b.Date)
	if err != nil {
		return err
	}
	oldest := date.AddDate(0, 0, -st.KeepDays).Format(time.DateOnly)
	for _, r := range st.unneeded(func(r *record) bool { return r.Build.Date >= oldest || r.isRelease() || !st.mayRemove(b, r) }) {
		if err := st.remove(ctx, r.path); err != nil {
			return err
		}
		delete(st.records, r.path)
	}
	st.catalog = newCatalog(st.records)
	return nil
}

// mayRemove reports whether a record is the run's own to remove. A guest leaves
// other branches alone, because a run there may be on its way to a promotion.
func (st *state) mayRemove(b Build, r *record) bool {
	if st.Guest && (r.Kind == promoted || b.Branch == "" || r.Build.Branch != b.Branch) {
		return false
	}
	return st.projectOf(b).is(st.projectOf(r.Build))
}

// unneeded returns the records of the runs that nothing holds back. A run is held by
// a record that stays, by a latest/, or by a held run whose pages list its bytes.
// No record comes before one that depends on it, so deleting may stop anywhere.
func (c catalog) unneeded(stays func(*record) bool) []*record {
	runs := map[string][]*record{}
	for _, r := range c.builds {
		runs[r.Build.Run] = append(runs[r.Build.Run], r)
	}

	held := map[string]bool{}
	var hold func(run string)
	hold = func(run string) {
		if held[run] {
			return
		}
		held[run] = true
		for _, r := range runs[run] {
			for _, f := range r.Files {
				if first, ok := c.frozen[f.Name]; ok {
					hold(first.record.Build.Run)
				}
			}
		}
	}
	for _, r := range c.builds {
		if stays(r) {
			hold(r.Build.Run)
		}
	}
	// This holds a yanked build too if its project has no other, so latest/ can say why.
	for _, h := range c.latest() {
		hold(h.record.Build.Run)
	}

	unneeded := slices.DeleteFunc(slices.Clone(c.builds), func(r *record) bool { return held[r.Build.Run] })
	slices.SortFunc(unneeded, func(a, b *record) int { return byEvent(b, a) })
	return unneeded
}
