package audit

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

// NarrowTorch holds a wheel that uses torch's unstable interface to the minor version of built, which is the version
// that the build had. If a requirement changes, the wheel is written anew into dir, and its audit follows.
func NarrowTorch(w *wheel.Wheel, a record.Audit, built, dir string) (*wheel.Wheel, record.Audit, error) {
	if a.Torch.Interface == "" {
		return w, a, nil
	}
	a.Torch.Version = built
	if a.Torch.Interface != inventory.UnstableTorch || built == "" {
		return w, a, nil
	}
	requires, err := w.Narrowed("torch", built)
	if err != nil || slices.Equal(requires, w.Requires) {
		return w, a, err
	}
	narrowed, err := w.Rewrite(dir, wheel.Change{Requires: requires})
	if err != nil {
		return w, a, fmt.Errorf("narrow the requirement on torch: %w", err)
	}
	a.Size = narrowed.Size
	a.Torch.Narrowed = slices.DeleteFunc(requires, func(line string) bool { return slices.Contains(w.Requires, line) })
	return narrowed, a, nil
}
