package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/words"
)

// A job that has nodes for only some of its ranks gives them back after a time between these, or two
// such jobs would wait for each other. The time is random, so that they do not give way together.
const firstHold, longestHold = 5 * time.Second, 2 * time.Minute

// queuedHold is for a job that would lose its place in a queue.
const queuedHold = 15 * time.Minute

var errGiveWay = errors.New("only some ranks have a node")

// queue is a job's wait for its pods.
type queue struct {
	ranks int
	// limit is the queue-timeout, and pullPatience how long a pull may go on failing.
	limit, pullPatience time.Duration
	deadline            time.Time
	display             io.Writer
	// reason is the last that was shown.
	reason string
}

// gather gives a Job whose pods all run.
func (c cluster) gather(ctx context.Context, a *api, j plan.Job, image string) (_ *gang, _ []pod, err error) {
	ctx, done := progress.Start(ctx, c.Redactor, "wait for "+words.Count(j.Suite.Nodes, "pod")+" in namespace "+a.namespace)
	defer done(&err)
	display := progress.Output(ctx, c.Redactor)
	defer display.Close()

	q := queue{ranks: j.Suite.Nodes, limit: c.QueueTimeout, pullPatience: c.platform.LinkTimeout, deadline: time.Now().Add(c.QueueTimeout), display: display}
	for hold := firstHold; ; hold = min(2*hold, longestHold/2) {
		g, err := c.submit(ctx, a, j, image)
		if r, ok := errors.AsType[refusal](err); ok && r.passes() && time.Now().Before(q.deadline) && pause(ctx, firstHold) {
			q.show(err.Error())
			continue
		} else if err != nil {
			return nil, nil, err
		}
		pods, err := q.await(ctx, g, hold+rand.N(hold))
		if err == nil {
			return g, pods, nil
		}
		g.remove(ctx)
		if !errors.Is(err, errGiveWay) {
			return nil, nil, err
		}
		_, _ = fmt.Fprintf(display, "%v, so the job gives way and asks again\n", err)
		// A pod that could not be placed is tried again only after up to ten seconds.
		pause(ctx, min(2*firstHold, time.Until(q.deadline)))
	}
}

func (q *queue) await(ctx context.Context, g *gang, hold time.Duration) ([]pod, error) {
	if g.queued {
		hold = queuedHold
	}
	whole, sound, explained := time.Now(), time.Now(), time.Now()
	for pause(ctx, 100*time.Millisecond) {
		pods, cause := g.state()
		if cause == nil {
			sound = time.Now()
		}
		if placed := count(pods, pod.placed); placed == 0 || placed == q.ranks {
			whole = time.Now()
		}
		switch {
		case errors.Is(cause, errPull) && time.Since(sound) < q.pullPatience:
			q.show(cause.Error())
		case cause != nil:
			return nil, cause
		case count(pods, pod.running) == q.ranks:
			return pods, nil
		case time.Now().After(q.deadline):
			return nil, job.Halt{Status: record.Timeout, Reason: fmt.Sprintf("still waiting for its pods after the queue-timeout of %s: %s", q.limit, cmp.Or(q.reason, q.why(ctx, g, pods)))}
		case time.Since(whole) > hold:
			return nil, errGiveWay
		case time.Since(explained) > 3*time.Second:
			q.show(q.why(ctx, g, pods))
			explained = time.Now()
		}
	}
	return nil, context.Cause(ctx)
}

func (q *queue) show(reason string) {
	if reason != q.reason {
		_, _ = fmt.Fprintln(q.display, reason)
	}
	q.reason = reason
}

// why asks for events too: only they tell of a quota that is used up, or of a volume that cannot be mounted.
func (q *queue) why(ctx context.Context, g *gang, pods []pod) string {
	i := slices.IndexFunc(pods, func(p pod) bool { return !p.running() })
	switch {
	case i < 0 || len(pods) < q.ranks:
		return cmp.Or(g.api.lastWarning(ctx, g.name), "the Job "+g.name+" has not made its pods; a queue may be holding it")
	case pods[i].placed():
		return words.Join(": ", pods[i].waitsFor(), g.api.lastWarning(ctx, pods[i].Metadata.Name))
	}
	return pods[i].waitsFor()
}
