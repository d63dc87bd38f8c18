// Package site keeps a site of wheels in a Store. The site's state is a set of
// immutable records, and its pages are a pure function of them, so writers
// need no lock and each mends what a killed one left.
package site

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/version"
	"nightwheel/pipeline/wheel"
)

// Site is one channel in a store. Its methods take the time of the call, which
// dates their records and tells a killed writer from a slow one.
type Site struct {
	Store Store
	// Channel is the site's top folder.
	Channel string
	// URL is the address of the folder that holds the channel; it may be empty.
	URL string
	// KeepDays is how many days before a run's date builds are kept; 0 keeps all.
	KeepDays int
}

// Build says where a run's wheels came from. Records hold it as it is.
type Build struct {
	// Run tells this run from every other.
	Run     string `json:"run"`
	Project string `json:"project"`
	// Version has no variant.
	Version string `json:"version"`
	// Date is YYYY-MM-DD.
	Date       string    `json:"date"`
	Commit     string    `json:"commit"`
	CommitTime time.Time `json:"commit_time"`
	Branch     string    `json:"branch,omitempty"`
}

// File is a wheel of a lane.
type File struct {
	*wheel.Wheel
	Variant, Python string
}

// Staged says where a wheel is, in unescaped paths from the store's top.
type Staged struct {
	// Page is the dated page's folder, and Path the wheel.
	Page, Path string
	// Frozen is set if the name was promoted with other bytes, which the page lists in their place.
	Frozen bool
}

// Verdict is how a run's tests ended.
type Verdict struct {
	// Passed is set if every required job of a full run passed.
	Passed bool
	// Promote asks for promotion, which only a build that passed gets.
	Promote bool
	Results []Result
}

// Result is how a lane did on a platform. Records hold it as it is.
type Result struct {
	Platform string `json:"platform"`
	Variant  string `json:"variant,omitempty"`
	Python   string `json:"python"`
	Status   string `json:"status"`
}

// ErrNoSuchBuild means that the site has no build of a version.
var ErrNoSuchBuild = errors.New("no such build")

// Check returns an error unless this release can read the site. It writes nothing.
func (s Site) Check(ctx context.Context) error {
	_, err := s.open(ctx)
	return err
}

// LastPromoted returns the commit of the newest build in a latest/, or "" if there is none.
func (s Site) LastPromoted(ctx context.Context) (commit string, err error) {
	st, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	latest := slices.Collect(maps.Values(st.latest()))
	if len(latest) == 0 {
		return "", nil
	}
	return slices.MinFunc(latest, newestFirst).Build.Commit, nil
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

// Stage adds a lane's wheels to the pages of their date and commit, and prunes.
// It returns one Staged for each file.
func (s Site) Stage(ctx context.Context, b Build, files []File, now time.Time) ([]Staged, error) {
	r := &record{Format: format, Kind: staged, Build: b}
	for _, f := range files {
		r.Files = append(r.Files, file{
			Name: f.File, Project: f.Name, Version: f.Version, Variant: f.Variant, Python: f.Python,
			RequiresPython: f.RequiresPython, Size: f.Size, SHA256: f.SHA256,
			MetadataSHA256: digest(f.Metadata), Uploaded: now.UTC().Truncate(time.Second),
		})
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	for _, earlier := range st.stagedBy(b.Run) {
		if slices.ContainsFunc(r.Files, func(f file) bool { return f.Name == earlier.Name && f.SHA256 != earlier.SHA256 }) {
			return nil, fmt.Errorf("two lanes give %s with different bytes: give each a variant of its own", earlier.Name)
		}
	}

	err = st.write(ctx, now, func() error {
		for i, f := range r.Files {
			if err := st.upload(ctx, f, files[i].Wheel); err != nil {
				return fmt.Errorf("upload %s: %w", f.Name, err)
			}
		}
		if err := st.add(ctx, r, now); err != nil {
			return err
		}
		return st.prune(ctx, b)
	})
	if err != nil {
		return nil, err
	}
	places := make([]Staged, len(files))
	for i, f := range r.Files {
		places[i] = Staged{
			Page:   s.path(variantDir(f.Variant) + b.Date + "/"),
			Path:   s.path(f.path()),
			Frozen: st.listed(f).SHA256 != f.SHA256,
		}
	}
	return places, nil
}

// Exceptions are where the site does not show what a promotion would lead one to expect.
type Exceptions struct {
	Notes []string
	// Yanked variants stay so, and Outdated ones have a newer build in latest/.
	Yanked, Outdated []string
}

// Conclude records the verdict on all that a run staged, and prunes.
func (s Site) Conclude(ctx context.Context, b Build, v Verdict, now time.Time) (isPromoted bool, but Exceptions, err error) {
	if err := b.check(); err != nil {
		return false, but, err
	}
	st, err := s.open(ctx)
	if err != nil {
		return false, but, err
	}
	r := &record{Format: format, Kind: tested, Build: b, Files: st.stagedBy(b.Run), Passed: v.Passed, Results: v.Results}
	if len(r.Files) == 0 {
		return false, Exceptions{Notes: []string{"the site has no wheel of this run, and is unchanged"}}, nil
	}
	if reason := st.yanked(b, ""); reason != "" {
		but.Notes = append(but.Notes, fmt.Sprintf("%s stays yanked: %s", b.Version, reason))
	} else if v.Passed && v.Promote {
		r.Kind = promoted
	}

	err = st.write(ctx, now, func() error {
		for _, f := range r.Files {
			if r.Kind == promoted && !st.holds(f) {
				return fmt.Errorf("%s is no longer on the site and cannot be promoted: run again", f.Name)
			}
		}
		if err := st.add(ctx, r, now); err != nil {
			return err
		}
		return st.prune(ctx, b)
	})
	if err != nil || r.Kind != promoted {
		return false, but, err
	}
	return true, st.exceptions(r), nil
}

// exceptions says which files of a promotion are not what latest/ offers, and why.
func (c catalog) exceptions(r *record) (but Exceptions) {
	latest := c.latest()
	for _, f := range r.Files {
		if reason := c.yanked(r.Build, f.Variant); reason != "" {
			but.Notes = append(but.Notes, fmt.Sprintf("%s stays yanked: %s", f.Version, reason))
			but.Yanked = append(but.Yanked, f.Variant)
		} else if newer := latest[f.Variant]; newer != nil && newer.Build.Run != r.Build.Run {
			but.Notes = append(but.Notes, "a newer build stays latest: "+newer.Build.Version)
			but.Outdated = append(but.Outdated, f.Variant)
		}
		if c.listed(f).SHA256 != f.SHA256 {
			but.Notes = append(but.Notes, f.Name+" was promoted before and keeps its bytes")
		}
	}
	slices.Sort(but.Notes)
	but.Notes = slices.Compact(but.Notes)
	return but
}

// Yank withdraws a build, and moves latest/ and ref/ back to the good one
// before it. A version with a variant withdraws that variant alone.
func (s Site) Yank(ctx context.Context, ver, reason string, now time.Time) error {
	st, err := s.open(ctx)
	if err != nil {
		return err
	}
	y, err := st.find(ver)
	if err != nil {
		return err
	}
	y.Reason = reason
	return st.write(ctx, now, func() error {
		return st.add(ctx, &record{Format: format, Kind: yanked, Yank: y}, now)
	})
}

// find returns the yank that a version, as a user typed it, stands for.
func (c catalog) find(ver string) (yank, error) {
	const shown = 10

	var known []string
	for h := range c.holdings() {
		b := h.record.Build
		switch {
		case version.Equal(ver, b.Version):
			return yank{Version: b.Version}, nil
		case version.Equal(ver, h.Version):
			return yank{Version: b.Version, Variant: h.Variant}, nil
		case len(known) < shown && !slices.Contains(known, b.Version):
			known = append(known, b.Version)
		}
	}
	if len(known) == 0 {
		return yank{}, fmt.Errorf("%w: %q: the site has no builds", ErrNoSuchBuild, ver)
	}
	return yank{}, fmt.Errorf("%w: %q: the site's newest are %s", ErrNoSuchBuild, ver, strings.Join(known, ", "))
}
