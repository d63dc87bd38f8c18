// Package cache keeps the lanes' caches in a store that outlives the engine. No error here is a reason to fail a night.
package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"nightwheel/pipeline/sys/store"
)

// patience is how long a store may take to list its items. One that is down costs a night this much, once.
const patience = 20 * time.Second

// Remote is a project's part of a store, for one call.
type Remote struct {
	// Open connects to the store, or says why the call cannot.
	Open    func() (store.Host, error)
	Project string
	// MaxSize is shared equally among this many Lanes.
	MaxSize int64
	Lanes   int
	// Writes is false for a call whose code or packages others should not inherit.
	Writes bool
	Now    time.Time
	// Scratch is a folder for items on their way.
	Scratch string

	once sync.Once
	host store.Host

	mu sync.Mutex
	// items are the newest first, and down is why the store is no longer asked.
	items []item
	down  error
}

// Room is the most that an item of that kind may hold.
func (r *Remote) Room(kind Kind) int64 {
	quarter := r.MaxSize / int64(r.Lanes) / 4
	if kind == Compiler {
		return 3 * quarter
	}
	return quarter
}

// Listing stands for the files in a lane's item. It is empty if there is none.
func (r *Remote) Listing(ctx context.Context, lane string, kind Kind) (string, error) {
	newest, err := r.newest(ctx, lane, kind)
	return newest.listing, err
}

// Read copies a lane's item, if there is one, once all of it is known to be sound.
func (r *Remote) Read(ctx context.Context, lane string, kind Kind, to io.Writer) error {
	want, err := r.newest(ctx, lane, kind)
	if err != nil || want.listing == "" {
		return err
	}
	err = r.host.View(ctx, func(s store.Store) error {
		content, err := s.Open(ctx, want.path())
		if err != nil {
			return err
		}
		defer content.Close()
		return r.spool(io.LimitReader(content, want.size), func(file io.Reader, _ int64, sum string) error {
			if sum != want.sum {
				return errDamaged
			}
			_, err := io.Copy(to, file)
			return err
		})
	})
	if gone := errors.Is(err, fs.ErrNotExist); !gone && !errors.Is(err, errDamaged) {
		return r.giveUpOn(err)
	}
	// With no listing to match, the lane writes its own in that place.
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.items, want); i >= 0 {
		r.items[i].bad = true
	}
	return fmt.Errorf("the cache's %s of lane %s was left out: %w", kind, lane, err)
}

var errDamaged = errors.New("it is damaged")

// Write replaces a lane's item, and then makes room. It reads nothing if the listing is empty, or that of the item there.
func (r *Remote) Write(ctx context.Context, lane string, kind Kind, listing string, from io.Reader) error {
	last, err := r.newest(ctx, lane, kind)
	if err != nil || !r.Writes || listing == "" || listing == last.listing {
		return err
	}
	return r.spool(from, func(file io.Reader, size int64, sum string) error {
		// A runner's clock may be behind another's.
		own := item{folder: r.folder(lane, kind), time: max(r.Now.Unix(), last.time+1), size: size, listing: listing, sum: sum}
		return r.giveUpOn(r.host.Update(ctx, "", func(s store.Store) (err error) {
			if err := s.Put(ctx, own.path(), file, size); err != nil {
				return err
			}
			for _, old := range r.displacedBy(own) {
				err = errors.Join(err, s.Delete(ctx, old.path()))
			}
			return err
		}))
	})
}

// displacedBy takes in a new item, and gives those that it replaces and the oldest for which there is no room.
func (r *Remote) displacedBy(own item) (old []item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept, held := []item{own}, own.size
	for _, other := range r.items {
		switch {
		case other.path() == own.path():
		case other.folder == own.folder || held+other.size > r.MaxSize:
			old = append(old, other)
		default:
			kept, held = append(kept, other), held+other.size
		}
	}
	r.items = kept
	return old
}

func (r *Remote) folder(lane string, kind Kind) string {
	return fmt.Sprintf("%s/%s/%s/%s/", kind.top(), r.Project, lane, kind.folder())
}

func (r *Remote) newest(ctx context.Context, lane string, kind Kind) (none item, _ error) {
	r.once.Do(func() { _ = r.giveUpOn(r.list(ctx)) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.items, func(i item) bool { return i.folder == r.folder(lane, kind) && !i.bad }); i >= 0 && r.down == nil {
		return r.items[i], nil
	}
	return none, r.down
}

func (r *Remote) list(ctx context.Context) (err error) {
	if r.host, err = r.Open(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return r.host.View(ctx, func(s store.Store) error {
		for _, top := range []string{Memory.top(), Compiler.top()} {
			entries, err := s.List(ctx, top+"/"+r.Project+"/")
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("it gave no answer within %s", patience)
			} else if err != nil {
				return err
			}
			for _, entry := range entries {
				if found, ours := parse(entry.Path); ours {
					r.items = append(r.items, found)
				}
			}
		}
		slices.SortFunc(r.items, func(a, b item) int { return cmp.Compare(b.time, a.time) })
		return nil
	})
}

// giveUpOn ends the use of a store at its first failure. All callers then get the same words, which the summary shows once.
func (r *Remote) giveUpOn(err error) error {
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = cmp.Or(r.down, fmt.Errorf("the run went on without the cache: %w", err))
	return r.down
}

// spool lends use all that a reader gives, as a file of known size and hash.
func (r *Remote) spool(from io.Reader, use func(file io.Reader, size int64, sum string) error) error {
	file, err := os.CreateTemp(r.Scratch, "item")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), from)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size), size, fmt.Sprintf("%x", hash.Sum(nil)))
}
