// Package fleet starts containers under the runtime of hosts that are reached
// over SSH or by a socket. It is the shared part of the runners that come by such hosts.
package fleet

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/refcount"
	"nightwheel/pipeline/sys/words"
)

//go:embed *.sh
var scripts embed.FS

var (
	factsScript = container.Embedded(scripts, "facts.sh")
	glibcScript = container.Embedded(scripts, "glibc.sh")
)

// shipTime keeps a pull or a load that hangs from holding up a job all night.
const shipTime = 2 * time.Hour

// logins bounds those under way, since sshd drops some from the eleventh on.
var logins = make(chan struct{}, 8)

// Fleet is the hosts of one platform.
type Fleet struct {
	*runner.Shared
	Platform config.Platform

	// label marks the containers as the runner's own.
	label string
	// machines are kept for the run, and shipping has a lock for each host.
	machines *refcount.Map[string, machine]
	shipping *sync.Map
}

// New gives the fleet of a kind of runner.
func New(shared *runner.Shared, platform config.Platform, kind string) Fleet {
	return Fleet{
		Shared: shared, Platform: platform, label: "nightwheel=" + kind,
		machines: &refcount.Map[string, machine]{}, shipping: &sync.Map{},
	}
}

// Host is a connection to a machine.
type Host struct {
	*remote.Host
	Ifname string
	// Allot names the job's GPUs of that kind, where a cluster has chosen them.
	Allot func(vendor string) ([]string, error)
}

// Dial logs in to a host.
func (f Fleet) Dial(ctx context.Context, name string, port int) (*remote.Host, error) {
	key, ok := f.Secrets[f.Platform.SSH.Key]
	if !ok {
		return nil, fmt.Errorf("the secret %s is missing: add with-secret, or test on this machine with --local",
			f.Platform.SSH.Key)
	}
	dialer, err := remote.NewDialer(f.Platform.SSH, key, f.ConfigDir, f.Platform.LinkTimeout)
	if err != nil {
		return nil, err
	}
	logins <- struct{}{}
	defer func() { <-logins }()
	return dialer.Dial(ctx, name, port)
}

// StartOn starts a rank on each of the hosts that a cluster has given the job.
func (f Fleet) StartOn(
	ctx context.Context, hosts []Host, j plan.Job, image runner.Image, undo *runner.CleanUp,
) (*runner.Lease, error) {
	containers := make([]remote.Container, len(hosts))
	var group errgroup.Group
	for i, h := range hosts {
		group.Go(func() error {
			m, err := f.survey(ctx, h)
			if err != nil {
				return err
			}
			c, d, err := f.fit(j, h.Name, m, image)
			if err != nil {
				return err
			} else if _, err := d.Offer(); err != nil {
				return err
			}
			f.runtime().Tidy(ctx, h.Host, f.label)
			shipped, err := f.shipInTurn(ctx, h.Host, image)
			c.Image, c.Env, c.Allotted = shipped.name, shipped.env, d.Allotted(d.GPUs.Names, 0)
			containers[i] = c
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	lease := &runner.Lease{GPU: containers[0].GPU}
	for i, h := range hosts {
		// The cluster ends what is left with the job.
		rank, err := f.startRank(h, containers[i], j, undo, func() {})
		if err != nil {
			return nil, err
		}
		lease.Containers = append(lease.Containers, rank)
	}
	return lease, nil
}

// startRank starts a container with a supervisor. remove is for one that is not seen to end.
func (f Fleet) startRank(
	h Host, c remote.Container, j plan.Job, undo *runner.CleanUp, remove func(),
) (job.Container, error) {
	args, ulimits := f.runtime().Command(c, slices.Concat(c.Confine, images.Supervisor().Args))
	process, err := h.Start(args...)
	if err != nil {
		return job.Container{}, err
	}
	undo.Add(func() {
		if !process.Finish(runner.WindDown(j)) {
			remove()
		}
	})
	onHost := c.HasHostNetwork()
	return job.Container{
		Host: h.Name, Stream: process, Ifname: words.When(onHost, h.Ifname), HostNetwork: onHost,
		Allotted: len(c.Allotted), Ulimits: ulimits,
	}, nil
}

// shippedImage is an image as a host knows it.
type shippedImage struct {
	name string
	env  []string
}

// shipInTurn sends a host one image at a time, so each layer goes once.
func (f Fleet) shipInTurn(ctx context.Context, h *remote.Host, image runner.Image) (shippedImage, error) {
	lock, _ := f.shipping.LoadOrStore(h.Name, &sync.Mutex{})
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	return f.ship(ctx, h, image)
}

// ship gives a host the image, unless it has it.
func (f Fleet) ship(ctx context.Context, h *remote.Host, image runner.Image) (shipped shippedImage, err error) {
	ctx, cancel := context.WithTimeout(ctx, shipTime)
	defer cancel()
	if shipped.name, shipped.env, err = f.runtime().Ship(ctx, h, image); err != nil {
		return shipped, fmt.Errorf("send the image to %s: %w", h.Name, err)
	}
	return shipped, nil
}
