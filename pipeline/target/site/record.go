package site

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/inventory"
)

// format is that of the records which are written. Format 1, which had no sdists, links or releases, is read alike.
// A new field needs no new number; a new kind or meaning does.
const format = 2

type kind string

const (
	staged   kind = "staged"   // the files were added
	tested   kind = "tested"   // their run ended without a promotion
	promoted kind = "promoted" // they passed, and were promoted
	yanked   kind = "yanked"   // a version was withdrawn
)

// record is one event in a site's life. It is written once and never changed.
type record struct {
	Format int  `json:"format"`
	Kind   kind `json:"kind"`
	// Sequence is above that of every record that its writer saw, so the
	// order of events needs no trust in clocks.
	Sequence int       `json:"sequence"`
	Time     time.Time `json:"time"`

	Build     Build           `json:"build,omitzero"`
	Files     []file          `json:"files,omitempty"`
	Guest     bool            `json:"guest,omitempty"`
	Passed    bool            `json:"passed,omitempty"`
	Gaps      []Gap           `json:"gaps,omitempty"`
	Results   []Result        `json:"results,omitempty"`
	Yank      Yank            `json:"yank,omitzero"`
	Inventory inventory.Lanes `json:"inventory,omitempty"`
	// KeepDays is the setting of the run that promoted. Pages show it, and
	// not their writer's own, so that all writers make the same pages.
	KeepDays int `json:"keep_days,omitempty"`

	path string
	raw  []byte
	// prints caches fingerprints.
	prints map[string][]string
}

// file is a wheel or an sdist, as one lane built it.
type file struct {
	Name           string    `json:"name"`
	Project        string    `json:"project"`
	Version        string    `json:"version"`
	Lane           string    `json:"lane,omitempty"`
	Variant        string    `json:"variant,omitempty"`
	Python         string    `json:"python"`
	Arch           string    `json:"arch,omitempty"`
	Indexes        []string  `json:"indexes,omitempty"`
	Torch          string    `json:"torch,omitempty"`
	RequiresPython string    `json:"requires_python,omitempty"`
	Size           int64     `json:"size"`
	SHA256         string    `json:"sha256"`
	MetadataSHA256 string    `json:"metadata_sha256"`
	Uploaded       time.Time `json:"uploaded"`
	// URL is set if the file is not in the store.
	URL string `json:"url,omitempty"`
}

func (f file) path() string { return filesDir + f.SHA256 + "/" + f.Name }

func (f file) isSdist() bool { return strings.HasSuffix(f.Name, wheel.SdistSuffix) }

// hasMetadata is whether that lies beside it, for pip to read in its place.
// An sdist's may differ from that of its wheel.
func (f file) hasMetadata() bool { return f.URL == "" && !f.isSdist() }

// laneKey is what a site tells lanes apart by.
type laneKey struct{ Variant, Python, Arch string }

func (f file) lane() laneKey { return laneKey{f.Variant, f.Python, f.Arch} }

// lacks is whether a lane was left out.
func (r *record) lacks(l laneKey) bool {
	return slices.ContainsFunc(r.Gaps, func(g Gap) bool { return l == laneKey{g.Variant, g.Python, g.Arch} })
}

// encode sets the record's bytes and, from them, a path that no other record has.
func (r *record) encode() (err error) {
	r.Format = format
	r.raw, err = json.Marshal(r)
	r.path = fmt.Sprintf("%s%06d-%s-%s.json", recordsDir, r.Sequence, r.Kind, digest(r.raw)[:16])
	return err
}

func decode(path string, raw []byte) (*record, error) {
	r := &record{path: path, raw: raw}
	// A field of an unexpected type does not stop Unmarshal, so Format is set even then.
	err := json.Unmarshal(raw, r)
	if r.Format > format {
		return nil, fmt.Errorf("the site has a newer format: %s has format %d and this release knows %d: update nightwheel",
			path, r.Format, format)
	}
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the site's record %s is damaged (%w): restore or delete it", path, err)
	}
	return r, nil
}

// check refuses a record whose values would lead outside their folders.
func (r *record) check() error {
	switch {
	case r.Format < 1:
		return fmt.Errorf("format %d does not exist", r.Format)
	case r.Kind == yanked:
		return nil
	case r.Kind != staged && r.Kind != tested && r.Kind != promoted:
		return fmt.Errorf("kind %q does not exist", r.Kind)
	}
	for _, f := range r.Files {
		if !IsWheelFile(f.path()) || strings.Contains(f.SHA256+f.Name, "/") || !plainName.MatchString(f.Project) {
			return fmt.Errorf("%q of project %q is not a wheel's path", f.path(), f.Project)
		}
		if f.URL != "" && !strings.HasPrefix(f.URL, "https://") && !strings.HasPrefix(f.URL, "http://") {
			return fmt.Errorf("%q is not a web address", f.URL)
		}
		if err := CheckVariant(f.Variant); err != nil {
			return err
		}
	}
	return r.Build.check()
}

func (b Build) check() error {
	if _, err := time.Parse(time.DateOnly, b.Date); err != nil {
		return fmt.Errorf("date %q is not YYYY-MM-DD", b.Date)
	}
	if !plainName.MatchString(b.Commit) {
		return fmt.Errorf("commit %q is not a hash", b.Commit)
	}
	return nil
}

// byEvent orders records as they were written.
func byEvent(a, b *record) int {
	return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), a.Time.Compare(b.Time), cmp.Compare(a.path, b.path))
}

// LatestDate is the last that any time zone has at that time, as YYYY-MM-DD.
func LatestDate(now time.Time) string { return now.UTC().AddDate(0, 0, 1).Format(time.DateOnly) }

// IsAhead reports whether a date has not come anywhere at that time.
func IsAhead(date string, now time.Time) bool {
	_, err := time.Parse(time.DateOnly, date)
	return err == nil && date > LatestDate(now)
}

// misdated reports whether the build's date had not come when the record was written.
func (r *record) misdated() bool { return !r.Time.IsZero() && IsAhead(r.Build.Date, r.Time) }

// day is the date by which a record is ordered and pruned. A mistyped year would otherwise stay the newest for good.
func (r *record) day() string {
	if r.misdated() {
		return r.Time.Format(time.DateOnly)
	}
	return r.Build.Date
}

// newestFirst orders records by their builds: run date, then commit time.
func newestFirst(a, b *record) int {
	return cmp.Or(cmp.Compare(b.day(), a.day()), b.Build.CommitTime.Compare(a.Build.CommitTime), byEvent(b, a))
}
