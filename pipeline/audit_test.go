package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

// builtFor gives lane a's wheel that GPU code.
func builtFor(w *world, code ...gpucode.Arch) *world {
	library := gpucode.Library{Path: "kern/_C.so", Code: code}
	w.audits = map[string]record.Audit{"a": {Compiled: 1, Audit: inventory.Audit{GPU: []gpucode.Library{library}}}}
	return w
}

func TestAWheelThatLacksAnArchitectureTakesNoGPUAndIsKept(t *testing.T) {
	asking := strings.Replace(publishing, `variant = "a"`, `variant = "a", env.TORCH_CUDA_ARCH_LIST = "8.0 9.0"`, 1)
	w := builtFor(newWorld(t, asking), "sm_80")
	night := w.pipeline(work.Nightly).Run(t.Context())
	expect.Contains(t, summary.Cause(&night.Record), "lane a asks for sm_90")
	expect.List(t, slices.Concat(w.called("stage pages a"), w.called("test a"), w.called("promote")))
	expect.Equal(t, "wheels", len(night.Wheels), 2)
	expect.Same(t, builtFor(newWorld(t, asking), "sm_80", "sm_90").run().Promoted, true)
}

func TestAnArchitectureThatIsGoneHoldsTheNightBackUntilItIsAccepted(t *testing.T) {
	good := builtFor(later(t, publishing), "sm_80", "sm_90").run()
	red := builtFor(later(t, publishing, good), "sm_80").run()
	expect.Contains(t, summary.Cause(&red), "no longer has code for sm_90", "--accept-regression")

	// A build that saw no site is judged when it is published.
	blind := builtFor(newWorld(t, publishing), "sm_80")
	blind.Facts.Publish = false
	expect.Same(t, later(t, publishing, good).publish(blind.save(blind.pipeline(work.Nightly).Run(t.Context()))).Promoted, false)

	// The reason is given once, and travels with the wheels.
	w := builtFor(later(t, publishing, good), "sm_80").failing(errProject, "test a/local/unit")
	w.Options.AcceptRegression = "no more H100"
	accepted, _ := later(t, publishing, good).rerun(w.save(w.pipeline(work.Nightly).Run(t.Context())))
	expect.Contains(t, summary.Of(&accepted), "passed, promoted", "accepted: no more H100")
}

func TestACompanionThatIsHeldBackTakesItsLanesWithIt(t *testing.T) {
	w := twoPackages(t, publishing)
	w.audits = map[string]record.Audit{"core": {Findings: []record.Finding{{Kind: record.ExecutableStack, Path: "c.so"}}}}
	expect.Same(t, w.run().Promoted, false)
	expect.List(t, w.called("test"))
}
