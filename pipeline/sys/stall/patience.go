package stall

import (
	"errors"
	"sync"
	"time"
)

// Patience keeps retries, and callers that wait their turn, from each sitting out the limit on one remote.
// One stall may be a lost connection, so the remote gets a second chance. After two in a row, it is left
// alone for the length of the limit. The zero value is ready for use.
type Patience struct {
	mu            sync.Mutex
	last          stall
	lastAt, until time.Time
}

// Note takes the result of a call to the remote.
func (p *Patience) Note(err error) {
	cause, ok := errors.AsType[stall](err)
	if !ok {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A stall that follows another is noticed one limit later, and the time that it took to try again.
	// One that is noticed sooner has waited beside it.
	if since := time.Since(p.lastAt); since < cause.limit/2 {
		return
	} else if since < 2*cause.limit {
		p.until = time.Now().Add(cause.limit)
	}
	p.last, p.lastAt = cause, time.Now()
}

// Spent returns the last stall while the remote is to be left alone, and else nil.
func (p *Patience) Spent() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.until) {
		return p.last
	}
	return nil
}
