package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/progress"
)

// sshHosts runs jobs on a fixed list of hosts, one job on a host at a time.
type sshHosts struct{ *fleet }

func (s sshHosts) Check(ctx context.Context, _ []plan.Job, lanes []Image) []Finding {
	findings := make([][]Finding, len(s.platform.Nodes))
	var group sync.WaitGroup
	for i, node := range s.platform.Nodes {
		group.Go(func() {
			h, err := s.dial(ctx, node.Host, node.Port)
			if err != nil {
				findings[i] = []Finding{{Problem, err.Error()}}
				return
			}
			defer h.Close()
			findings[i] = s.checkHost(ctx, host{Host: h, ifname: node.Ifname}, lanes)
		})
	}
	group.Wait()
	return append(slices.Concat(findings...), s.checkRegistry(ctx)...)
}

func (s sshHosts) Start(ctx context.Context, j plan.Job, image Image) (_ *Lease, err error) {
	var undo cleanUp
	defer undo.ifFailed(&err)

	addresses := make([]string, len(s.platform.Nodes))
	for i, node := range s.platform.Nodes {
		addresses[i] = fmt.Sprint(node.Host, ":", node.Port)
	}
	taken, release := s.pool.Take(addresses, j.Suite.Nodes)
	undo.add(release)

	hosts := make([]host, len(taken))
	for rank, i := range taken {
		node := s.platform.Nodes[i]
		h, err := s.dial(ctx, node.Host, node.Port)
		if err != nil {
			return nil, err
		}
		undo.add(h.Close)
		hosts[rank] = host{Host: h, ifname: node.Ifname}
	}

	// Every run takes its hosts in the same order, so no two wait for each other.
	for _, h := range slices.SortedFunc(slices.Values(hosts), func(a, b host) int { return cmp.Compare(a.Name, b.Name) }) {
		if err := s.hold(ctx, h, j, &undo); err != nil {
			return nil, fmt.Errorf("take %s: %w", h.Name, err)
		}
	}

	lease, err := s.startOn(ctx, hosts, j, image, "nightwheel=ssh", &undo)
	if err != nil {
		return nil, err
	}
	lease.Release = func() error { undo.run(); return nil }
	return lease, nil
}

// hold waits until no other run has the host, and removes what an earlier one left.
func (s sshHosts) hold(ctx context.Context, h host, j plan.Job, undo *cleanUp) (err error) {
	_, done := progress.Start(ctx, s.Redactor, "wait for "+h.Name)
	defer done(&err)
	holder, _, err := h.Hold(images.HostScript("hold.sh", s.platform.Runtime, seconds(s.platform.LinkTimeout), seconds(windDown(j)))...)
	if err == nil {
		undo.add(func() { holder.Finish(2 * windDown(j)) })
	}
	return err
}

func seconds(d time.Duration) string { return strconv.Itoa(int(max(d, time.Second).Seconds())) }
