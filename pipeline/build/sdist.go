package build

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

const withoutSdist = "or set sdist = false in [build]"

// Pack gives the lane with its package's sdist, whose version has no variant.
func (b Builder) Pack(ctx context.Context, lane Lane) (Lane, error) {
	plain := lane
	plain.Command, plain.Version, plain.Variables = "", b.Facts.Version, maps.Clone(lane.Variables)
	plain.Variables["NIGHTWHEEL_VERSION"] = plain.Version
	dist, c, err := b.carryOut(ctx, plain, task{name: "sdist", purpose: "sdist", cache: lane.Cache, gives: "sdist"})
	if err != nil {
		return lane, fmt.Errorf("make the sdist: %w; mend that, %s%s", err, withoutSdist,
			words.Prefixed("\n", words.Join("\n", words.Prefixed("log: ", c.Log), logtext.Excerpt(c.Cause, c.Tail))))
	}
	paths, _ := filepath.Glob(filepath.Join(dist, "*"+wheel.SdistSuffix))
	if len(paths) != 1 {
		return lane, job.Failed("the back end left %d files that end in %s, in place of one sdist; mend that, %s",
			len(paths), wheel.SdistSuffix, withoutSdist)
	}
	switch sdist, err := wheel.OpenSdist(paths[0]); {
	case err != nil:
		return lane, job.Failed("%v", err)
	case version.Equal(sdist.Version, plain.Version):
		if err := b.Artifacts.CheckDists(sdist); err != nil {
			return lane, refusal(err)
		}
		lane.Sdists = []wheel.Dist{sdist}
		return lane, nil
	case b.Facts.IsRelease():
		return lane, b.disagreesWithTag(sdist)
	default:
		return lane, job.Failed("the sdist has version %s, not %s, and cannot be restamped: "+
			"take the version from setuptools_scm, or leave out the key sdist", sdist.Version, plain.Version)
	}
}

func (b Builder) disagreesWithTag(d wheel.Dist) error {
	return job.Failed("the tag is %s, but %s calls itself %s: "+
		"tag a commit that has the version %s, or name the tag after that version",
		b.Facts.Tag, d.Name, d.Version, b.Facts.Version)
}

// prove builds a wheel from the sdist alone, as a user's pip would, and holds it against those built from the checkout.
// If that fails, its log stands for the build's.
func (b Builder) prove(ctx context.Context, lane Lane, built []*wheel.Wheel, c Compile) (Compile, error) {
	sdist, plain := lane.Sdists[0], lane
	plain.Command, plain.Before = "", nil
	dist, own, err := b.carryOut(ctx, plain, task{
		name: "from-sdist", purpose: "from-sdist", cache: lane.Cache, gives: "wheel", from: sdist.Path,
	})
	if err != nil {
		c.Log, c.Cause, c.Tail = own.Log, own.Cause, own.Tail
		return c, fmt.Errorf("no wheel can be built from %s alone: %w; put the missing files into the sdist, %s",
			sdist.File, err, withoutSdist)
	}
	wheels, err := openWheels(dist)
	if err != nil {
		return c, err
	}
	got := wheels[0]
	if !version.Equal(version.Public(got.Version), version.Public(sdist.Version)) {
		return c, job.Failed("%s alone builds version %s, so pip would refuse it: "+
			"have the build take its version from a file of the sdist, %s", sdist.File, got.Version, withoutSdist)
	}
	i := slices.IndexFunc(built, func(w *wheel.Wheel) bool { return wheel.Normalize(w.Name) == wheel.Normalize(got.Name) })
	if i < 0 || lane.Command != "" {
		return c, nil // the project's own build may pack other files
	}
	missing, err := got.Lacks(built[i])
	if len(missing) > 0 {
		err = job.Failed("a wheel that is built from %s alone lacks %s: put what they come from into the sdist, %s",
			sdist.File, words.Few(5, missing), withoutSdist)
	}
	return c, err
}
