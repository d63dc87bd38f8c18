package site

import (
	"context"
	"errors"
	"fmt"

	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// ErrReleased marks the refusal of a release whose version has the files of another commit, on any kind of target.
var ErrReleased = errors.New("a release is never replaced, so tag a new version")

// Admits returns an error unless the site can be read, and could take a build.
func (s Site) Admits(ctx context.Context, b Build) error {
	st, err := s.open(ctx)
	if err != nil {
		return err
	}
	return st.admits(b)
}

// admits refuses a tag that has moved since its release, as the wheels of two commits would stand under one version.
func (st *state) admits(b Build) error {
	for _, r := range st.own() {
		if r.isRelease() && sameVersion(r.Build.Version, b.Version) && r.Build.Commit != b.Commit {
			return fmt.Errorf("%s was released from commit %.7s, and its tag now names %.7s: %w",
				b.Version, r.Build.Commit, b.Commit, ErrReleased)
		}
	}
	return nil
}

func (r *record) isRelease() bool { return r.Kind == promoted && r.Build.Tag != "" }

// heldWith gives the files of a holding's record and variant.
// A release also has those of its other runs, which may have had other lanes.
func (c catalog) heldWith(h holding) (held []holding) {
	for other := range c.holdings() {
		sameRelease := h.record.isRelease() && other.record.isRelease() && other.sameProject(h) &&
			sameVersion(other.record.Build.Version, h.record.Build.Version)
		if other.Variant == h.Variant && (other.record == h.record || sameRelease) {
			held = append(held, other)
		}
	}
	return held
}

func filesOf(held []holding) (files []file) {
	for _, h := range held {
		files = append(files, h.file)
	}
	return files
}

// bestFirst puts releases in the order of their versions,
// so that neither a backport nor a candidate becomes the latest. Nightlies are all alike to it.
func bestFirst(a, b holding) int {
	released := func(h holding) string { return words.When(h.record.Build.Tag != "", h.record.Build.Version) }
	if released(a) == released(b) {
		return 0
	}
	return version.Prefer(released(b), released(a))
}
