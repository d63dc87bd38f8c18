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
)

// Yank withdraws every wheel of a project's version, or those of one variant.
// Records hold it as it is.
type Yank struct {
	// Project is empty in a yank that covers any project.
	Project string `json:"project,omitempty"`
	// Version has no variant.
	Version string `json:"version"`
	Variant string `json:"variant,omitempty"`
	Reason  string `json:"reason"`
}

// Covers reports whether the yank withdraws a variant of a build. The names are
// those of the build's project and of its wheels, in any spelling.
func (y Yank) Covers(names []string, version, variant string) bool {
	return y.Version == version && (y.Variant == "" || y.Variant == variant) &&
		(y.Project == "" || slices.ContainsFunc(names, y.isOf))
}

func (y Yank) isOf(project string) bool {
	return wheel.Normalize(y.Project) == wheel.Normalize(project)
}

func (y Yank) equal(other Yank) bool {
	return y.isOf(other.Project) && y.Version == other.Version && y.Variant == other.Variant && y.Reason == other.Reason
}

// ErrNoSuchBuild means that the site has no build of a version.
var ErrNoSuchBuild = errors.New("no such build")

// Find returns the yank, less its reason, that a version stands for as a user
// typed it. Without a project it goes by Identity, and takes a record that has none if only one project has the version.
func (s Site) Find(ctx context.Context, project, typed string) (Yank, error) {
	st, err := s.open(ctx)
	if err != nil {
		return Yank{}, err
	}
	var matches, others []holding
	for h := range st.holdings() {
		switch {
		case project != "" && !h.project.has(wheel.Normalize(project)):
		case project == "" && !slices.Contains([]string{"", wheel.Normalize(s.Identity)}, h.project.identity):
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
		return Yank{}, fmt.Errorf("several projects have the version %q (%s): put this project's name into [project] in pyproject.toml",
			typed, strings.Join(names, ", "))
	}
	b := matches[0].record.Build
	y := Yank{Project: cmp.Or(project, b.Project), Version: b.Version}
	if !version.Equal(typed, b.Version) {
		y.Variant = matches[0].Variant
	}
	return y, nil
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

// addYanks records the yanks that the site lacks.
func (st *state) addYanks(ctx context.Context, now time.Time, yanks ...Yank) error {
	for _, y := range yanks {
		if slices.ContainsFunc(st.yanks, y.equal) {
			continue
		}
		if err := st.add(ctx, &record{Format: format, Kind: yanked, Yank: y}, now); err != nil {
			return err
		}
	}
	return nil
}

// yanked returns the last reason for which a variant of a build was withdrawn, or "" if it was not.
func (c catalog) yanked(b Build, variant string) string {
	for _, y := range slices.Backward(c.yanks) {
		if y.Covers(c.projectOf(b).names, b.Version, variant) {
			return cmp.Or(y.Reason, "no reason was given")
		}
	}
	return ""
}
