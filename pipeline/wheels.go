package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/internal/dagger"
	"nightwheel/pipeline/gpu"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/version"
	"nightwheel/pipeline/wheel"
)

// gpuRuntimes must match the driver of the machine that runs them, so they never go into a wheel.
var gpuRuntimes = []string{
	"libamd*", "libhip*", "libhsa*", "libroc*", "librccl*", "libMIOpen*", "libdrm*",
	"libcuda*", "libcublas*", "libcudnn*", "libcufft*", "libcufile*", "libcupti*", "libcurand*", "libcusolver*", "libcusparse*",
	"libnccl*", "libnv*", "libnpp*",
	"libibverbs*", "librdmacm*", "libmlx*", "libtorch*", "libc10*",
}

// checkWheels makes each wheel what the lane asks for: its version, its libraries and its tag.
func (p *Pipeline) checkWheels(ctx context.Context, l *lane, built []*wheel.Wheel) ([]*wheel.Wheel, error) {
	siblings := map[string]string{}
	for _, w := range built {
		siblings[wheel.Normalize(w.Name)] = w.Name
	}
	checked := make([]*wheel.Wheel, len(built))
	for i, w := range built {
		if err := w.Fits(l.Python); err != nil {
			return nil, failed("%v", err)
		}
		var change wheel.Change
		if !version.Equal(w.Version, l.Version) {
			if !p.Plan.Config.Version.Restamp {
				return nil, failed("%s has version %s, not %s: take the version from setuptools_scm or $NIGHTWHEEL_VERSION, "+
					`set build.env.%s = "$NIGHTWHEEL_VERSION", or set version.restamp = true`, w.Name, w.Version, l.Version, pretendVersion)
			}
			change.Version, change.Siblings = l.Version, siblings
		}

		var err error
		if l.Repair && !isPure(w) {
			if w, err = p.repair(ctx, l, w); err != nil {
				return nil, err
			}
		}
		if change.Platform, err = p.manylinuxTag(ctx, l, w, l.Manylinux); err != nil {
			return nil, err
		}
		if change.Version != "" || change.Platform != "" {
			if w, err = w.Rewrite(p.path("checked", l.Name), change); err != nil {
				return nil, err
			}
		}
		checked[i] = w
	}
	return checked, nil
}

func isPure(w *wheel.Wheel) bool { return slices.Equal(w.Platforms(), []string{"any"}) }

// auditor is an image of the lane, whose libraries the wheel was linked with, and auditwheel.
func (l *lane) auditor(w *wheel.Wheel) *dagger.Container {
	image := l.builder
	if image.Container == nil {
		image = l.runtime
	}
	return image.WithTool(l.Tools, "auditwheel", "patchelf").With(withWheels(w))
}

// canInstall refuses a manylinux tag for which pip in the lane's own image would refuse the wheel.
func (l *lane) canInstall(tag string) error {
	var major, minor int
	if n, _ := fmt.Sscanf(tag, "manylinux_%d_%d", &major, &minor); n < 2 || l.runtime.Glibc == "" {
		return nil
	}
	if gpu.NewerGlibc(fmt.Sprint(major, ".", minor), l.runtime.Glibc) {
		return fmt.Errorf("lane %s has glibc %s, so it could not install a wheel tagged %s: lower manylinux for it", l.Name, l.runtime.Glibc, tag)
	}
	return nil
}

// manylinuxTag checks the wheel against a tag, and returns it in full. A pure wheel needs none.
func (p *Pipeline) manylinuxTag(ctx context.Context, l *lane, w *wheel.Wheel, tag string) (string, error) {
	if tag == "" || isPure(w) {
		return "", nil
	}
	full, err := l.auditor(w).With(images.Mount("audit.py")).With(images.RunTool("auditwheel", images.Script("audit.py", tag, wheelPath(w))...)).Stdout(ctx)
	return strings.TrimSpace(full), projectsFault(err)
}

func (p *Pipeline) repair(ctx context.Context, l *lane, w *wheel.Wheel) (*wheel.Wheel, error) {
	command := []string{"python", "-m", "auditwheel", "repair", "--wheel-dir=" + outDir, wheelPath(w)}
	for _, library := range slices.Concat(gpuRuntimes, l.ExternalLibs) {
		command = append(command, "--exclude="+library)
	}
	repaired := l.auditor(w).WithEnvVariable("SOURCE_DATE_EPOCH", fmt.Sprint(p.Plan.Facts.CommitTime.Unix())).
		With(images.RunTool("auditwheel", command...)).Directory(outDir)
	names, err := repaired.Entries(ctx)
	if err != nil {
		return nil, projectsFault(err)
	}
	path := p.path("repaired", l.Name, names[0])
	if _, err := repaired.File(names[0]).Export(ctx, path); err != nil {
		return nil, err
	}
	return wheel.Open(path)
}

// projectsFault makes a failed exec a failure of the project.
func projectsFault(err error) error {
	if _, ran := errors.AsType[*dagger.ExecError](err); ran {
		return failed("%v", images.Explain(err))
	}
	return err
}

// claimNames settles file names that an earlier lane has too. Lanes share a
// pure or abi3 wheel, and it is the first lane's, however the builds race.
func (p *Pipeline) claimNames(l *lane) error {
	for i, w := range l.wheels {
		for _, other := range p.lanes[:slices.Index(p.lanes, l)] {
			if other.Variant != l.Variant || other.Python != l.Python && !w.Shared() {
				continue
			}
			<-other.compiled
			j := slices.IndexFunc(other.wheels, func(o *wheel.Wheel) bool { return o.File == w.File })
			if j >= 0 && !w.Shared() {
				l.wheels = nil
				return failed("lanes %s and %s both give %s: give each a variant of its own", other.Name, l.Name, w.File)
			} else if j >= 0 {
				l.wheels[i] = other.wheels[j]
				break
			}
		}
		l.result.Wheels = append(l.result.Wheels, report.Wheel{File: w.File, SHA256: l.wheels[i].SHA256, Size: l.wheels[i].Size})
	}
	return p.distribute(l)
}

// distribute puts the lane's wheels among the artifacts.
func (p *Pipeline) distribute(l *lane) error {
	if err := os.MkdirAll(p.artifacts.Path("dist"), 0o755); err != nil {
		return err
	}
	for _, w := range l.wheels {
		if err := os.Link(w.Path, p.artifacts.Path("dist/"+w.File)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

const wheelDir = "/nightwheel/wheels"

// wheelPath is where a container finds a wheel.
func wheelPath(w *wheel.Wheel) string { return filepath.Join(wheelDir, w.File) }

func withWheels(wheels ...*wheel.Wheel) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		for _, w := range wheels {
			c = c.WithMountedFile(wheelPath(w), engineFile(w.Path))
		}
		return c
	}
}
