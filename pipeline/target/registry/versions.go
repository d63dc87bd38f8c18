package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/target/site"
)

const revisionKey = "org.opencontainers.image.revision"

// versionTaken says what users get if a tag of any lane has the run's version, promoted from another commit.
// For a release that is an error.
func (r registry) versionTaken(ctx context.Context) (note string, _ error) {
	if strings.Contains(r.facts.Version, "g"+version.ShortCommit(r.facts.Commit)) {
		return "", nil // no other commit has this version
	}
	for _, lane := range r.lanes {
		r.engine = r.engine.For(lane.Arch)
		for _, address := range r.addresses(lane, slices.Concat(r.Tags, r.MovingTags)) {
			digest, err := r.digestAt(ctx, address, yetToBeMade)
			if err != nil {
				return "", err
			} else if digest == "" {
				continue
			}
			held, err := r.labelsAt(ctx, address, digest)
			if err != nil {
				return "", err
			}
			if !held.promoted() || held.commit == r.facts.Commit || !version.Equal(held.version, lane.Version) {
				continue
			}
			if r.facts.IsRelease() {
				return "", fmt.Errorf("%s was released from commit %.7s, and its tag now names %.7s: %w",
					address, held.commit, r.facts.Commit, site.ErrReleased)
			}
			const kept = "users keep getting %s from commit %.7s, which was promoted first as %s: %s"
			return fmt.Sprintf(kept, held.version, held.commit, address, site.VersionRemedy), nil
		}
	}
	return "", nil
}

// labels are what an image says of its run.
type labels struct{ status, version, commit, order string }

// promoted takes an image with no status for a promoted one, as registries still hold such.
func (l labels) promoted() bool { return l.status == promoted || l.status == "" }

func (r registry) labelsAt(ctx context.Context, address, digest string) (l labels, _ error) {
	image, _, err := r.engine.Pull(ctx, r.Image+"@"+digest, r.login())
	for key, value := range map[string]*string{
		statusKey: &l.status, build.VersionLabel: &l.version, revisionKey: &l.commit, build.OrderLabel: &l.order,
	} {
		if err == nil {
			*value, err = image.Label(ctx, key)
		}
	}
	if err != nil {
		return l, fmt.Errorf("cannot tell which build %s holds: %w", address, err)
	}
	return l, nil
}
