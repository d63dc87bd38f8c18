package job

import (
	"os/exec"
	"strings"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner/gpu/gputest"
	"nightwheel/pipeline/sys/expect"
)

const sayECC = `echo "RuntimeError: CUDA error: uncorrectable ECC error encountered"; exit 1`

// withStandIn gives each rank two GPUs, which a command makes sick by writing to the file "sick".
// Its set-up takes the place of the install, during which the baseline is taken.
func withStandIn(tr *trial) *trial {
	bin := tr.t.TempDir()
	expect.NoError(tr.t, exec.Command("install", "../../testdata/stand-ins/gpu-smi", bin+"/nvidia-smi").Run())
	tr.GPU, tr.GPUs = "nvidia", 2
	tr.Env = map[string]string{"PATH": bin + ":$PATH", "STAND_IN_GPUS": "2", "STAND_IN_SICK": "sick"}
	tr.Before = []plan.Step{{Name: "install", Run: `until [ "$(grep -c "Link 1" "$PWD.gpus")" = 2 ]; do sleep 0.05; done`}}
	return tr
}

func TestASickGPUEndsTheJobInAnError(t *testing.T) {
	t.Parallel()
	for how, reason := range map[string]string{
		"ecc": "it had 2 uncorrectable errors during the job", "lost": "it has fallen off the bus",
		"reset": "its driver cannot recover it without a reset", "link": "its NVLink 1 went down during the job",
	} {
		run := "[ $NODE_RANK = 1 ] || sleep 60; echo 1 " + how + " >sick; echo CUDA error: unknown error; false"
		tr := withStandIn(newTrial(t, 2, run, "true"))
		tr.Steps[0].Retries = 2
		tr.run()
		tr.ends(record.Error, "a: GPU-00000001 on node1 has failed", record.Passed, record.Error, record.Skipped)
		want := record.GPUFault{Rank: 1, Host: "node1", GPU: "GPU-00000001", Reason: reason}
		expect.Same(t, tr.result.GPUFaults, []record.GPUFault{want})
		expect.Equal(t, "retries", len(tr.result.Commands[1].Tries), 0)
		expect.Contains(t, tr.result.Commands[1].Ranks[1].Tail, "unknown error")
		expect.Same(t, tr.result.Commands[2].Reason, "a GPU has failed")
	}
}

func TestAToolThatHangsIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	tr := withStandIn(newTrial(t, 1, "echo 0 hang >sick; "+sayECC))
	tr.run()
	tr.ends(record.Error, "a GPU on node0 has failed", record.Passed, record.Error)
	expect.Equal(t, "in time", tr.result.Commands[1].Seconds < 1.5*checkupLimit.Seconds(), true)
}

func TestAHangOnAGPUThatIsLostIsAnError(t *testing.T) {
	t.Parallel()
	tr := withStandIn(newTrial(t, 1, "echo 0 lost >sick; sleep 60"))
	tr.Steps[0].Timeout = checkupLimit / 10
	tr.run()
	tr.ends(record.Error, "GPU-00000000 on node0 has failed", record.Passed, record.Error)
}

func TestAFailureThatCameFirstStands(t *testing.T) {
	t.Parallel()
	tr := withStandIn(newTrial(t, 1, "false", "echo 0 ecc >sick; "+sayECC))
	tr.run()
	tr.ends(record.Failed, "a: exit code 1", record.Passed, record.Failed, record.Failed)

	tr = withStandIn(newTrial(t, 1, "[ -e tried ] || { touch tried; exit 3; }; echo 0 ecc >sick; "+sayECC))
	tr.Steps[0].Retries = 1
	tr.run()
	tr.ends(record.Failed, "a: exit code 1", record.Passed, record.Failed)
	expect.Same(t, tr.result.GPUFaults, nil)
}

func TestASickGPUThatExcusesNothingIsAWarning(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"echo an illegal memory access; " + sayECC, "echo CUDA error: unknown error; exit 139"} {
		tr := withStandIn(newTrial(t, 1, "echo 0 ecc >sick; "+end))
		tr.run()
		tr.ends(record.Failed, "a: exit code 1", record.Passed, record.Failed)
		expect.Same(t, tr.result.GPUFaults, nil)
		expect.Contains(t, strings.Join(tr.result.Warnings, "\n"), "GPU-00000000 on node0 has failed", "of a stands")
	}
}

// sickTests has a test that meets an ECC error, and after it the one that is given.
func sickTests(t *testing.T, other string) *trial {
	tr := withStandIn(withSessions(t, 1, "pytest test_sick.py"))
	writeFile(t, tr.ranks[0].Dir, "test_sick.py", `import os, pytest
def test_gpu():
    if os.path.exists("healed"): pytest.skip("no GPU")
    with open("sick", "w") as sick: sick.write("1 ecc\n")
    raise RuntimeError(os.environ["SAYS"])
def test_other(): `+other)
	tr.Env["SAYS"] = "CUDA error: uncorrectable ECC error encountered\nIt may be reported late."
	return tr
}

func TestAnOrdinaryFailureOfAnotherTestStands(t *testing.T) {
	t.Parallel()
	for other, status := range map[string]record.Status{"pass": record.Error, "assert 1 == 2": record.Failed} {
		tr := sickTests(t, other)
		tr.run()
		tr.ends(status, "", record.Passed, status)
	}
}

func TestATestThatMetASickGPUMustStillPass(t *testing.T) {
	t.Parallel()
	sick, skips := sickTests(t, "pass"), sickTests(t, "pass")
	writeFile(t, skips.ranks[0].Dir, "healed", "")
	sick.run()
	skips.run()
	planned := plan.Job{Definition: plan.Definition{Commands: plan.Part{Digest: "d"}}}
	skips.result.Tries = []record.Job{sick.result}
	expect.Contains(t, gate.ReviewTry(planned, skips.result, record.Job{}).Reason, "test_gpu failed on the last try")
}

func TestOnlyTheGPUsThatTheCommandSeesCount(t *testing.T) {
	t.Parallel()
	for visible, status := range map[string]record.Status{"0": record.Failed, "1": record.Error} {
		tr := withStandIn(newTrial(t, 1, "echo 1 ecc >sick; "+sayECC))
		tr.Env["CUDA_VISIBLE_DEVICES"] = visible
		tr.run()
		tr.ends(status, "", record.Passed, status)
	}
}

func TestAMDsCountsComeFromTheKernelForTheJobsOwnGPUs(t *testing.T) {
	const counts = "sys/class/drm/renderD129/device/ras/umc_err_count"
	for _, c := range []struct{ sicken, gpu string }{
		{`printf 'ue: 4\nce: 9\n' >` + counts, "/dev/dri/renderD129"},
		{`printf '\xff\xff\xff\xff' >sys/bus/pci/drivers/amdgpu/0000:c5:00.0/config`, "/dev/dri/renderD129"},
		{`printf 'ue: 3\nce: 9\n' >` + counts, ""},
		{`printf 'ue: 4\nce: 0\n' >sys/class/drm/renderD130/device/ras/umc_err_count`, ""},
	} {
		m := gputest.Mixed(t)
		m.Write(counts, "ue: 3\nce: 0\n")
		m.Write("sys/class/drm/renderD130/device/ras/umc_err_count", "ue: 0\nce: 0\n")
		m.Write("sys/bus/pci/drivers/amdgpu/0000:c5:00.0/config", "\x02\x10\x00\x00")
		tr := newTrial(t, 1, "cd "+m.Root+"; "+c.sicken+"; echo HIP error: unspecified launch failure; false")
		tr.GPU, tr.GPUs, tr.Env = "amd", 1, map[string]string{"ROCR_VISIBLE_DEVICES": "1"}
		tr.Before = []plan.Step{{Name: "install", Run: `until grep -q renderD131 "$PWD.gpus"; do sleep 0.05; done`}}
		tr.run()
		if c.gpu == "" {
			tr.ends(record.Failed, "exit code 1", record.Passed, record.Failed)
		} else {
			tr.ends(record.Error, c.gpu+" on node0", record.Passed, record.Error)
		}
	}
}

func TestTorchrunGetsTheFreePort(t *testing.T) {
	t.Parallel()
	const hasIt = `[ "$PET_MASTER_PORT" = "${MASTER_PORT:?}" ]`
	onHost := newTrial(t, 1, hasIt)
	onHost.hostNetwork = true
	for _, tr := range []*trial{newTrial(t, 2, hasIt), onHost, newTrial(t, 1, `[ -z "$PET_MASTER_PORT" ]`)} {
		tr.run()
		tr.ends(record.Passed, "", record.Passed)
	}
}
