package stall

import (
	"errors"
	"sync"
	"time"
)

// Breaker is a circuit breaker. It keeps retries and queued callers from each waiting out the limit on one remote.
// One stall may be a lost connection, so the remote gets a second chance. After two in a row, it is left
// alone for the length of the limit. The zero value is ready for use.
type Breaker struct {
	mu            sync.Mutex
	last          stall
	lastAt, until time.Time
}

// Note takes the result of a call to the remote.
func (b *Breaker) Note(err error) {
	cause, ok := errors.AsType[stall](err)
	if !ok {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// A stall that follows another is noticed one limit later, and the time that it took to try again.
	// One that is noticed sooner has waited beside it.
	if since := time.Since(b.lastAt); since < cause.limit/2 {
		return
	} else if since < 2*cause.limit {
		b.until = time.Now().Add(cause.limit)
	}
	b.last, b.lastAt = cause, time.Now()
}

// Err returns the last stall while the remote is to be left alone, and else nil.
func (b *Breaker) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.until) {
		return b.last
	}
	return nil
}
