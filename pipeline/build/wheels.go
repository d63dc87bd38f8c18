package build

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/container"
)

// checkWheels makes each wheel what the lane asks for, and audits it.
func (b Builder) checkWheels(ctx context.Context, r Result, built []*wheel.Wheel) (Result, error) {
	var wheels []*wheel.Wheel
	for _, w := range built {
		change, err := b.versionChange(r.Lane, w, built)
		if err != nil {
			return r, err
		}
		at := stripped{Wheel: w, workspace: r.workspace, path: builtPath(w)}
		if r.Strip && !isPure(w) {
			if at, err = b.strip(ctx, r.Lane, w, r.workspace); err != nil {
				return r, err
			}
			w, r.Warnings = at.Wheel, slices.Concat(r.Warnings, at.warnings)
		}
		if r.Repair && !isPure(w) {
			if w, err = b.repair(ctx, r.Lane, at); err != nil {
				return r, err
			}
		}
		if change.Platform, err = r.ManylinuxTag(ctx, w, r.Manylinux); err != nil {
			return r, err
		}
		if change.Version != "" || change.Platform != "" {
			if w, err = w.Rewrite(b.scratch(r.Lane, "checked"), change); err != nil {
				return r, err
			}
		}
		w, a, err := b.auditBuilt(ctx, r.Lane, w, r.Compile)
		if err != nil {
			return r, err
		}
		if a.SymbolsDir = at.symbols; at.symbols != "" {
			a.Symbols = path.Join("debug", r.Name, a.Name)
		}
		wheels, r.Audits = append(wheels, w), append(r.Audits, a)
	}
	r.Wheels = wheels
	return r, nil
}

// versionChange checks a wheel against the lane, and says how to give it and its pins the lane's version.
func (b Builder) versionChange(lane Lane, w *wheel.Wheel, built []*wheel.Wheel) (change wheel.Change, _ error) {
	switch err := cmp.Or(w.Fits(lane.Python), b.Project.CheckWheel(w)); {
	case err != nil:
		return change, job.Failed("%v", err)
	case version.Equal(w.Version, lane.Version):
		return change, nil
	// A release may only be given its variant: else its code would give another version than its metadata.
	case b.Facts.IsRelease() && !version.Equal(version.Public(w.Version), b.Facts.Version):
		return change, b.disagreesWithTag(w.Dist)
	case !b.Restamp:
		return change, job.Failed("%s has version %s, not %s: take the version from setuptools_scm or $NIGHTWHEEL_VERSION, "+
			`set build.env.%s = "$NIGHTWHEEL_VERSION", or set version.restamp = true`,
			w.Name, w.Version, lane.Version, pretendVersion)
	}
	change.Version, change.Siblings = lane.Version, map[string]string{}
	for _, sibling := range built {
		change.Siblings[wheel.Normalize(sibling.Name)] = sibling.Name
	}
	for _, other := range append(slices.Collect(maps.Values(b.Facts.Others)), b.Facts.Project) {
		change.Kin = append(change.Kin, wheel.Normalize(other.Name))
	}
	return change, nil
}

// builtPath is where the build has left a wheel in its workspace.
func builtPath(w *wheel.Wheel) string { return outDir + "/dist/" + w.File }

// toolImage is the one in which tools look at the lane's wheels.
func (l Lane) toolImage() images.Image {
	if l.Builder.Exists() {
		return l.Builder
	}
	return l.Runtime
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
	check := images.Manylinux.Command(tag, images.WheelDir+w.File)
	check.Mounts = images.WheelFiles(w)
	full, err := l.withAuditwheel(l.toolImage()).RunTool(check, "auditwheel").Stdout(ctx)
	return strings.TrimSpace(full), projectsFault(err)
}

// repair runs where the wheel was built, since the build may have made or installed the libraries.
func (b Builder) repair(ctx context.Context, lane Lane, w stripped) (*wheel.Wheel, error) {
	const repairedDir = "/opt/nightwheel/repaired"
	options := []string{"--wheel-dir=" + repairedDir}
	for _, library := range slices.Concat(gpuRuntimes, lane.ExternalLibs) {
		options = append(options, "--exclude="+library)
	}
	dir := filepath.Join(b.scratch(lane, "repaired"), w.SHA256)
	repaired := w.workspace.RunTool(images.Repair(w.path, options...), "auditwheel")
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
