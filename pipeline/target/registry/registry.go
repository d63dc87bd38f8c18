// Package registry is the target that gets an image for each lane: under its
// own tags when it is staged, and under the moving ones when it is promoted.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/oci"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// statusKey is the label and the annotation that tell a promoted image from one that shares its kind of tag.
const statusKey = "dev.nightwheel.status"

// The values of statusKey. An image stays staged if its run ended before all required jobs had a result.
const (
	staged   = "staged"
	failed   = "failed"
	passed   = "passed"
	promoted = "promoted"
	yanked   = "yanked"
)

func statusOf(lane string, v gate.Verdict) string {
	switch {
	case slices.Contains(v.Yanked, lane):
		return yanked
	case v.Passed && v.LeavesOut(lane):
		return failed
	case v.Promote:
		return promoted
	case v.Passed:
		return passed
	case v.Failed:
		return failed
	}
	return staged
}

type registry struct {
	*Keys
	facts  plan.Facts
	engine container.Engine
	token  string
	// lanes are all that are tested.
	lanes []plan.Lane
}

// Open gives the target.
func (k *Keys) Open(_ plan.Target, m target.Means) (target.Target, error) {
	return registry{k, m.Plan.Facts, m.Engine, m.Secrets.Token(k.Token), plan.Tested(m.Plan.Lanes)}, nil
}

func (r registry) Check(ctx context.Context) ([]string, error) {
	err := oci.CheckRegistry(ctx, r.Image, r.User, r.token)
	if err == nil && r.facts.IsRelease() {
		_, err = r.versionTaken(ctx)
	}
	return nil, err
}

// pushed maps the addresses that staging wrote to the digests that it left there.
type pushed map[string]string

// Stage leaves a tag that exists to Conclude, since it may hold a promoted image.
func (r registry) Stage(ctx context.Context, built build.Result) (target.Staged, error) {
	r.engine = r.engine.For(built.Arch)
	own := pushed{}
	s := target.Staged{Result: built, Receipt: own}
	if err := r.checkImage(ctx, built); err != nil {
		return s, err
	}
	if note, err := r.versionTaken(ctx); err != nil || note != "" {
		s.Notes = []string{"nothing pushed for lane " + built.Name}
		return s, err
	}
	for _, address := range r.addresses(built.Planned(), r.Tags) {
		held, err := r.digestAt(ctx, address, yetToBeMade)
		if err != nil {
			return s, err
		}
		if held != "" {
			s.Notes = append(s.Notes, address+" exists, so only a promotion replaces it")
			continue
		}
		if own[address], err = r.push(ctx, built, address, staged); err != nil {
			return s, err
		}
		s.Notes = append(s.Notes, "pushed "+address)
	}
	return s, nil
}

// checkImage also covers what Conclude pushes, which differs in its status alone.
func (r registry) checkImage(ctx context.Context, built build.Result) error {
	if !r.Takes(built.Name) {
		return nil
	}
	image, err := built.Installed(ctx, r.facts)
	if err != nil {
		return err
	}
	return built.CheckImage(ctx, image)
}

// Conclude has promoted the run if some tag now gives users its commit.
func (r registry) Conclude(
	ctx context.Context, lanes []target.Staged, verdict gate.Verdict,
) (done target.Concluded, _ error) {
	if verdict.Promote {
		note, err := r.versionTaken(ctx)
		if err != nil {
			return done, err
		} else if note != "" {
			verdict.Promote, done.Notes = false, []string{note}
		}
	}
	for _, lane := range lanes {
		status, templates := statusOf(lane.Name, verdict), r.Tags
		if status == promoted {
			templates = slices.Concat(r.Tags, r.MovingTags)
		}
		var offered []string
		for _, address := range r.addresses(lane.Planned(), templates) {
			note, hasCommit, err := r.mark(ctx, lane, address, status)
			if err != nil {
				return done, err
			}
			if note != "" {
				done.Notes = append(done.Notes, note)
			}
			if status == promoted && hasCommit {
				offered = append(offered, address)
			}
		}
		if len(offered) > 0 {
			done.Promoted, done.Install = true, append(done.Install, "docker pull "+offered[0])
		}
	}
	return done, nil
}

// mark pushes a lane's image with its final status, and reports whether the tag then has this commit.
// Only a promotion takes a tag from another run, and not from a newer build that was promoted.
func (r registry) mark(
	ctx context.Context, lane target.Staged, address, status string,
) (note string, hasCommit bool, _ error) {
	r.engine = r.engine.For(lane.Arch)
	ours := lane.Receipt.(pushed)[address]
	if status == staged || status != promoted && ours == "" {
		return "", false, nil
	}
	digest, err := r.digestAt(ctx, address, notFound)
	if err != nil {
		return "", false, err
	}
	if digest != "" && digest != ours {
		if status != promoted {
			return address + " holds another run's image by now", false, nil
		}
		held, err := r.labelsAt(ctx, address, digest)
		if err != nil {
			return "", false, err
		} else if held.promoted() && r.isNewer(held) {
			what := cmp.Or(words.When(r.facts.IsRelease(), "this or a higher release"), "a newer build")
			return address + " stays on " + what, held.commit == r.facts.Commit, nil
		}
	}
	_, err = r.push(ctx, lane.Result, address, status)
	return fmt.Sprintf("pushed %s as %s", address, status), true, err
}

// How registries answer for a tag that they lack, and for a whole repository. An outage must not pass for either.
var (
	notFound    = regexp.MustCompile(`not found`)
	yetToBeMade = regexp.MustCompile(`not found|access denied|\b40[134] `)
)

// digestAt gives the digest of a tag's image, or "" if the registry's answer says that it has none.
func (r registry) digestAt(ctx context.Context, address string, absent *regexp.Regexp) (string, error) {
	reference, err := r.engine.Resolve(ctx, address, r.login())
	if err != nil && !absent.MatchString(err.Error()) {
		return "", fmt.Errorf("cannot tell what %s holds; run again when the registry answers: %w", address, err)
	}
	return digestOf(reference), nil
}

func digestOf(reference string) string {
	_, digest, _ := strings.Cut(reference, "@")
	return digest
}

// isNewer orders releases by their versions. One of the same version counts, since a release is never replaced.
// A nightly whose date has not come does not count, or a mistyped year would hold the tag for good.
func (r registry) isNewer(held labels) bool {
	if r.facts.IsRelease() {
		return version.Prefer(version.Public(held.version), r.facts.Version) >= 0
	}
	date, _, _ := strings.Cut(held.order, " ")
	return held.order > build.Order(r.facts) && !site.IsAhead(date, time.Now())
}

func (r registry) addresses(lane plan.Lane, templates []string) (addresses []string) {
	if !r.Takes(lane.Name) {
		return nil
	}
	for _, tag := range r.ImageTags(templates, lane, r.facts) {
		addresses = append(addresses, r.Image+":"+tag)
	}
	return addresses
}

// push gives the image's digest. A change of status sends no layer again.
func (r registry) push(ctx context.Context, built build.Result, address, status string) (string, error) {
	mark := map[string]string{statusKey: status}
	image, err := built.Installed(ctx, r.facts)
	if err != nil {
		return "", err
	}
	reference, err := image.AsPublished().With(container.Change{Labels: mark, Annotations: mark}).
		Push(ctx, address, r.login())
	if err != nil {
		return "", fmt.Errorf("push %s: %w", address, err)
	}
	return digestOf(reference), nil
}

func (r registry) login() container.Login { return container.Login{User: r.User, Secret: r.Token} }
