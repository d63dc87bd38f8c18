// Package site keeps a site of wheels in a Store. The site's state is a set of
// immutable records, and its pages are a pure function of them, so writers
// need no lock and each mends what a killed one left.
package site

import (
	"context"
	"fmt"
	"slices"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/store"
)

// Site is one channel in a store, which several projects may share. Its methods take
// the time of the call, which dates their records and tells a killed writer from a slow one.
type Site struct {
	Store store.Store
	// Channel is the site's top folder.
	Channel string
	// URL is the address of the folder that holds the channel; it may be empty.
	URL string
	// KeepDays is how many days before a run's date builds are kept; 0 keeps all.
	KeepDays int
	// Identity is that of the caller's builds. Find goes by it for a project that has no name.
	Identity string
	// Guest is set for a run that may not promote here. It prunes only those builds of its
	// own branch that were never promoted, and its files give way to those of other runs.
	Guest bool
}

// Build says where a run's wheels came from. Records hold it as it is.
type Build struct {
	// Run tells this run from every other.
	Run string `json:"run"`
	// Night is shared by the runs that are parts of one night. Pages show those as one.
	Night   string `json:"night,omitempty"`
	Project string `json:"project"`
	// Identity is the name that pyproject.toml gives, or else an alias that lasts. Older records have none.
	Identity string `json:"identity,omitempty"`
	// Version has no variant.
	Version string `json:"version"`
	// Date is YYYY-MM-DD.
	Date       string    `json:"date"`
	Commit     string    `json:"commit"`
	CommitTime time.Time `json:"commit_time"`
	Branch     string    `json:"branch,omitempty"`
	// Tag is that of a release.
	Tag string `json:"tag,omitempty"`
}

// File is a wheel or an sdist of a lane.
type File struct {
	wheel.Dist
	// URL is set if the site is only to link to it.
	URL                         string
	Lane, Variant, Python, Arch string
	// Indexes are those that its dependencies need beside a user's own.
	Indexes []string
	// Torch is a requirement that its command must name too, or "".
	Torch string
}

// Staged says where a wheel is, in unescaped paths from the store's top.
type Staged struct {
	// Page is the dated page's folder, and Path the wheel.
	Page, Path string
	// Frozen is set if the name was promoted with other bytes, which the page lists in their place.
	Frozen bool
	// Displaced is set if the page lists another run's file or commit for another reason.
	Displaced bool
}

// Verdict is how a run's tests ended.
type Verdict struct {
	// Passed is set if every required job of a full run passed.
	Passed bool
	// Promote asks for promotion, which only a build that passed gets.
	Promote bool
	// Gaps are left out of what passed.
	Gaps    []Gap
	Results []Result
	// Yanks are those that other sites hold for the build.
	Yanks     []Yank
	Inventory inventory.Lanes
}

// Gap is an optional lane that did not pass. Records hold it as it is. Python is empty if the lane has no wheel.
type Gap struct {
	Lane    string `json:"lane"`
	Variant string `json:"variant,omitempty"`
	Python  string `json:"python"`
	Arch    string `json:"arch,omitempty"`
}

// LeavesOut is whether a lane is among the gaps.
func (v Verdict) LeavesOut(lane string) bool {
	return slices.ContainsFunc(v.Gaps, func(g Gap) bool { return g.Lane == lane })
}

// Result is how a lane did on a platform. Records hold it as it is.
type Result struct {
	Platform string `json:"platform"`
	Variant  string `json:"variant,omitempty"`
	Python   string `json:"python"`
	Arch     string `json:"arch,omitempty"`
	Status   string `json:"status"`
	// Flaky is set if a job passed only on a later try.
	Flaky bool `json:"flaky,omitempty"`
}

// Yanks gives those of all projects, in the order of their writing.
func (s Site) Yanks(ctx context.Context) ([]Yank, error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return st.yanks, nil
}

// Sizes maps the store path of each wheel to its size, as the records give it.
func (s Site) Sizes(ctx context.Context) (map[string]int64, error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for h := range st.holdings() {
		sizes[s.path(h.path())] = h.Size
	}
	return sizes, nil
}

// Link is a file that lies elsewhere.
type Link struct {
	Name, URL, SHA256, Commit string
	Size                      int64
	Promoted                  bool
}

// Links gives those of all records.
func (s Site) Links(ctx context.Context) (links []Link, _ error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	for h := range st.holdings() {
		if h.URL != "" {
			links = append(links, Link{h.Name, h.URL, h.SHA256, h.record.Build.Commit, h.Size, h.record.Kind == promoted})
		}
	}
	return links, nil
}

// recorded gives the files as a record holds them, less the time of their upload.
func recorded(files []File) (all []file) {
	for _, f := range files {
		all = append(all, file{
			Name: f.File, Project: f.Name, Version: f.Version, Variant: f.Variant, Python: f.Python, Arch: f.Arch,
			Indexes: f.Indexes, Torch: f.Torch, RequiresPython: f.RequiresPython, Size: f.Size, SHA256: f.SHA256,
			Lane: f.Lane, URL: f.URL, MetadataSHA256: digest(f.Metadata),
		})
	}
	return all
}

// Stage adds a lane's wheels to the pages of their date and commit, and prunes.
// It returns one Staged for each file.
func (s Site) Stage(ctx context.Context, b Build, files []File, now time.Time) ([]Staged, error) {
	r := &record{Format: format, Kind: staged, Build: b, Files: recorded(files), Guest: s.Guest}
	for i := range r.Files {
		r.Files[i].Uploaded = now.UTC().Truncate(time.Second)
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := st.admits(b); err != nil {
		return nil, err
	}
	for _, earlier := range st.stagedBy(b.Run) {
		if slices.ContainsFunc(r.Files, func(f file) bool { return f.Name == earlier.Name && f.SHA256 != earlier.SHA256 }) {
			return nil, fmt.Errorf("two lanes give %s with different bytes: give each a variant of its own", earlier.Name)
		}
	}

	err = st.write(ctx, now, func() error {
		for i, f := range r.Files {
			if err := st.upload(ctx, f, files[i].Dist); err != nil {
				return fmt.Errorf("upload %s: %w", f.Name, err)
			}
		}
		if err := st.add(ctx, r, now); err != nil {
			return err
		}
		return st.prune(ctx, b, now)
	})
	if err != nil {
		return nil, err
	}
	return st.places(b, r.Files), nil
}

// Exceptions are where the site does not show what a promotion would lead one to expect.
type Exceptions struct {
	Notes []string
	// Yanked variants stay so.
	Yanked []string
	// Kept is set if there was no promotion, as users keep getting another build of the version.
	Kept bool
}

// Conclude records the verdict's yanks, then the verdict on all that a run staged,
// and prunes. It promotes no guest's build, none whose variants are all yanked,
// and none whose version users already get from another build.
func (s Site) Conclude(
	ctx context.Context, b Build, v Verdict, now time.Time,
) (isPromoted bool, _ Exceptions, _ error) {
	if err := b.check(); err != nil {
		return false, Exceptions{}, err
	}
	st, err := s.open(ctx)
	if err != nil {
		return false, Exceptions{}, err
	}
	r := &record{
		Kind: tested, Build: b, Files: st.stagedBy(b.Run), Passed: v.Passed, Results: v.Results, Inventory: v.Inventory,
	}
	if v.Passed {
		r.Gaps = v.Gaps
		r.Files = slices.DeleteFunc(r.Files, func(f file) bool { return r.lacks(f.lane()) })
	}
	if len(r.Files) == 0 {
		return false, Exceptions{Notes: []string{"the site has no wheel of this run, and is unchanged"}}, nil
	}

	var kept string
	err = st.write(ctx, now, func() error {
		if err := st.addYanks(ctx, now, v.Yanks...); err != nil {
			return err
		}
		if err := st.admits(b); err != nil {
			return err
		}
		offered := slices.ContainsFunc(r.Files, func(f file) bool {
			return st.yankReason(b, f.Variant, r.fingerprints()[f.Variant]) == ""
		})
		if v.Passed && v.Promote && offered && !s.Guest {
			if kept = st.keptInstead(r); kept == "" {
				r.Kind = promoted
			}
		}
		if r.Kind == promoted && b.Tag == "" {
			r.KeepDays = s.KeepDays
		}
		for _, f := range r.Files {
			if r.Kind == promoted && !st.holds(f) {
				return fmt.Errorf("%s is no longer on the site and cannot be promoted: run again", f.Name)
			}
		}
		if err := st.add(ctx, r, now); err != nil {
			return err
		}
		return st.prune(ctx, b, now)
	})
	if err != nil {
		return false, Exceptions{}, err
	}
	e := st.exceptions(r)
	if kept != "" {
		e.Kept, e.Notes = true, append(e.Notes, kept)
	}
	return r.Kind == promoted, e, nil
}

// exceptions says which files of a verdict are yanked and, if it
// is a promotion, which others are not what latest/ offers.
func (c catalog) exceptions(r *record) (e Exceptions) {
	for _, f := range r.Files {
		if reason := c.yanked(r.Build, f.Variant); reason != "" {
			e.Notes = append(e.Notes, fmt.Sprintf("%s stays yanked: %s", f.Version, reason))
			e.Yanked = append(e.Yanked, f.Variant)
		} else if newer := c.newerThan(r.Build, f.Variant); newer != "" && r.Kind == promoted {
			e.Notes = append(e.Notes, "a newer build stays latest: "+newer)
		}
		if r.Kind == promoted && c.listed(r, f).SHA256 != f.SHA256 {
			e.Notes = append(e.Notes, f.Name+" was promoted before and keeps its bytes, which are of the same commit")
		}
	}
	slices.Sort(e.Notes)
	e.Notes = slices.Compact(e.Notes)
	return e
}

// newerThan returns the version that a variant's latest/ offers in a build's place, or "".
func (c catalog) newerThan(b Build, variant string) string {
	for _, h := range c.latest() {
		if h.Variant == variant && h.record.Build.Run != b.Run && h.project.is(c.projectOf(b)) {
			return h.record.Build.Version
		}
	}
	return ""
}
