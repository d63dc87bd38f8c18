package engine

import (
	"context"
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/container"
)

//go:embed *.sh
var scripts embed.FS

var (
	listDevices = container.Embedded(scripts, "devices.sh")
	makeDevices = container.Embedded(scripts, "mknod.sh")
)

// deviceNode is a path, a major and a minor number.
type deviceNode [3]string

// machine is what the engine's machine has.
type machine struct {
	nodes  []deviceNode
	nvidia bool
	// nvidiaErr says why the engine cannot pass on the NVIDIA GPUs that its machine has.
	nvidiaErr error
}

// at gives the device at a path, or those in a folder.
func (m machine) at(place string) (found []deviceNode) {
	place = path.Clean(place)
	for _, node := range m.nodes {
		if node[0] == place || strings.HasPrefix(node[0], place+"/") {
			found = append(found, node)
		}
	}
	return found
}

// equipment is what a container gets of the machine.
type equipment struct {
	vendor string
	nodes  []deviceNode
	// allotted are the GPUs of the run's share. Nil means all.
	allotted []string
}

// devices decides which GPUs and which device nodes a container on the engine gets.
func (e *engine) devices(ctx context.Context, image runner.Image, wanted string) (q equipment, err error) {
	if wanted == "" && len(e.platform.Devices) == 0 {
		return q, nil
	}
	e.look.Do(func() { e.machine, e.lookErr = lookAtMachine(ctx, image, e.RunID) })
	if e.lookErr != nil {
		return q, e.lookErr
	}

	for _, device := range e.platform.Devices {
		found := e.machine.at(device)
		if len(found) == 0 {
			return q, fmt.Errorf("the engine's machine has no %s: load its driver, or take it out of platforms.%s.devices", device, e.platform.Name)
		}
		q.nodes = append(q.nodes, found...)
	}
	vendor, err := runner.ChooseVendor("the engine's machine", wanted, len(e.machine.at("/dev/kfd")) > 0, e.machine.nvidia)
	switch {
	case err != nil || vendor == "":
		return q, err
	case vendor != config.NVIDIA || e.machine.nvidiaErr == nil:
		return e.withGPUs(ctx, image, q, vendor)
	case wanted == config.AutoGPU:
		return q, nil // what needs no GPU still runs, and Check has said why there is none
	}
	return q, e.machine.nvidiaErr
}

// withGPUs adds the vendor's, or those of the run's share.
func (e *engine) withGPUs(ctx context.Context, image runner.Image, q equipment, vendor string) (equipment, error) {
	with := func(renderNodes, allotted []string) equipment {
		more := equipment{vendor, slices.Clone(q.nodes), allotted}
		if vendor == config.AMD {
			for _, place := range append([]string{"/dev/kfd"}, renderNodes...) {
				more.nodes = append(more.nodes, e.machine.at(place)...)
			}
		}
		return more
	}
	all := with([]string{"/dev/dri"}, nil)
	switch share, err := e.Share.Pick(ctx, vendor, e.exec(image, all)); {
	case share == nil:
		return all, err
	case len(share) == 0:
		return q, nil
	default:
		return with(share, share), nil
	}
}

func lookAtMachine(ctx context.Context, image runner.Image, runID string) (m machine, err error) {
	fresh := image.With(container.Fresh(runID))
	const list = "/tmp/devices"
	out, err := fresh.Run(listDevices.Command(list)).Read(ctx, list)
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == len(deviceNode{}) {
			m.nodes = append(m.nodes, deviceNode(fields))
		} else if line == "nvidia\n" {
			m.nvidia = true
		}
	}
	if m.nvidia {
		if err := fresh.Run(container.Command{Args: []string{"true"}, NVIDIA: []string{"all"}}).Sync(ctx); err != nil {
			m.nvidiaErr = fmt.Errorf("this machine has NVIDIA GPUs that the engine cannot pass on; to use them, run %s (%w)", plan.BySocket, err)
		}
	}
	return m, err
}
