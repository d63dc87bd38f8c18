//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// GPAW's setup.py starts hipcc by itself, once for each kernel.
func TestGPAWCompilesOnlyTheKernelThatWasEdited(t *testing.T) {
	needLab(t)
	p := byInit(t, "gpaw==25.1.0", "hip")
	first := p.succeeds("nightly").stdout
	t.Log(first)
	expect.Contains(t, first, "passed, promoted")
	expect.Lacks(t, first, "compiler cache")

	edit := p.editKernel("c/gpu/kernels/elementwise.cpp", "z[tid] = a * x[tid] + b;", "defined(__gfx90a__)")
	r := p.run(record.Passed, "run")
	t.Log(r.read("summary.md"))
	build := r.Builds[0]
	expect.Same(t, []any{r.Promoted, build.GPUHits, build.GPUMisses, build.CacheMisses}, []any{true, 12, 1, 1})
	library := readFile(t, r.unpacked("_gpaw*.so"))
	expect.Equal(t, "the wheel has code for both targets", strings.Contains(library, "amdhsa--gfx908") && strings.Contains(library, "amdhsa--gfx90a"), true)
	expect.Equal(t, "the edit is in the wheel", strings.Contains(library, edit), true)
}
