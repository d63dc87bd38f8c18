package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/retry"
)

// gang is a Kubernetes Job with a pod for each rank.
type gang struct {
	api  *api
	name string
	// queued is whether a queue such as Kueue decides when it starts.
	queued bool
	// stop ends the watching and the renewing.
	stop context.CancelFunc

	mu   sync.Mutex
	pods map[string]pod
	// faults are those that still hold, in the order in which they came. Only the
	// first says anything, since the Job ends all other pods when one fails.
	faults []fault
}

// fault is a failure of a pod, the Job, or the watch on them.
type fault struct {
	of  string
	err error
}

// jobState is what the cluster answers of a Job.
type jobState struct {
	Spec   struct{ Suspend bool }
	Status struct{ Conditions []condition }
}

func newName() string { return "nightwheel-" + strings.ToLower(rand.Text()[:10]) }

// submit makes the Job, and keeps it alive until it is removed or this process ends.
func (c cluster) submit(ctx context.Context, a *api, j plan.Job, image string) (*gang, error) {
	g := &gang{api: a, name: newName(), pods: map[string]pod{}}
	template, err := c.podOf(g.name, j, image)
	if err != nil {
		return nil, err
	}
	// A supervisor notices a silent caller first, and stops its commands gently.
	lease := 2 * c.platform.LinkTimeout
	made, taken := time.Now(), jobState{}
	manifest := jobOf(g.name, template, j.Suite.Nodes, lease, c.platform.LinkTimeout)
	if err := a.call(ctx, http.MethodPost, a.jobs()+"?fieldValidation=Strict", manifest, &taken); err != nil {
		return nil, fmt.Errorf("the cluster refuses the job: %w", err)
	}
	g.queued = taken.Spec.Suspend
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	go g.renew(ctx, made, lease)
	go g.watch(ctx)
	return g, nil
}

// renew keeps the Job's deadline a little ahead. So the cluster removes the pods of a caller
// that has died, even those that never got a node.
func (g *gang) renew(ctx context.Context, started time.Time, lease time.Duration) {
	for retry.Sleep(ctx, lease/5) == nil {
		var current jobState
		asked := time.Now()
		try, cancel := context.WithTimeout(ctx, lease/3)
		// One that fails is made up for by the next.
		patch := object{"spec": object{"activeDeadlineSeconds": seconds(time.Since(started) + lease)}}
		err := g.api.call(try, http.MethodPatch, g.api.jobs()+"/"+g.name, patch, &current)
		cancel()
		if current.Spec.Suspend {
			started = asked // the Job's clock starts when its queue lets it go
		}
		if i := slices.IndexFunc(current.Status.Conditions, func(c condition) bool { return c.Type == "Failed" }); i >= 0 {
			g.setFault(g.name, fmt.Errorf("the cluster ended the Job %s: %s", g.name, current.Status.Conditions[i].Message))
		} else if refusedWith(err, http.StatusNotFound) {
			g.setFault(g.name, fmt.Errorf("the Job %s was deleted", g.name))
		}
	}
}

func (g *gang) watch(ctx context.Context) {
	for again := true; again; again = retry.Sleep(ctx, time.Second) == nil {
		err := g.api.watchPods(ctx, jobLabel+"="+g.name, g.note)
		if refusedWith(err, http.StatusUnauthorized) || refusedWith(err, http.StatusForbidden) {
			g.setFault("the watch", err)
		}
	}
}

func (g *gang) note(p pod) {
	g.setFault("the watch", nil)
	g.setFault(p.Metadata.Name, p.fault())
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pods[p.Metadata.Name] = p
}

// setFault keeps the first fault of each. Nil takes it back, as when a node reports again.
func (g *gang) setFault(name string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	same := func(f fault) bool { return f.of == name }
	if err == nil {
		g.faults = slices.DeleteFunc(g.faults, same)
	} else if !slices.ContainsFunc(g.faults, same) {
		g.faults = append(g.faults, fault{name, err})
	}
}

// state gives the pods in the order of their nodes, so those that have none come first.
func (g *gang) state() (_ []pod, cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.faults) > 0 {
		cause = g.faults[0].err
	}
	return slices.SortedFunc(maps.Values(g.pods), func(a, b pod) int {
		return cmp.Or(cmp.Compare(a.Spec.NodeName, b.Spec.NodeName), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	}), cause
}

// settle waits, up to a limit, for the pods to end, since only then does the cluster say why they did.
func (g *gang) settle(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		pods, cause := g.state()
		ended := count(pods, func(p pod) bool { return p.over() || p.nodeLost() })
		if ended == len(pods) || retry.Sleep(ctx, 100*time.Millisecond) != nil {
			return cause
		}
	}
}

// remove deletes the Job and its pods. If that fails, its deadline does it.
func (g *gang) remove(ctx context.Context) {
	g.stop()
	_ = g.api.call(context.WithoutCancel(ctx), http.MethodDelete,
		g.api.jobs()+"/"+g.name+"?propagationPolicy=Background", nil, nil)
}

func count(pods []pod, holds func(pod) bool) (n int) {
	for _, p := range pods {
		if holds(p) {
			n++
		}
	}
	return n
}
