// Package socket runs jobs under the docker or podman of the caller's own box. With --docker, it stands in for the engine's runner.
package socket

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/fleet"
	"nightwheel/pipeline/runner/remote"
)

const name = "this machine"

type box struct {
	*runner.Shared
	platform config.Platform
}

// Open gives the runner of a platform.
func Open(platform config.Platform, shared *runner.Shared) runner.Runner {
	return box{shared, platform}
}

func (b box) Check(ctx context.Context, _ []plan.Job, lanes []runner.Image) []runner.Finding {
	if len(lanes) == 0 {
		return []runner.Finding{runner.OK.Says("%s, by its socket; that is checked once there is an image to look from", name)}
	}
	var undo runner.CleanUp
	defer undo.Run() //nolint:errcheck // it gives none
	f, h, err := b.connect(ctx, lanes[0], &undo)
	if err != nil {
		return []runner.Finding{runner.Problem.Says("%v", err)}
	}
	return f.CheckHost(ctx, h, lanes)
}

func (b box) connect(ctx context.Context, image runner.Image, undo *runner.CleanUp) (f fleet.Fleet, h fleet.Host, err error) {
	dial, stop, err := relay(ctx, image.Image, b.platform.LinkTimeout)
	if err != nil {
		return f, h, err
	}
	undo.Add(stop)
	f = fleet.Fleet{Shared: b.Shared, Platform: b.platform}
	if h.Host, f.Platform.Runtime, err = remote.BySocket(ctx, name, dial); err != nil {
		return f, h, fmt.Errorf("--docker: %w", err)
	}
	h.Allot = func(vendor string) ([]string, error) { return b.Share.Pick(ctx, vendor, h.Exec) }
	if b.platform.Privileged {
		// Such a container has every GPU, under the box's own numbers.
		for _, variable := range b.Share.Variables() {
			f.Platform.RunArgs = append(slices.Clip(f.Platform.RunArgs), "--env="+variable)
		}
	}
	return f, h, nil
}

func (b box) Start(ctx context.Context, j plan.Job, image runner.Image) (_ *runner.Lease, err error) {
	var undo runner.CleanUp
	defer undo.IfFailed(&err)
	f, h, err := b.connect(ctx, image, &undo)
	if err != nil {
		return nil, err
	}
	vendor, err := f.Vendor(ctx, h, j.GPU)
	if err != nil {
		return nil, err
	}

	// Any other job is as private as on the engine, so that lanes still run side by side.
	if vendor != "" || j.Suite.Nodes > 1 {
		f.Platform.Network = cmp.Or(f.Platform.Network, "host")
		if f.Platform.ShmSize == 0 {
			f.Platform.IPC = cmp.Or(f.Platform.IPC, "host")
		}
	}
	label := "nightwheel=socket"
	if vendor != "" || f.Platform.Network == "host" || f.Platform.IPC == "host" {
		_, release := b.Pool.Take([]string{name}, 1)
		undo.Add(release)
		if label, err = f.Hold(ctx, h, j, b.Share.Limits(vendor), &undo); err != nil {
			return nil, err
		}
	}

	lease, err := f.StartOn(ctx, slices.Repeat([]fleet.Host{h}, j.Suite.Nodes), j, image, label, &undo)
	if err != nil {
		return nil, err
	}
	lease.Release = undo.Run
	return lease, nil
}
