// Package ssh runs jobs on a pool of hosts, one job on a host at a time.
package ssh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/fleet"
)

type sshHosts struct {
	fleet.Fleet
	nodes []Node
	// down has the nodes that could not be reached at the last try.
	down *sync.Map
}

func (s sshHosts) dial(ctx context.Context, node Node) (fleet.Host, error) {
	h, err := s.Dial(ctx, node.Host, node.Port)
	if err != nil {
		s.down.Store(node, true)
	} else {
		s.down.Delete(node)
	}
	return fleet.Host{Host: h, Ifname: node.Ifname}, err
}

// up gives the nodes that are not known to be down.
func (s sshHosts) up() []Node {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(node Node) bool {
		_, isDown := s.down.Load(node)
		return isDown
	})
}

func passedOver(node Node, err error) string {
	return fmt.Sprintf("%s is passed over, as enough other hosts remain: %v", node.Host, err)
}

func (s sshHosts) Check(ctx context.Context, jobs []plan.Job, lanes []runner.Image) []runner.Finding {
	findings, unreached := make([][]runner.Finding, len(s.nodes)), make([]error, len(s.nodes))
	var group sync.WaitGroup
	for i, node := range s.nodes {
		group.Go(func() {
			var h fleet.Host
			if h, unreached[i] = s.dial(ctx, node); unreached[i] == nil {
				defer h.Close()
				findings[i] = s.CheckHost(ctx, h, lanes)
			}
		})
	}
	group.Wait()

	left := len(s.up())
	enough := left > 0 && !slices.ContainsFunc(jobs, func(j plan.Job) bool { return j.Decisive() && j.Skip == "" && j.Suite.Nodes > left })
	for i, err := range unreached {
		if err != nil && enough {
			findings[i] = []runner.Finding{runner.Warning.Says("%s", passedOver(s.nodes[i], err))}
		} else if err != nil {
			findings[i] = []runner.Finding{runner.Problem.Says("%v", err)}
		}
	}
	return append(slices.Concat(findings...), s.CheckRegistry(ctx, s.Platform.Registry)...)
}

func (s sshHosts) Start(ctx context.Context, j plan.Job, image runner.Image) (_ *runner.Lease, err error) {
	var undo runner.CleanUp
	defer undo.IfFailed(&err)
	hosts, warnings, err := s.take(ctx, j.Suite.Nodes, &undo)
	if err != nil {
		return nil, err
	}

	var label string
	// Every run takes its hosts in the same order, so no two wait for each other.
	for _, h := range slices.SortedFunc(slices.Values(hosts), func(a, b fleet.Host) int { return cmp.Compare(a.Name, b.Name) }) {
		if label, err = s.Hold(ctx, h, j, false, &undo); err != nil {
			return nil, err
		}
	}

	lease, err := s.StartOn(ctx, hosts, j, image, label, &undo)
	if err != nil {
		return nil, err
	}
	lease.Warnings, lease.Release = warnings, undo.Run
	return lease, nil
}

// take waits for n free hosts that answer.
func (s sshHosts) take(ctx context.Context, n int, undo *runner.CleanUp) (_ []fleet.Host, warnings []string, _ error) {
	candidates := s.up()
	if len(candidates) < n {
		candidates = slices.Clone(s.nodes) // some may have come back
	}
	first := s.Seat * n % len(candidates)
	candidates = slices.Concat(candidates[first:], candidates[:first])
	for {
		var held runner.CleanUp
		hosts, unreached, err := s.reach(ctx, candidates, n, &held)
		if err == nil {
			*undo = append(*undo, held...)
			return hosts, warnings, nil
		}
		_ = held.Run()
		candidates = slices.DeleteFunc(candidates, func(node Node) bool { return node == unreached })
		if len(candidates) < n || ctx.Err() != nil {
			return nil, nil, err
		}
		warnings = append(warnings, passedOver(unreached, err))
	}
}

// reach logs in to the first n of the nodes that become free, or names the one to which it could not.
func (s sshHosts) reach(ctx context.Context, nodes []Node, n int, undo *runner.CleanUp) (hosts []fleet.Host, unreached Node, _ error) {
	addresses := make([]string, len(nodes))
	for i, node := range nodes {
		addresses[i] = node.address()
	}
	taken, release := s.Pool.Take(addresses, n)
	undo.Add(release)
	for _, i := range taken {
		h, err := s.dial(ctx, nodes[i])
		if err != nil {
			return nil, nodes[i], err
		}
		undo.Add(h.Close)
		hosts = append(hosts, h)
	}
	return hosts, Node{}, nil
}
