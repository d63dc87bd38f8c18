package site

import (
	"context"
	"slices"
	"time"
)

// prune deletes the records that are out of retention by the run's date and by the clock. Their
// pages and then their wheels go because no record calls for them. Releases stay
// for good, and so do yanks, since a rerun may bring a pruned version back.
func (st *state) prune(ctx context.Context, b Build, now time.Time) error {
	if st.KeepDays <= 0 {
		return nil
	}
	if err := st.addYanks(ctx, now, st.unrecorded...); err != nil {
		return err
	}
	oldest := OldestKept(b.Date, now, st.KeepDays)
	fallbacks := st.fallbacks(oldest)
	stays := func(r *record) bool { return r.day() >= oldest || fallbacks[r] || r.isRelease() || !st.mayRemove(b, r) }
	for _, r := range st.unneeded(stays) {
		if err := st.remove(ctx, r.path); err != nil {
			return err
		}
		delete(st.records, r.path)
	}
	st.catalog = newCatalog(st.records)
	return nil
}

// OldestKept returns the first date that a run of that date keeps. A date in the future counts as today.
func OldestKept(date string, now time.Time, keepDays int) string {
	day, _ := time.Parse(time.DateOnly, min(date, now.UTC().Format(time.DateOnly))) // a wrong date keeps all
	return day.AddDate(0, 0, -keepDays).Format(time.DateOnly)
}

// fallbacks returns the promotions that latest/ would go back to if the latest were yanked, or any since oldest.
func (c catalog) fallbacks(oldest string) map[*record]bool {
	byVariant := map[string][]holding{}
	for h := range c.holdings() {
		good := byVariant[h.Variant]
		if h.record.Kind == promoted && h.yanked == "" && (len(good) == 0 || good[len(good)-1].record != h.record) {
			byVariant[h.Variant] = append(good, h)
		}
	}
	found := map[*record]bool{}
	for _, good := range byVariant {
		for i, h := range good {
			if h.record.day() > oldest || !slices.ContainsFunc(good[:i], h.sameProject) {
				for _, r := range h.fallbacksAmong(good[i+1:]) {
					found[r] = true
				}
			}
		}
	}
	return found
}

// fallbacksAmong returns the newest of the older builds that a yank of h leaves. If that has h's
// commit with other packages, it may have h's fault too, so the newest of another commit follows.
func (h holding) fallbacksAmong(older []holding) (found []*record) {
	fingerprints := h.record.fingerprints()[h.Variant]
	for _, other := range older {
		r := other.record
		repeats := overlap(fingerprints, r.fingerprints()[h.Variant])
		switch {
		case !h.sameProject(other) || repeats || r.Build.Version == h.record.Build.Version:
		case r.Build.Commit != h.record.Build.Commit:
			return append(found, r)
		case len(found) == 0 && len(fingerprints) > 0:
			found = append(found, r)
		}
	}
	return found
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
