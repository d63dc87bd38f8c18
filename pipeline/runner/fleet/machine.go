package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/words"
)

// machine is all that a container's arguments depend on.
type machine struct {
	arch   string
	memory config.Size
	gpus   gpu.Inventory
	// noGPU says why it lacks the kind that the platform names.
	noGPU    error
	groups   []string
	rootless bool
	// onlyHostNetwork is set if its runtime cannot give a container one of its own.
	onlyHostNetwork bool
	// isOfCluster is set if a cluster may put other jobs on it.
	isOfCluster bool
	extra       []string
}

// survey asks a host. With an error it still gives what it has learnt.
func (f Fleet) survey(ctx context.Context, h Host) (m machine, _ error) {
	out, err := h.Output(ctx, factsScript.OnHost(f.Platform.Runtime)...)
	if err != nil {
		return m, fmt.Errorf("%s: %w", h.Name, err)
	}
	facts := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[key] = value
	}
	memory, _ := strconv.ParseInt(facts["memory"], 10, 64)
	m.arch, m.memory, m.groups = facts["arch"], config.Size(memory), strings.Fields(facts["amd"])
	_, m.rootless = facts["rootless"]
	_, m.onlyHostNetwork = facts["only-host-network"]
	m.isOfCluster = h.Allot != nil
	_, hasNVIDIA := facts["nvidia"]

	var vendor string
	var unlisted error
	if vendor, m.noGPU = runner.ChooseVendor(h.Name, f.Platform.GPU, len(m.groups) > 0, hasNVIDIA); vendor != "" {
		m.gpus, unlisted = f.listGPUs(ctx, h, vendor)
	}
	m.extra, err = f.argsFrom(ctx, h)
	return m, errors.Join(unlisted, err)
}

func (f Fleet) listGPUs(ctx context.Context, h Host, vendor string) (gpu.Inventory, error) {
	switch {
	case h.Allot != nil:
		names, err := h.Allot(vendor)
		return gpu.Inventory{Vendor: words.When(len(names) > 0, vendor), Names: names, IsShare: true}, err
	case f.Platform.Remote():
		return gpu.List(ctx, vendor, gpu.Share{}, h.Exec, f.Platform.GPUWait)
	}
	return gpu.List(ctx, vendor, f.Share, h.Exec, f.Platform.GPUWait)
}

func (f Fleet) argsFrom(ctx context.Context, h Host) ([]string, error) {
	name := f.Platform.ArgsFrom
	if name == "" {
		return nil, nil
	}
	script, err := os.ReadFile(filepath.Join(f.ConfigDir, name))
	if err != nil {
		return nil, err
	}
	out, err := h.Output(ctx, "bash", "-c", string(script), name)
	if err != nil {
		return nil, fmt.Errorf("%s failed on %s: %w", name, h.Name, err)
	}
	args, err := shlex.Split(out)
	if err != nil {
		return nil, fmt.Errorf("%s must print arguments as a shell would read them: %w", name, err)
	}
	return args, nil
}

// checkArch refuses a host of another processor. One that emulates would start the job, and give it no GPU that works.
func (f Fleet) checkArch(m machine, lanes ...runner.Image) error {
	for _, lane := range lanes {
		if lane.Arch != "" && m.arch != "" && lane.Arch != m.arch {
			return fmt.Errorf("it is an %s machine, and lane %s is for %s; give each processor a platform of its own, "+
				"and say which lanes it tests in platforms.%s.lanes", m.arch, lane.Lane, lane.Arch, f.Platform.Name)
		}
	}
	return nil
}

// fit gives a job's container on a machine, and what it needs there. It has neither its image nor its own GPUs yet.
func (f Fleet) fit(j plan.Job, host string, m machine, image runner.Image) (remote.Container, runner.Demand, error) {
	d := runner.Demand{Job: j, Host: host, Ranks: j.Suite.Nodes / f.hostsFor(j)}
	d.Args = slices.Concat(f.Platform.RunArgs, m.extra)
	if err := f.checkArch(m, image); err != nil {
		return remote.Container{}, d, fmt.Errorf("%s: %w", host, err)
	}
	if j.GPU != "" && m.noGPU != nil {
		return remote.Container{}, d, m.noGPU
	} else if j.GPU != "" {
		d.GPUs = m.gpus
	}
	c := remote.Container{
		Platform: f.withNamespaces(d, m), Labels: []string{f.label},
		GPU: d.GPUs.Vendor, Groups: m.groups, Rootless: m.rootless, Extra: m.extra,
	}
	if !c.HasHostIPC() {
		// The runtimes' 64 MiB are too few for NCCL, and for PyTorch's loaders.
		c.Platform.ShmSize = cmp.Or(c.Platform.ShmSize, m.memory/2)
	}
	d.Unconfined, d.HostNetwork, d.HostIPC = c.SeesAllGPUs(), c.TakesPorts(), c.HasHostIPC()
	if j.Suite.GPUs != nil && j.GPUs == 0 && !d.Unconfined && c.Platform.Runtime != config.Apptainer {
		// NVIDIA's images ask for all GPUs by this variable, and get them where its runtime is docker's default.
		c.Extra = append(slices.Clip(c.Extra), "--env=NVIDIA_VISIBLE_DEVICES=void")
	}
	return c, d, nil
}

// hostsFor counts those that a job takes. All its ranks run on the caller's own box.
func (f Fleet) hostsFor(j plan.Job) int {
	if f.Platform.Remote() {
		return j.Suite.Nodes
	}
	return 1
}

// withNamespaces gives a job that runs beside others a network and a /dev/shm of its own, unless the config says
// otherwise.
func (f Fleet) withNamespaces(d runner.Demand, m machine) config.Platform {
	p := f.Platform
	isBeside := !p.Remote() || m.isOfCluster && d.Suite.GPUs != nil
	if d.GPUs.Vendor != "" {
		isBeside = d.SharesHost() || d.GPUs.IsShare
	}
	isPrivate := isBeside && d.Suite.Nodes == 1 && p.Runtime != config.Apptainer
	p.Network = cmp.Or(p.Asked.Network, words.When(isPrivate && !m.onlyHostNetwork, "private"), "host")
	hasOwnShm := isPrivate || p.ShmSize > 0 || p.Runtime == config.Apptainer
	p.IPC = cmp.Or(p.Asked.IPC, words.When(hasOwnShm, "private"), "host")
	return p
}
