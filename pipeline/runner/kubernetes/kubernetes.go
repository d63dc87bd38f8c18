// Package kubernetes runs each job as a Kubernetes Job, with a pod for each rank.
// The supervisor talks through the API server, so nothing else has to reach the nodes.
package kubernetes

import (
	"context"
	"embed"
	"fmt"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/words"
)

//go:embed pod.sh
var scripts embed.FS

var podScript = container.Embedded(scripts, "pod.sh")

type cluster struct {
	*runner.Shared
	Cluster
	platform config.Platform
	connect  func() (*api, error)
	// arch is the processor of the job at hand.
	arch string
}

func (c cluster) Start(ctx context.Context, j plan.Job, image runner.Image) (_ *runner.Lease, err error) {
	c.arch = image.Arch
	a, err := c.connect()
	if err != nil {
		return nil, err
	}
	if err := c.fits(ctx, a, j); err != nil {
		return nil, err
	}
	image.Image = image.Then(image.With(container.Change{Scripts: []container.Script{podScript}}), podScript.Text)
	address, err := c.Push(ctx, *c.platform.Registry, image)
	if err != nil {
		return nil, err
	}
	g, pods, err := c.gather(ctx, a, j, address)
	if err != nil {
		return nil, err
	}
	var undo runner.CleanUp
	defer undo.IfFailed(&err)
	undo.Add(func() { g.remove(ctx) })

	lease := &runner.Lease{GPU: words.When(j.GPUs > 0, j.GPU), Release: func() error {
		defer undo.Run() //nolint:errcheck // it gives none
		return g.settle(ctx, runner.WindDown(j))
	}}
	lease.LeaveOut = func(rank int, _ string) { c.FaultyNodes.Add(j.ID.Platform, pods[rank].Spec.NodeName) }
	for _, p := range pods {
		stream, err := a.exec(ctx, p.Metadata.Name, p.rank().Name, podScript.Args(images.Supervisor().Args...))
		if err != nil {
			return nil, fmt.Errorf("start the supervisor in pod %s on %s: %w", p.Metadata.Name, p.Spec.NodeName, err)
		}
		undo.Add(func() { _ = stream.Close() })
		lease.Containers = append(lease.Containers, job.Container{
			Host: p.Spec.NodeName, Stream: stream, HostNetwork: p.Spec.HostNetwork,
			Allotted: j.GPUs, Ulimits: c.platform.Ulimits,
		})
	}
	return lease, nil
}
