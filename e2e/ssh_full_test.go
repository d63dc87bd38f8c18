//go:build full

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/report"
)

func TestSSHRunsTakeTurnsAndRemoveOnlyTheirOwnLeftovers(t *testing.T) {
	needLab(t)
	config := py311 + "[platforms.one]\n" + onPodman + firstNode + "[suites.timed]\nrun = [" + timesItself + "]\n"
	a, b := onNodes(t, config), onNodes(t, config)
	on(t, "node1", "podman run --detach --name leftover --label nightwheel=ssh --rootfs /:O sleep 600 && podman create --name foreign --rootfs /:O true")
	defer on(t, "node1", "podman rm --force --time 0 --ignore leftover foreign")

	out := t.TempDir()
	first := a.begin(func() bool { return true }, "run", "artifacts", "export", "--path", out)
	second := b.run(report.Passed, "run")
	expect.NoError(t, first.Wait())
	other := readRun(t, out)
	expect.Equal(t, "two runs overlap on a host", overlap(second.log(second.Jobs[0], 0), other.log(other.job("py311/one/timed", report.Passed), 0)), false)
	expect.Equal(t, "containers left", containers(t), "foreign")
}

func TestSSHJobsOnDifferentHostsRunSideBySide(t *testing.T) {
	needLab(t)
	platform := func(name, node string) string {
		return "[platforms." + name + "]\nnodes = [\"" + node + "\"]\n" + onPodman + "mounts = [\"DIR:/shared\"]\n"
	}
	// Each job waits for the other to have started.
	config := py311 + platform("a", node1) + platform("b", node2) + `
[suites.meet]
timeout = "2m"
run = ['touch /shared/$NIGHTWHEEL_PLATFORM; until [ -e /shared/a -a -e /shared/b ]; do sleep 0.1; done']
`
	onNodes(t, strings.ReplaceAll(config, "DIR", sharedDir(t))).run(report.Passed, "run")
}

// To the engine, the hub is what a developer's machine is to an engine in Docker: its gateway, where the CLI runs.
func TestSSHToTheCallersOwnMachineGivesItsNetwork(t *testing.T) {
	needLab(t)
	on(t, "hub", `install -D -t /etc/containers `+lab+`/run/machines/*.conf && install -D -m 600 `+lab+`/keys/client.pub /root/.ssh/authorized_keys &&
		mkdir -p /run/sshd && env -i /usr/sbin/sshd -h `+lab+`/keys/node1 -o PidFile=/run/sshd.pid`)
	defer on(t, "hub", "kill $(cat /run/sshd.pid)")
	loopback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the caller's loopback") }))
	defer loopback.Close()

	p := onNodes(t, py311+`
[platforms.box]
runtime = "podman"
nodes = ["`+hub+`"]
ssh = { user = "root", check-host-keys = false }

[suites.unit]
run = ['''python -c "import urllib.request as u; print(u.urlopen('`+loopback.URL+`').read())"''']
`)
	r := p.run(report.Passed, "run")
	expect.Contains(t, r.log(r.Jobs[0], 0), "the caller's loopback")
}
