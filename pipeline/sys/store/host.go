package store

import (
	"context"
	"sync"
)

// Host is where a store lies. It may be called at once; its updates take turns.
type Host interface {
	// Check proves that the credentials can write, and changes nothing that stays.
	Check(ctx context.Context) error
	// View lets read look at the store as it is now.
	View(ctx context.Context, read func(Store) error) error
	// Update lets change write to the store. It may call change more than once,
	// and the last call is the one that counts.
	Update(ctx context.Context, message string, change func(Store) error) error
}

// Direct returns the host of a store whose writes take effect as they are made, such as a folder.
func Direct(store Store) Host { return &direct{store: store} }

type direct struct {
	store Store
	// turn is for speed alone: writers that overlap have to read every page.
	turn sync.Mutex
}

func (*direct) Check(context.Context) error { return nil }

func (d *direct) View(_ context.Context, read func(Store) error) error { return read(d.store) }

func (d *direct) Update(_ context.Context, _ string, change func(Store) error) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	return change(d.store)
}
