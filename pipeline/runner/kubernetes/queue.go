package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/retry"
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
	// limit is the queue-timeout, and pullTimeout how long a pull may go on failing.
	limit, pullTimeout time.Duration
	deadline           time.Time
	display            io.Writer
	// reason is the last that was shown.
	reason string
}

// gather gives a Job whose pods all run.
func (c cluster) gather(ctx context.Context, a *api, j plan.Job, image string) (g *gang, pods []pod, err error) {
	ctx, done := progress.Start(ctx, c.Redactor,
		"wait for "+words.Count(j.Suite.Nodes, "pod")+" in namespace "+a.namespace)
	defer done(&err)
	display := progress.Output(ctx, c.Redactor)
	defer display.Close()

	q := queue{
		ranks: j.Suite.Nodes, limit: c.QueueTimeout, pullTimeout: c.platform.LinkTimeout,
		deadline: time.Now().Add(c.QueueTimeout), display: display,
	}
	hold := firstHold
	// The queue-timeout bounds the tries.
	err = retry.Do(ctx, math.MaxInt, func(try int) (err error) {
		if try > 1 {
			hold = min(2*hold, longestHold/2)
		}
		g, err = c.submit(ctx, a, j, image)
		if r, ok := errors.AsType[refusal](err); ok && r.passes() && time.Now().Before(q.deadline) {
			q.show(err.Error())
			return retry.After(firstHold, err)
		} else if err != nil {
			return err
		}
		if pods, err = q.await(ctx, g, hold+rand.N(hold)); err != nil {
			g.remove(ctx)
		}
		if !errors.Is(err, errGiveWay) {
			return err
		}
		_, _ = fmt.Fprintf(display, "%v, so the job gives way and asks again\n", err)
		// A pod that could not be placed is tried again only after up to ten seconds.
		return retry.After(min(2*firstHold, time.Until(q.deadline)), err)
	})
	return g, pods, err
}

func (q *queue) await(ctx context.Context, g *gang, hold time.Duration) ([]pod, error) {
	if g.queued {
		hold = queuedHold
	}
	whole, sound, explained := time.Now(), time.Now(), time.Now()
	for retry.Sleep(ctx, 100*time.Millisecond) == nil {
		pods, cause := g.state()
		if cause == nil {
			sound = time.Now()
		}
		if placed := count(pods, pod.placed); placed == 0 || placed == q.ranks {
			whole = time.Now()
		}
		switch {
		case errors.Is(cause, errPull) && time.Since(sound) < q.pullTimeout:
			q.show(cause.Error())
		case cause != nil:
			return nil, cause
		case count(pods, pod.running) == q.ranks:
			return pods, nil
		case time.Now().After(q.deadline):
			why := cmp.Or(q.reason, q.why(ctx, g, pods))
			reason := fmt.Sprintf("still waiting for its pods after the queue-timeout of %s: %s", q.limit, why)
			return nil, job.Halt{Status: record.Timeout, Reason: reason}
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
