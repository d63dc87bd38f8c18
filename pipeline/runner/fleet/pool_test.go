package fleet

import (
	"context"
	"io"
	"os"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/expect"
)

// node lends the one connection.
func (h testHost) node() Node {
	return Node{Name: h.host.Name, Dial: func(context.Context) (Host, error) {
		lent := *h.host.Host
		lent.Close = func() {}
		return Host{Host: &lent, Ifname: h.host.Ifname}, nil
	}}
}

// withImage has a docker that holds the image under another name, and whose containers run that command.
func (h testHost) withImage(run string) runner.Image {
	image := runner.Image{Series: "lib"}
	hash, err := image.Hash(h.t.Context())
	expect.NoError(h.t, err)
	h.script("docker", `case $1 in
images) echo localhost/nightwheel/other:`+hash+`; cat ~/tags 2>/dev/null || true ;;
tag) echo $3 >~/tags ;;
run) `+run+` ;;
esac`)
	return image
}

// start runs a job that takes no turn, and gives its output.
func (h testHost) start(image runner.Image) string {
	lease, err := h.Start(h.t.Context(), []Node{h.node()}, plan.Job{Suite: config.Suite{Nodes: 1}}, image)
	expect.NoError(h.t, err)
	defer lease.Release() //nolint:errcheck // it gives none
	expect.NoError(h.t, lease.Containers[0].Stream.Close())
	text, _ := io.ReadAll(lease.Containers[0].Stream)
	return string(text)
}

func TestAnImageThatAnotherRunHasEvictedIsSentAgain(t *testing.T) {
	h := newHost(t)
	image := h.withImage("cat ~/tags")
	for range 2 {
		expect.Contains(t, h.start(image), "nightwheel/lib:")
		expect.NoError(t, os.Remove(h.ConfigDir+"/tags"))
	}
}

func TestADriverThatWasSlowOnceIsAskedAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Platform.GPU = config.NVIDIA
	h.script("uname", "echo x86_64; echo nvidia")
	j := plan.Job{GPU: config.NVIDIA, GPUs: 1, Suite: config.Suite{Nodes: 1, GPUs: new(1)}}
	h.script("nvidia-smi", "echo it is still loading; exit 9")
	expect.Error(t, h.consider(t.Context(), h.node(), j, runner.Image{}).fault, "it is still loading")
	h.script("nvidia-smi", "echo 0, 1, 1000, GPU-a, 570.1, 9.0")
	expect.NoError(t, h.consider(t.Context(), h.node(), j, runner.Image{}).fault)
}

func TestTheCheckDoesNotRefuseAHostWhosePortAnotherJobHas(t *testing.T) {
	h := newHost(t)
	for said, isProblem := range map[string]bool{
		"Bind for 0.0.0.0:80 failed: port is already allocated": false,
		"The container name /ci is already in use by container": false,
		"unknown flag: --other":                                 true,
	} {
		lanes := []runner.Image{h.withImage("echo " + said + " >&2; exit 125")}
		c := h.consider(t.Context(), h.node(), plan.Job{Suite: config.Suite{Nodes: 1}}, lanes[0])
		var undo runner.CleanUp
		started, err := h.startOnNode(t.Context(), h.host, c, lanes[0], nil, "", &undo)
		expect.NoError(t, err)
		c.demand.Platform = h.Platform
		findings := c.demand.Try(t.Context(), started, true)
		expect.NoError(t, undo.Run())
		expect.Contains(t, findings[0].Text, said)
		expect.Equal(t, said, runner.HasProblem(findings), isProblem)
	}
}

func TestOnlyAContainerOnTheHostsNetworkIsGivenItsInterface(t *testing.T) {
	h := newHost(t)
	h.host.Ifname = "ib0"
	for arg, want := range map[string]string{"--network=host": "ib0", "--publish=80:80": ""} {
		c := h.consider(t.Context(), h.node(), plan.Job{Suite: config.Suite{Nodes: 1}}, runner.Image{})
		c.container.Platform.RunArgs = []string{arg}
		var undo runner.CleanUp
		started, err := h.startRank(h.host, c.container, plan.Job{}, &undo, func() {})
		expect.NoError(t, err)
		expect.NoError(t, undo.Run())
		expect.Equal(t, arg, started.Ifname, want)
		expect.Equal(t, arg, started.HostNetwork, want != "")
	}
}
