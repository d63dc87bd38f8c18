package site

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"
)

// catalog answers questions about a set of records.
type catalog struct {
	// builds are all records but yanks, newest first.
	builds []*record
	// yanks are in the order of their writing.
	yanks []*record
	// frozen maps a file name to its first promotion.
	frozen map[string]holding
}

// holding is a file of a record.
type holding struct {
	file
	record *record
}

func newCatalog(records map[string]*record) catalog {
	c := catalog{frozen: map[string]holding{}}
	for _, r := range slices.SortedFunc(maps.Values(records), byEvent) {
		if r.Kind == yanked {
			c.yanks = append(c.yanks, r)
			continue
		}
		c.builds = append(c.builds, r)
		for _, f := range r.Files {
			if _, taken := c.frozen[f.Name]; r.Kind == promoted && !taken {
				c.frozen[f.Name] = holding{f, r}
			}
		}
	}
	slices.SortFunc(c.builds, newestFirst)
	return c
}

// holdings yields the files of every record, newest first.
func (c catalog) holdings() iter.Seq[holding] {
	return func(yield func(holding) bool) {
		for _, r := range c.builds {
			for _, f := range r.Files {
				if !yield(holding{f, r}) {
					return
				}
			}
		}
	}
}

// stagedBy returns the files that a run has staged.
func (c catalog) stagedBy(run string) []file {
	var files []file
	for _, r := range slices.Backward(c.builds) {
		if r.Kind == staged && r.Build.Run == run {
			files = append(files, r.Files...)
		}
	}
	return files
}

// listed returns the file that pages show under f's name.
func (c catalog) listed(f file) file {
	if first, ok := c.frozen[f.Name]; ok {
		return first.file
	}
	return f
}

// yanked returns the last reason for which a variant of a build was withdrawn, or "" if it was not.
func (c catalog) yanked(b Build, variant string) (reason string) {
	for _, r := range c.yanks {
		if r.Yank.covers(b, variant) {
			reason = cmp.Or(r.Yank.Reason, "no reason was given")
		}
	}
	return reason
}

// latest maps each variant to its newest promotion that is not yanked.
func (c catalog) latest() map[string]*record {
	latest := map[string]*record{}
	for h := range c.holdings() {
		if h.record.Kind == promoted && latest[h.Variant] == nil && c.yanked(h.record.Build, h.Variant) == "" {
			latest[h.Variant] = h.record
		}
	}
	return latest
}

// wheelFiles returns the paths of the wheels and metadata that records name.
func (c catalog) wheelFiles() map[string]bool {
	paths := map[string]bool{}
	for h := range c.holdings() {
		paths[h.path()], paths[h.path()+metadataSuffix] = true, true
	}
	return paths
}

// expired returns the records of runs more than keepDays before a date, less
// each variant's latest and the promotions whose bytes a kept run's pages list.
// No record comes before one that depends on it, so deleting may stop anywhere.
func (c catalog) expired(date time.Time, keepDays int) []*record {
	oldest := date.AddDate(0, 0, -keepDays).Format(time.DateOnly)
	runs := map[string][]*record{}
	for _, r := range c.builds {
		runs[r.Build.Run] = append(runs[r.Build.Run], r)
	}

	keptRuns, keptVersions := map[string]bool{}, map[string]bool{}
	var keep func(b Build)
	keep = func(b Build) {
		if keptRuns[b.Run] {
			return
		}
		keptRuns[b.Run], keptVersions[b.Version] = true, true
		for _, r := range runs[b.Run] {
			for _, f := range r.Files {
				if first, ok := c.frozen[f.Name]; ok {
					keep(first.record.Build)
				}
			}
		}
	}
	for _, r := range c.builds {
		if r.Build.Date >= oldest {
			keep(r.Build)
		}
	}
	for _, r := range c.latest() {
		keep(r.Build)
	}

	builds := slices.DeleteFunc(slices.Clone(c.builds), func(r *record) bool { return keptRuns[r.Build.Run] })
	slices.SortFunc(builds, func(a, b *record) int { return byEvent(b, a) })
	yanks := slices.DeleteFunc(slices.Clone(c.yanks), func(r *record) bool { return keptVersions[r.Yank.Version] })
	return append(builds, yanks...)
}
