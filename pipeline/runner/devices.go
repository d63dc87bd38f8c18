package runner

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gpu"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/report"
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

// devices decides which kind of GPU and which device nodes a container on the engine gets.
func (e *engine) devices(ctx context.Context, image Image, wanted string) (vendor string, nodes []deviceNode, err error) {
	if wanted == "" && len(e.platform.Devices) == 0 {
		return "", nil, nil
	}
	e.look.Do(func() { e.machine, e.lookErr = lookAtMachine(ctx, image, e.RunID) })
	if e.lookErr != nil {
		return "", nil, e.lookErr
	}

	for _, device := range e.platform.Devices {
		found := e.machine.at(device)
		if len(found) == 0 {
			return "", nil, fmt.Errorf("the engine's machine has no %s: load its driver, or take it out of platforms.%s.devices", device, e.platform.Name)
		}
		nodes = append(nodes, found...)
	}
	kfd := e.machine.at("/dev/kfd")
	vendor, err = chooseVendor("the engine's machine", wanted, len(kfd) > 0, e.machine.nvidia)
	if vendor == config.NVIDIA && e.machine.nvidiaErr != nil {
		// The stock engine on a developer's laptop: what needs no GPU still runs.
		if wanted == config.AutoGPU {
			return "", nodes, nil
		}
		return "", nil, e.machine.nvidiaErr
	}
	if vendor == config.AMD {
		nodes = append(append(nodes, kfd...), e.machine.at("/dev/dri")...)
	}
	return vendor, nodes, err
}

func lookAtMachine(ctx context.Context, image Image, runID string) (m machine, err error) {
	out, err := image.With(images.Mount("devices.sh")).With(images.Fresh(runID)).WithExec(images.Script("devices.sh")).Stdout(ctx)
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == len(deviceNode{}) {
			m.nodes = append(m.nodes, deviceNode(fields))
		} else if line == "nvidia\n" {
			m.nvidia = true
		}
	}
	if m.nvidia {
		if _, err := image.ExperimentalWithAllGPUs().With(images.Fresh(runID)).WithExec([]string{"true"}).Sync(ctx); err != nil {
			m.nvidiaErr = fmt.Errorf("the engine cannot pass on NVIDIA GPUs; start Dagger's -gpu engine, or list this machine under nodes: %w", images.Explain(err))
		}
	}
	return m, images.Explain(err)
}

// chooseVendor prefers NVIDIA for "auto", since many CPUs bring a small AMD GPU along.
func chooseVendor(where, wanted string, hasAMD, hasNVIDIA bool) (string, error) {
	switch {
	case hasNVIDIA && (wanted == config.NVIDIA || wanted == config.AutoGPU):
		return config.NVIDIA, nil
	case hasAMD && (wanted == config.AMD || wanted == config.AutoGPU):
		return config.AMD, nil
	case wanted == "" || wanted == config.AutoGPU:
		return "", nil
	}
	return "", job.Halt{Status: report.Skipped, Reason: fmt.Sprintf("%s has no %s GPU", where, strings.ToUpper(wanted))}
}

// countGPUs is never a Problem: a job waits longer for its driver, and asks from inside its own image.
func countGPUs(ctx context.Context, where, vendor string, noTool Level, exec gpu.Exec) Finding {
	found, err := gpu.Wait(ctx, vendor, exec, 20*time.Second, 5*time.Second)
	switch {
	case errors.Is(err, gpu.ErrNoTool):
		return Finding{noTool, fmt.Sprintf("%s has the %s driver, but no tool to count its GPUs; jobs need one in their container", where, strings.ToUpper(vendor))}
	case err != nil:
		return Finding{Warning, fmt.Sprintf("%s: %v", where, err)}
	case len(found) == 0:
		return Finding{Warning, where + " has the driver, but no GPU: suites that need one are skipped"}
	case gpu.InUse(found) != "":
		return Finding{Warning, fmt.Sprintf("%s has %d GPUs; %s", where, len(found), gpu.InUse(found))}
	}
	return Finding{OK, fmt.Sprintf("%s has %d GPUs", where, len(found))}
}
