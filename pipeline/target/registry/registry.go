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

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/oci"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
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
}

// Open gives the target.
func (k *Keys) Open(_ plan.Target, m target.Means) (target.Target, error) {
	return registry{k, m.Plan.Facts, m.Engine, m.Secrets.Token(k.Token)}, nil
}

func (r registry) Check(ctx context.Context) ([]string, error) {
	return nil, oci.CheckRegistry(ctx, r.Image, r.User, r.token)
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
	for _, address := range r.addresses(built, r.Tags) {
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

func (r registry) Conclude(ctx context.Context, lanes []target.Staged, verdict gate.Verdict) (done target.Concluded, _ error) {
	for _, lane := range lanes {
		status, own := statusOf(lane.Name, verdict), r.addresses(lane.Result, r.Tags)
		addresses := own
		if status == promoted {
			addresses = r.addresses(lane.Result, slices.Concat(r.Tags, r.MovingTags))
		}
		for _, address := range addresses {
			note, err := r.mark(ctx, lane, address, status)
			if err != nil {
				return done, err
			}
			if note != "" {
				done.Notes = append(done.Notes, note)
			}
		}
		if status == promoted && len(own) > 0 {
			done.Install = append(done.Install, "docker pull "+own[0])
		}
	}
	done.Promoted = verdict.Promote
	return done, nil
}

// mark pushes a lane's image with its final status. Only a promotion takes a tag from
// another run, and not from a newer build that was promoted.
func (r registry) mark(ctx context.Context, lane target.Staged, address, status string) (note string, err error) {
	r.engine = r.engine.For(lane.Arch)
	ours := lane.Receipt.(pushed)[address]
	if status == staged || status != promoted && ours == "" {
		return "", nil
	}
	held, err := r.digestAt(ctx, address, notFound)
	if err != nil {
		return "", err
	}
	if held != "" && held != ours {
		if status != promoted {
			return address + " holds another run's image by now", nil
		}
		if newer, err := r.isNewerPromotion(ctx, r.Image+"@"+held); err != nil {
			return "", fmt.Errorf("cannot tell whether %s holds a newer build: %w", address, err)
		} else if newer {
			return address + " stays on " + cmp.Or(words.When(r.facts.IsRelease(), "this or a higher release"), "a newer build"), nil
		}
	}
	_, err = r.push(ctx, lane.Result, address, status)
	return fmt.Sprintf("pushed %s as %s", address, status), err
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

// isNewerPromotion takes an image with no status for a promoted one, as older releases set none.
func (r registry) isNewerPromotion(ctx context.Context, address string) (bool, error) {
	image, _, err := r.engine.Pull(ctx, address, r.login())
	if err != nil {
		return false, err
	}
	if newer, err := r.isNewer(ctx, image); err != nil || !newer {
		return false, err
	}
	status, err := image.Label(ctx, statusKey)
	return status == promoted || status == "", err
}

// isNewer orders releases by their versions. One of the same version counts, since a release is never replaced.
func (r registry) isNewer(ctx context.Context, image container.Container) (bool, error) {
	if r.facts.IsRelease() {
		held, err := image.Label(ctx, build.VersionLabel)
		return version.Prefer(version.Public(held), r.facts.Version) >= 0, err
	}
	order, err := image.Label(ctx, build.OrderLabel)
	return order > build.Order(r.facts), err
}

func (r registry) addresses(built build.Result, templates []string) (addresses []string) {
	if !r.Takes(built.Name) {
		return nil
	}
	for _, tag := range r.ImageTags(templates, built.Planned(), r.facts) {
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
	reference, err := image.AsPublished().With(container.Change{Labels: mark, Annotations: mark}).Push(ctx, address, r.login())
	if err != nil {
		return "", fmt.Errorf("push %s: %w", address, err)
	}
	return digestOf(reference), nil
}

func (r registry) login() container.Login { return container.Login{User: r.User, Secret: r.Token} }
