package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/lists"
)

// Yank withdraws every wheel of a project's version, or those of one variant.
// It also withdraws every build that repeats one of their lanes. Records hold it as it is.
type Yank struct {
	// Project is empty in a yank that covers any project.
	Project string `json:"project,omitempty"`
	// Version has no variant.
	Version string `json:"version"`
	Variant string `json:"variant,omitempty"`
	Reason  string `json:"reason"`
	// Fingerprints are those of the version's lanes.
	Fingerprints []string `json:"fingerprints,omitempty"`
}

// Covers reports whether the yank names a variant of a build. The names are those of the
// build's project and of its wheels. These, the version and the variant may have any spelling.
func (y Yank) Covers(names []string, version, variant string) bool {
	return y.isOfAny(names) && (y.Variant == "" || sameVariant(y.Variant, variant)) && sameVersion(y.Version, version)
}

// CoversRepeat reports whether the yank withdraws a build for the fingerprints of its lanes, whatever its version.
func (y Yank) CoversRepeat(names []string, fingerprints ...string) bool {
	return y.isOfAny(names) && overlap(y.Fingerprints, fingerprints)
}

// With adds the fingerprints of another site's yank of the same version.
func (y Yank) With(other Yank) Yank {
	y.Fingerprints = lists.SortedSet(y.Fingerprints, other.Fingerprints)
	return y
}

func (y Yank) isOfAny(names []string) bool {
	return y.Project == "" || slices.ContainsFunc(names, y.isOf)
}

func (y Yank) isOf(project string) bool {
	return wheel.Normalize(y.Project) == wheel.Normalize(project)
}

// Equal ignores spellings and fingerprints.
func (y Yank) Equal(other Yank) bool {
	return y.isOf(other.Project) && y.Reason == other.Reason &&
		sameVariant(y.Variant, other.Variant) && sameVersion(y.Version, other.Version)
}

// ErrNoSuchBuild means that the site has no build of a version.
var ErrNoSuchBuild = errors.New("no such build")

// Find returns the yank, less its reason, that a version stands for as a user
// typed it. Without a project it goes by Identity. Where that or a record's is missing, only one project may have
// the version.
func (s Site) Find(ctx context.Context, project, typed string) (Yank, error) {
	st, err := s.open(ctx)
	if err != nil {
		return Yank{}, err
	}
	var matches, others []holding
	identities := []string{"", wheel.Normalize(s.Identity)}
	for h := range st.holdings() {
		switch {
		case project != "" && !h.project.has(wheel.Normalize(project)):
		case project == "" && s.Identity != "" && !slices.Contains(identities, h.project.identity):
		case version.Equal(typed, h.record.Build.Version) || version.Equal(typed, h.Version):
			matches = append(matches, h)
		default:
			others = append(others, h)
		}
	}
	if len(matches) == 0 {
		return Yank{}, noSuchBuild(project, typed, others)
	}
	if names := projectNames(matches); project == "" && len(names) > 1 {
		return Yank{}, fmt.Errorf("several projects have the version %q (%s): "+
			"put this project's name into [project] in pyproject.toml",
			typed, strings.Join(names, ", "))
	}
	b := matches[0].record.Build
	y := Yank{Project: cmp.Or(project, b.Project), Version: b.Version}
	if !version.Equal(typed, b.Version) {
		y.Variant = matches[0].Variant
	}
	y.Fingerprints = st.fingerprintsOf(y)
	return y, nil
}

// fingerprintsOf returns those of the builds that a yank names. If one was promoted it is the one that is meant, and
// not a fix or a branch with its version. A misdated build gives none: its date is reason enough to yank it.
func (c catalog) fingerprintsOf(y Yank) []string {
	byKind := map[kind][]string{}
	for _, r := range c.builds {
		for _, f := range r.Files {
			if r.Kind != staged && !r.misdated() && y.Covers(c.projectOf(r.Build).names, r.Build.Version, f.Variant) {
				byKind[r.Kind] = lists.SortedSet(byKind[r.Kind], r.fingerprints()[f.Variant])
			}
		}
	}
	if fingerprints, ok := byKind[promoted]; ok {
		return fingerprints
	}
	return byKind[tested]
}

// learnYank adds a yank's record. One with no fingerprints gets those of the builds that were recorded before it.
func (c *catalog) learnYank(y Yank) {
	if len(y.Fingerprints) > 0 {
		c.unrecorded = slices.DeleteFunc(c.unrecorded, y.Equal)
	} else if y.Fingerprints = c.fingerprintsOf(y); len(y.Fingerprints) > 0 {
		c.unrecorded = append(c.unrecorded, y)
	}
	if i := slices.IndexFunc(c.yanks, y.Equal); i >= 0 {
		c.yanks[i] = c.yanks[i].With(y)
	} else {
		c.yanks = append(c.yanks, y)
	}
}

// noSuchBuild names the newest versions that the user may have meant.
func noSuchBuild(project, typed string, candidates []holding) error {
	const shown = 10

	var versions []string
	for _, h := range candidates {
		if v := h.record.Build.Version; len(versions) < shown && !slices.Contains(versions, v) {
			versions = append(versions, v)
		}
	}
	switch {
	case len(versions) > 0:
		return fmt.Errorf("%w: %q: the site's newest are %s", ErrNoSuchBuild, typed, strings.Join(versions, ", "))
	case project != "":
		return fmt.Errorf("%w: %q: the site has no builds of %s", ErrNoSuchBuild, typed, project)
	}
	return fmt.Errorf("%w: %q: the site has no builds", ErrNoSuchBuild, typed)
}

// Withdraw records a yank, and moves latest/ and ref/ back to the good build
// before it. A site that lacks the build takes the yank too, since a rerun may bring it.
func (s Site) Withdraw(ctx context.Context, y Yank, now time.Time) error {
	st, err := s.open(ctx)
	if err != nil {
		return err
	}
	return st.write(ctx, now, func() error { return st.addYanks(ctx, now, y) })
}

// Repeats returns the other versions that a yank withdraws here, as they have the same commit and packages.
func (s Site) Repeats(ctx context.Context, y Yank) (versions []string, _ error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	for h := range st.holdings() {
		named := y.Covers(h.project.names, h.record.Build.Version, h.Variant)
		if !named && y.CoversRepeat(h.project.names, h.record.fingerprints()[h.Variant]...) {
			versions = lists.SortedSet(append(versions, h.Version))
		}
	}
	return versions, nil
}

// addYanks records the yanks, or the fingerprints, that the site's records of yanks lack.
func (st *state) addYanks(ctx context.Context, now time.Time, yanks ...Yank) error {
	for _, y := range yanks {
		i := slices.IndexFunc(st.yanks, y.Equal)
		known := i >= 0 && slices.Equal(st.yanks[i].With(y).Fingerprints, st.yanks[i].Fingerprints)
		if known && (len(y.Fingerprints) == 0 || !slices.ContainsFunc(st.unrecorded, y.Equal)) {
			continue
		}
		if err := st.add(ctx, &record{Kind: yanked, Yank: y}, now); err != nil {
			return err
		}
	}
	return nil
}

// yanked returns the last reason for which a variant of a recorded build was withdrawn, or "" if it was not.
func (c catalog) yanked(b Build, variant string) string {
	key := [2]string{b.Run, variant}
	if _, known := c.reasons[key]; !known {
		var fingerprints []string
		for _, r := range c.verdicts[b.Run] {
			fingerprints = append(fingerprints, r.fingerprints()[variant]...)
		}
		c.reasons[key] = c.yankReason(b, variant, fingerprints)
	}
	return c.reasons[key]
}

func (c catalog) yankReason(b Build, variant string, fingerprints []string) string {
	names := c.projectOf(b).names
	for _, y := range slices.Backward(c.yanks) {
		if y.Covers(names, b.Version, variant) || y.CoversRepeat(names, fingerprints...) {
			return cmp.Or(y.Reason, "no reason was given")
		}
	}
	return ""
}
