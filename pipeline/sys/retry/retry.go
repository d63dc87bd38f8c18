// Package retry has the one loop that tries again, and the one pause that a context can end.
package retry

import (
	"context"
	"errors"
	"time"
)

// Do calls try, which gets its number from 1, until it returns anything but the result of After.
// If the tries are spent or ctx ends first, Do returns the error that After was last given.
func Do(ctx context.Context, tries int, try func(n int) error) error {
	return Sleeper(Sleep).Do(ctx, tries, try)
}

// After is what a try returns to ask for another one, after a pause.
func After(pause time.Duration, err error) error { return again{err, pause} }

type again struct {
	error
	pause time.Duration
}

// Sleep pauses, and returns the cause of ctx if that has ended.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Sleeper is Sleep, or its replacement in a test that cannot wait.
type Sleeper func(context.Context, time.Duration) error

// Do is the package's Do, with these pauses.
func (sleep Sleeper) Do(ctx context.Context, tries int, try func(n int) error) error {
	for n := 1; ; n++ {
		err := try(n)
		asked, ok := errors.AsType[again](err)
		if !ok {
			return err
		}
		if n >= tries || sleep(ctx, asked.pause) != nil {
			return asked.error
		}
	}
}
