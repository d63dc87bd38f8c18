package build

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/container"
)

// checkWheels makes each wheel what the lane asks for: its version, its libraries and its tag.
func (b Builder) checkWheels(ctx context.Context, lane Lane, built []*wheel.Wheel, workspace images.Image) ([]*wheel.Wheel, error) {
	siblings := map[string]string{}
	for _, w := range built {
		siblings[wheel.Normalize(w.Name)] = w.Name
	}
	var kin []string
	for _, other := range append(slices.Collect(maps.Values(b.Facts.Others)), b.Facts.Project) {
		kin = append(kin, wheel.Normalize(other.Name))
	}
	checked := make([]*wheel.Wheel, len(built))
	for i, w := range built {
		if err := cmp.Or(w.Fits(lane.Python), b.Project.CheckWheel(w)); err != nil {
			return nil, job.Failed("%v", err)
		}
		var change wheel.Change
		if !version.Equal(w.Version, lane.Version) {
			// A release may only be given its variant: else its code would give another version than its metadata.
			if b.Facts.IsRelease() && !version.Equal(version.Public(w.Version), b.Facts.Version) {
				return nil, b.disagreesWithTag(w.Dist)
			}
			if !b.Restamp {
				return nil, job.Failed("%s has version %s, not %s: take the version from setuptools_scm or $NIGHTWHEEL_VERSION, "+
					`set build.env.%s = "$NIGHTWHEEL_VERSION", or set version.restamp = true`, w.Name, w.Version, lane.Version, pretendVersion)
			}
			change.Version, change.Siblings, change.Kin = lane.Version, siblings, kin
		}

		var err error
		if lane.Repair && !isPure(w) {
			if w, err = b.repair(ctx, lane, w, workspace); err != nil {
				return nil, err
			}
		}
		if change.Platform, err = lane.ManylinuxTag(ctx, w, lane.Manylinux); err != nil {
			return nil, err
		}
		if change.Version != "" || change.Platform != "" {
			if w, err = w.Rewrite(b.scratch(lane, "checked"), change); err != nil {
				return nil, err
			}
		}
		checked[i] = w
	}
	return checked, nil
}

func librariesOf(wheels []*wheel.Wheel) (all []string, _ error) {
	for _, w := range wheels {
		libraries, err := w.Libraries(wheels)
		if err != nil {
			return nil, err
		}
		all = append(all, libraries...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func isPure(w *wheel.Wheel) bool { return slices.Equal(w.Platforms(), []string{"any"}) }

func (l Lane) withAuditwheel(image images.Image) images.Image {
	return image.WithTool("auditwheel", l.Pinned("auditwheel", "patchelf")...)
}

// ManylinuxTag checks the wheel against a tag, and returns it in full. A pure wheel needs none.
func (l Lane) ManylinuxTag(ctx context.Context, w *wheel.Wheel, tag string) (string, error) {
	if tag == "" || isPure(w) {
		return "", nil
	}
	image := l.Builder
	if !image.Exists() {
		image = l.Runtime
	}
	check := images.Manylinux.Command(tag, images.WheelDir+w.File)
	check.Mounts = images.WheelFiles(w)
	full, err := l.withAuditwheel(image).RunTool(check, "auditwheel").Stdout(ctx)
	return strings.TrimSpace(full), projectsFault(err)
}

// repair runs where the wheel was built, since the build may have made or installed the libraries.
func (b Builder) repair(ctx context.Context, lane Lane, w *wheel.Wheel, workspace images.Image) (*wheel.Wheel, error) {
	const repairedDir = "/opt/nightwheel/repaired"
	options := []string{"--wheel-dir=" + repairedDir}
	for _, library := range slices.Concat(gpuRuntimes, lane.ExternalLibs) {
		options = append(options, "--exclude="+library)
	}
	dir := filepath.Join(b.scratch(lane, "repaired"), w.SHA256)
	repaired := workspace.RunTool(images.Repair(outDir+"/dist/"+w.File, options...), "auditwheel")
	if err := repaired.Export(ctx, repairedDir, dir); err != nil {
		return nil, projectsFault(err)
	}
	wheels, err := openWheels(dir)
	if err != nil {
		return nil, err
	}
	return wheels[0], nil
}

// projectsFault makes a failed command a failure of the project.
func projectsFault(err error) error {
	if _, ran := errors.AsType[*container.Failure](err); ran {
		return job.Failed("%v", err)
	}
	return err
}
