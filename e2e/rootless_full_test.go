//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// asUser has a platform log in as the nodes' ordinary user.
func asUser(platform string) string { return strings.Replace(platform, `"root"`, `"ci"`, 1) }

func TestRootlessPodmanOpensADeviceThatAGroupOwns(t *testing.T) {
	needLab(t)
	p := onNodes(t, py311+`
[platforms.host]
gpu = "amd"
`+asUser(onPodman)+firstNode+`
[platforms.cluster]
gpu = "amd"
`+asUser(onSlurm(`, options = ["--nodelist=node2"]`))+`
[suites.open]
run = ['cat /proc/self/uid_map; for device in /dev/kfd /dev/dri/*; do echo >$device; done; echo "count: $NIGHTWHEEL_GPUS"']
`)
	p.secret("REGISTRY_TOKEN", password)
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.log(r.job("py311/host/open", record.Passed), 0), " 1500 ", "count: 2")
	expect.Contains(t, r.log(r.job("py311/cluster/open", record.Passed), 0), " 1500 ", "count: 1")
}

func TestDoctorSaysWhatKeepsAGPUFromAContainer(t *testing.T) {
	needLab(t)
	const settings, spec = "/data/ci/.config/containers/containers.conf", "/etc/cdi/nvidia.json"
	on(t, "node1", "gpasswd --delete ci video; cp "+spec+" /run/spec; sed -i '$s/}/,\"containerEdits\":{\"additionalGids\":[44]}}/' "+spec)
	defer on(t, "node1", "gpasswd --add ci video; mv /run/spec "+spec)
	on(t, "node2", "sed -i s/crun/runc/ "+settings)
	defer on(t, "node2", "sed -i s/runc/crun/ "+settings)

	p := onNodes(t, py311+"[platforms.amd]\ngpu = \"amd\"\n"+asUser(onPodman)+bothNodes+"[platforms.nvidia]\ngpu = \"nvidia\"\n"+onPodman+firstNode)
	expect.Contains(t, p.fails("doctor"), "add the user to the group video", "only crun", "cannot read "+spec, "no-additional-gids-for-device-nodes")
	expect.Contains(t, on(t, "node1", "podman run --rm --device=nvidia.com/gpu=all --rootfs / true 2>&1 || true"), "unresolvable CDI")
}

// Like rootless docker, this one is reached only through the user's context.
func TestDockerContextSurvivesAPullWithALogin(t *testing.T) {
	needLab(t)
	on(t, "node2", "su ci -c 'docker context create own --docker host=unix://"+lab+"/run/docker.sock; docker context use own'")
	defer on(t, "node2", "rm -r /data/ci/.docker")
	p := onNodes(t, py311+"[platforms.box]\nregistry = { image = \""+hub+":5001/"+unique()+"\", user = \"lab\", token = \"REGISTRY_TOKEN\" }\n"+asUser(onDocker)+
		"[suites.pulled]\nrequires = [\"iniconfig\"]\n")
	p.secret("REGISTRY_TOKEN", password)
	on(t, "node2", "docker images --quiet 'localhost/nightwheel/*/pulled' | xargs --no-run-if-empty docker rmi --force")
	expect.Contains(t, p.run(record.Passed, "run").progress, "send the image")
}
