package pipeline_test

import (
	"errors"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/expect"
)

const onGPUs = publishing + "\n[platforms.local]\ngpu = \"amd\"\n"

// onHosts gives the platform a host with each of those GPUs, and lane a code for a gfx1030.
func onHosts(t *testing.T, gpus ...gpucode.Arch) *world {
	w := builtFor(newWorld(t, onGPUs), "gfx1030")
	for _, arch := range gpus {
		w.gpuHosts = append(w.gpuHosts, runner.HostGPUs{Host: "node1", Kinds: []gpucode.GPU{{Arch: arch}}})
	}
	return w
}

func TestAJobWhoseHostsRunNoneOfTheCodeIsNeverQueued(t *testing.T) {
	w := onHosts(t, "gfx1031", "gfx942")
	run := w.run()
	expect.Contains(t, summary.Cause(&run), "a/local/unit", "node1: the GPU is gfx942, and runs none")
	expect.Same(t, run.Status, record.Failed)
	expect.List(t, w.called("test a"))
	expect.Contains(t, strings.Join(w.called("test b"), " "), "b/local/unit")
}

func TestAJobIsQueuedIfAHostMayRunTheCode(t *testing.T) {
	fits := onHosts(t, "gfx942", "gfx1030")
	expect.Same(t, fits.run().Promoted, true)
	expect.List(t, fits.called("look into"))

	overridden := onHosts(t, "gfx1031")
	overridden.gpuSettings = []string{"HSA_OVERRIDE_GFX_VERSION=10.3.0"}
	unread := onHosts(t, "gfx1031").failing(errors.New("no engine"), "look into a")
	for _, w := range []*world{overridden, unread, onHosts(t, "")} {
		expect.Same(t, w.run().Promoted, true)
	}
}

func TestARunIsTestedOnlyOnTheGPUsWhereItsCodePassed(t *testing.T) {
	night := func(failing bool, kinds ...gpucode.GPU) record.Run {
		w := builtFor(newWorld(t, onGPUs), "gfx90a", "gfx942")
		if w.ranks = []record.Rank{{GPUKinds: kinds}}; failing {
			w.failing(errProject, "test a/local/unit", "test a/local/ring", "test a/local/bench")
		}
		return w.run()
	}
	run := night(false, gpucode.GPU{Arch: "gfx942"}, gpucode.GPU{Arch: "gfx1036"})
	expect.Same(t, run.Builds[0].Audits[0].TestedOn, gpucode.Set{"gfx942"})
	expect.Same(t, run.Inventory()[0].Audits[0].TestedOn, gpucode.Set{"gfx942"})
	expect.Contains(t, strings.Join(strings.Fields(summary.Of(&run)), " "), "| gfx90a gfx942 | gfx942 |")

	for name, run := range map[string]record.Run{
		"a failed job":   night(true, gpucode.GPU{Arch: "gfx942"}),
		"an unknown GPU": night(false),
		"either of two":  night(false, gpucode.GPU{Arch: "gfx942"}, gpucode.GPU{Arch: "gfx90a"}),
	} {
		expect.Equal(t, name, run.Builds[0].Audits[0].TestedOn, nil)
	}
}
