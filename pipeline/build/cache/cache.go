// Package cache keeps a project's caches in a store that outlives the engine. No error here fails a night.
//
// Files travel in packs, which never change. A volume notes which packs it has and what is in them, so it fetches
// only new packs, and sends only files that no pack holds. Each lane says which packs it uses, and the rest expires.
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

const (
	// patience is how long a store may take to list its items. One that is down costs a night this much, once.
	patience = 20 * time.Second
	// listingLasts spares lanes that start or end together a listing each.
	listingLasts = 10 * time.Second
)

// Remote is a project's part of a store, for one call.
type Remote struct {
	// Open connects to the store, or says why the call cannot.
	Open    func() (store.Host, error)
	Project string
	// MaxSize bounds all that the project keeps. Lanes are those of its config, whether or not this call builds them.
	MaxSize int64
	Lanes   []string
	// Writes is false for a call whose code or packages others should not inherit.
	Writes bool
	Now    time.Time
	// Deadline, if it is set, is when compiles must end for their objects to be saved.
	Deadline time.Time
	// Scratch is a folder for items on their way.
	Scratch string

	once sync.Once
	host store.Host

	mu sync.Mutex
	// items are the newest first, and down is why the store is no longer asked.
	items []item
	down  error

	packs
}

// Read copies a small item, if there is one, once all of it is known to be sound.
func (r *Remote) Read(ctx context.Context, name string, kind Kind, to io.Writer) error {
	found, err := r.itemsIn(ctx, r.folder(name, kind))
	if len(found) == 0 {
		return err
	}
	return r.get(ctx, found[0], func(content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	})
}

// Write replaces a small item. The label stands for its content, in hex: nothing is read if it is empty, or is there.
func (r *Remote) Write(ctx context.Context, name string, kind Kind, label string, from io.Reader) error {
	own := item{folder: r.folder(name, kind), time: r.Now.Unix(), label: label}
	old, err := r.itemsIn(ctx, own.folder)
	if err != nil || !r.Writes || label == "" || len(old) > 0 && old[0].label == label {
		return err
	}
	if len(old) > 0 {
		own.time = max(own.time, old[0].time+1) // a runner's clock may be behind another's
	}
	_, err = r.put(ctx, own, func(to io.Writer) error {
		_, err := io.Copy(to, from)
		return err
	})
	if err != nil {
		return err
	}
	return r.remove(ctx, old...)
}

func (r *Remote) folder(lane string, kind Kind) string {
	return fmt.Sprintf("%s/%s/%s/%s/", kind.top(), r.Project, lane, kind)
}

var errDamaged = errors.New("it is damaged")

// get lends use an item that is whole. One that is not is removed, so that its files are sent anew.
func (r *Remote) get(ctx context.Context, want item, use func(io.Reader) error) error {
	download := func(to io.Writer) error {
		err := r.host.View(ctx, func(s store.Store) error {
			content, err := s.Open(ctx, want.path())
			if err != nil {
				return err
			}
			defer content.Close()
			_, err = io.Copy(to, io.LimitReader(content, want.size))
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return r.giveUpOn(err)
	}
	if err := r.whyDown(); err != nil {
		return err
	}
	err := r.spool(download, func(file io.Reader, _ int64, sum string) error {
		if sum != want.sum {
			return errDamaged
		}
		return use(file)
	})
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errDamaged) {
		return err
	}
	return cmp.Or(r.remove(ctx, want), fmt.Errorf("a file in %s of the cache was left out: %w", want.folder, err))
}

// put stores what write gives, and gives the item with its size and sum.
func (r *Remote) put(ctx context.Context, own item, write func(io.Writer) error) (item, error) {
	err := r.spool(write, func(file io.Reader, size int64, sum string) error {
		own.size, own.sum = size, sum
		return r.update(ctx, func(s store.Store) error { return s.Put(ctx, own.path(), file, size) })
	})
	if err == nil {
		r.replace(func(i item) bool { return i == own }, own)
	}
	return own, err
}

// remove only forgets the items if the call may not write.
func (r *Remote) remove(ctx context.Context, old ...item) error {
	r.replace(func(i item) bool { return slices.Contains(old, i) })
	if !r.Writes {
		return nil
	}
	for _, i := range old {
		if err := r.update(ctx, func(s store.Store) error { return s.Delete(ctx, i.path()) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Remote) update(ctx context.Context, change func(store.Store) error) error {
	return r.giveUpOn(r.host.Update(ctx, "", func(s store.Store) error {
		// Updates take turns, so the one before may have just stalled.
		if err := r.whyDown(); err != nil {
			return err
		}
		return r.giveUpOn(change(s))
	}))
}

// replace changes what the store is known to hold.
func (r *Remote) replace(gone func(item) bool, added ...item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(slices.DeleteFunc(r.items, gone), added...)
	slices.SortFunc(r.items, newestFirst)
}

func (r *Remote) itemsIn(ctx context.Context, folder string) ([]item, error) {
	return r.itemsThat(ctx, func(i item) bool { return i.folder == folder })
}

// itemsThat gives the newest first. The first call connects to the store.
func (r *Remote) itemsThat(ctx context.Context, fit func(item) bool) ([]item, error) {
	r.once.Do(func() {
		var err error
		if r.host, err = r.Open(); r.giveUpOn(err) == nil {
			r.list(ctx, Memory.top(), Compiler.top())
		}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down != nil {
		return nil, r.down
	}
	return slices.DeleteFunc(slices.Clone(r.items), func(i item) bool { return !fit(i) }), nil
}

// list learns what lies in those top folders, or gives up on the store.
func (r *Remote) list(ctx context.Context, tops ...string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = r.giveUpOn(r.host.View(ctx, func(s store.Store) error {
		for _, top := range tops {
			entries, err := s.List(ctx, top+"/"+r.Project+"/")
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("it gave no answer within %s", patience)
			} else if err != nil {
				return err
			}
			var all []item
			for _, entry := range entries {
				if found, ours := parse(entry.Path); ours {
					all = append(all, found)
				}
			}
			r.replace(func(i item) bool { return i.kind().top() == top }, all...)
		}
		return nil
	}))
	r.listed = time.Now()
}

// giveUpOn ends the use of a store at its first failure. All callers get the same words, which the summary shows once.
func (r *Remote) giveUpOn(err error) error {
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = cmp.Or(r.down, fmt.Errorf("the run went on without the cache: %w", err))
	return r.down
}

func (r *Remote) whyDown() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.down
}

// spool lends use all that write gives, as a file of known size and hash.
func (r *Remote) spool(write func(io.Writer) error, use func(file io.Reader, size int64, sum string) error) error {
	file, err := os.CreateTemp(r.Scratch, "item")
	if err != nil {
		return r.giveUpOn(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha256.New()
	if err := write(io.MultiWriter(file, hash)); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size), size, fmt.Sprintf("%x", hash.Sum(nil)))
}
