package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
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

// askingCore has a companion that alone asks for GPU code.
func askingCore(t *testing.T) *world {
	const b = `b = { python = "3.12", variant = "b" }`
	const core = `core = { python = "3.12", variant = "a", dir = "core", env.CUDAARCHS = "90" }`
	w := newWorld(t, strings.Replace(publishing, b, core, 1))
	w.Facts.Others = map[string]config.Project{"core": {Name: "kern-core"}}
	return w
}

func TestACompanionWithoutGPUCodeIsExcusedOnlyByItsLanesWheels(t *testing.T) {
	run := askingCore(t).run()
	expect.Same(t, run.Promoted, false)
	expect.Contains(t, summary.Cause(&run), "lane core asks for GPU code", "for the CPU alone")

	w := builtFor(askingCore(t), "sm_90")
	expect.Equal(t, "the lane has the code", w.run().Promoted, true)
	w.audits["a"] = record.Audit{RunTimeKernels: "it holds k.cu"}
	expect.Equal(t, "the lane compiles it as it runs", w.run().Promoted, true)

	withCPU := strings.Replace(publishing, `variant = "b"`, `variant = "cpu"`, 1)
	w = builtFor(twoPackages(t, `build.env.CUDAARCHS = "90"`+withCPU), "sm_90")
	expect.Equal(t, "it only inherits the list", w.run().Promoted, true)
}

func TestAStoredCompanionThatHasNoAuditIsNotTakenToLackGPUCode(t *testing.T) {
	worlds := [2]*world{askingCore(t), askingCore(t)}
	for _, w := range worlds {
		w.Facts.Others["core"] = config.Project{Name: "kern-core", Torch: config.Kernels}
		w.audits = map[string]record.Audit{"core": builtFor(w, "sm_90").audits["a"]}
	}
	red := worlds[0].failing(errProject, "test a/local/unit").pipeline(work.Nightly).Run(t.Context())
	for i := range red.Record.Builds {
		red.Record.Builds[i].Audits = nil
	}
	green, _ := worlds[1].rerun(worlds[0].save(red))
	expect.Same(t, green.Promoted, true)
}

func TestBisectHoldsACommitToTheAuditOnlyIfItLooksAtTheBuild(t *testing.T) {
	asking := strings.Replace(twoLanes, `variant = "a"`, `variant = "a", env.CUDAARCHS = "80 90"`, 1)
	probe := func(id plan.JobID, install bool) record.Status {
		only := func(c work.Call) (work.Work, error) {
			c.Plan = c.Plan.Only(id)
			return work.BisectStep(install, 1, nil)(c)
		}
		return builtFor(newWorld(t, asking), "sm_80").pipeline(only).Run(t.Context()).Record.Builds[0].Status
	}
	expect.Equal(t, "a job", probe(plan.JobID{Lane: "a", Platform: "local", Suite: "unit"}, false), record.Passed)
	expect.Equal(t, "the install", probe(plan.InstallJob("a"), true), record.Passed)
	expect.Equal(t, "the build", probe(plan.JobID{Lane: "a"}, false), record.Failed)
}
