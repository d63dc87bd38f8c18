// Package stall gives up on a remote that has stalled. It limits the time in which nothing moves, so a
// transfer that keeps moving may take as long as it needs.
package stall

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"
)

const limit = time.Minute

type limitKey struct{}

// WithLimit returns a context with another limit, for tests that cannot wait.
func WithLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, limitKey{}, limit)
}

// Limit is how long a remote may be silent.
func Limit(ctx context.Context) time.Duration {
	if other, ok := ctx.Value(limitKey{}).(time.Duration); ok {
		return other
	}
	return limit
}

// A stall is the error of a remote that was silent for too long.
type stall struct {
	remote string
	limit  time.Duration
}

// credentials finds the parts of an address that can hold them: the user, and the query.
var credentials = regexp.MustCompile(`^([^/]*//)?[^/]*@|\?.*`)

func (s stall) Error() string {
	return fmt.Sprintf("%s was silent for %g seconds: "+
		"check that the server is up and that this machine can reach it, then run again",
		credentials.ReplaceAllString(s.remote, "$1"), s.limit.Seconds())
}

// Caused reports whether err comes from a stall.
func Caused(err error) bool { return errors.As(err, new(stall)) }

// Blame returns the stall that err comes from, without the advice that was added for other failures.
// Any other error it returns as it is.
func Blame(err error) error {
	if cause, ok := errors.AsType[stall](err); ok {
		return cause
	}
	return err
}

// A Watch cancels a call to a remote once nothing has moved for the limit.
type Watch struct {
	limit  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

// Start returns the context for a call to the remote at an address, and the call's watch.
// After a stall, the context's cause is the error to report.
func Start(ctx context.Context, remote string) (context.Context, Watch) {
	limit := Limit(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, Watch{limit, time.AfterFunc(limit, func() { cancel(stall{remote, limit}) }), cancel}
}

// Moved starts the limit anew.
func (w Watch) Moved() { w.timer.Reset(w.limit) }

// Stop ends the watch and its context.
func (w Watch) Stop() {
	w.timer.Stop()
	w.cancel(nil)
}
