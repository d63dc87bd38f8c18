package build

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/audit"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/progress"
)

const strippedDir = "/opt/nightwheel/stripped"

// Asked is what the lane's own config asks of its compilers.
func (l Lane) Asked() record.Asked {
	settings := l.Planned().Lane
	settings.Env = plan.Expand(l.Env, l.Variables, func(string) string { return "" })
	return audit.AskedBy(settings, l.Project)
}

// Audit reads those of a stored build's wheels whose record has no audit.
func (b Builder) Audit(ctx context.Context, r Result) (Result, error) {
	for _, w := range r.Wheels {
		if _, known := r.auditOf(w); !known {
			a, err := r.read(ctx, w)
			if err != nil {
				return r, err
			}
			r.Audits = append(slices.Clip(r.Audits), a)
		}
	}
	return r, nil
}

func (r Result) auditOf(w *wheel.Wheel) (none record.Audit, known bool) {
	if i := slices.IndexFunc(r.Audits, func(a record.Audit) bool { return a.SHA256 == w.SHA256 }); i >= 0 {
		return r.Audits[i], true
	}
	return none, false
}

// WheelAudits are those of the wheels that it has now, in their order.
func (r Result) WheelAudits() (audits []record.Audit) {
	for _, w := range r.Wheels {
		if a, known := r.auditOf(w); known {
			audits = append(audits, a)
		}
	}
	return audits
}

func (l Lane) read(ctx context.Context, w *wheel.Wheel) (record.Audit, error) {
	a, err := audit.Read(w, l.Asked())
	if err != nil {
		return a, err
	}
	a.SHA256, a.Companion = w.SHA256, l.IsCompanion
	return audit.CheckABI3(w, a, func(args ...string) (string, error) {
		image := l.toolImage().WithTool("abi3audit", l.Pinned("abi3audit")...)
		return progress.Quietly(ctx, "abi3audit", image.RunTool(images.ABI3.Command(args...), "abi3audit").Stdout)
	})
}

// auditBuilt reads a wheel that was just built, and holds it to the torch that its build had.
func (b Builder) auditBuilt(
	ctx context.Context, lane Lane, w *wheel.Wheel, c Compile,
) (*wheel.Wheel, record.Audit, error) {
	a, err := lane.read(ctx, w)
	if a.Native = c.calls.native(w.Path); err != nil || a.Torch.Interface == "" {
		return w, a, err
	}
	if w, a, err = audit.NarrowTorch(w, a, lane.builtTorch(ctx, c), b.scratch(lane, "narrowed")); err != nil {
		return nil, a, job.Failed("%v", err)
	}
	a.SHA256 = w.SHA256
	return w, a, nil
}

// builtTorch is the version of torch that the build had, or "".
func (l Lane) builtTorch(ctx context.Context, c Compile) string {
	known, _, _ := strings.Cut(cmp.Or(c.environment.Packages["torch"], l.Builder.Torch), " @ ")
	if known != "" && (l.Isolation && l.Command == "" || l.Command == "" && len(l.Before) == 0) {
		return known
	}
	// The lane's own commands may have installed another.
	ask := images.Command("python", "-c", "from importlib.metadata import version; print(version('torch'))")
	found, _ := progress.Quietly(ctx, "ask for torch's version", c.workspace.Run(ask).Stdout)
	return cmp.Or(strings.TrimSpace(found), known)
}

// stripped is a wheel without its debug information.
type stripped struct {
	*wheel.Wheel
	// workspace has it at path, and symbols is the local folder of what was taken out.
	workspace     images.Image
	path, symbols string
	warnings      []string
}

func (b Builder) strip(ctx context.Context, lane Lane, w *wheel.Wheel, workspace images.Image) (s stripped, err error) {
	dir, local := path.Join(strippedDir, w.SHA256), filepath.Join(b.scratch(lane, "stripped"), w.SHA256)
	s.path, s.symbols = path.Join(dir, w.File), filepath.Join(local, "symbols")
	s.workspace = workspace.Then(workspace.Run(images.InLane(images.Strip.Command(builtPath(w), dir, dir+"/symbols"))))
	said, err := s.workspace.Stdout(ctx)
	if err = cmp.Or(err, s.workspace.Export(ctx, dir, local)); err != nil {
		return s, projectsFault(err)
	}
	s.warnings = strings.FieldsFunc(said, func(r rune) bool { return r == '\n' })
	s.Wheel, err = wheel.Open(filepath.Join(local, w.File))
	return s, err
}

// librariesOf names the shared libraries that the wheels need from outside.
func (r Result) librariesOf() (all []string, _ error) {
	for _, w := range r.Wheels {
		a, _ := r.auditOf(w)
		libraries, err := w.Outside(a.Needs, r.Wheels)
		if err != nil {
			return nil, err
		}
		all = append(all, libraries...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
