package plan_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

const lane = "[lanes.a]\npython = \"3.12\"\n"

func TestPlanSaysHowToReachAGPUThatTheEngineCannotPassOn(t *testing.T) {
	c := nightly(lane)
	expect.Lacks(t, c.plan(t).String(), plan.BySocket)
	c.facts.Box.NVIDIA = true
	expect.Contains(t, c.plan(t).String(), plan.BySocket)

	c.facts.Box.Socket, c.opts.Share.CUDA = true, "2,3"
	expect.Lacks(t, c.plan(t).String(), plan.BySocket)
	expect.Contains(t, c.plan(t).String(), "under its own docker or podman", "CUDA_VISIBLE_DEVICES=2,3")
}

func TestMountsOnThisMachineNeedItsSocketOnlyIfASuiteRuns(t *testing.T) {
	c := nightly(lane + "[platforms.box]\nmounts = [\"/data\"]\n")
	c.refused(t, "mounts", plan.BySocket)
	for _, box := range []plan.Box{{Socket: true}, {Unused: true}} {
		c.facts.Box = box
		c.plan(t)
	}
}

func TestKeysThatARunnerCannotHonourAreRefused(t *testing.T) {
	const registry = "registry = { image = \"registry.example.com/tests\" }\n"
	const kubernetes = lane + "[platforms.it]\nkubernetes = {}\n" + registry
	const hosts = "[platforms.it]\nruntime = \"apptainer\"\nssh = { user = \"ci\", check-host-keys = false }\n"
	for runner, refused := range map[string]map[string]string{
		kubernetes: {
			`gpu = "auto"`: `"amd" or "nvidia"`, `mounts = ["/data"]`: "volumeMounts", `network = "host"`: "hostNetwork", `ipc = "host"`: "hostIPC",
			`devices = ["/dev/infiniband"]`: "device plugin", "privileged = true": "securityContext", `run-args = ["-x"]`: "template", `runtime = "docker"`: "leave it out",
		},
		lane + hosts + "nodes = [\"a\"]\n": {
			"privileged = true": "devices", `network = "private"`: "host's network", `shm-size = "1g"`: "/dev/shm", `ipc = "host"`: "/dev/shm", `mounts = ["/a:/b:z"]`: "ro or rw", `mounts = ["/a,b"]`: "comma",
		},
		lane + hosts + registry + "slurm = { login = \"a\" }\n": {"privileged = true": "apptainer", `shm-size = "1g"`: "apptainer"},
	} {
		nightly(runner).plan(t)
		for setting, remedy := range refused {
			key, _, _ := strings.Cut(setting, " ")
			nightly(runner+setting).refused(t, "platforms.it."+key, remedy)
		}
	}

	p := nightly(kubernetes).plan(t)
	expect.Error(t, p.MissingSecrets(plan.ForTest), "KUBECONFIG", "--local")
	expect.Lacks(t, p.String(), "SSH_KEY", "host keys")
}
