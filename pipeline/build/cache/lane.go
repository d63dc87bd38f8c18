package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Part is what one lane keeps of one kind.
type Part struct {
	Lane string
	Kind Kind
	// Group is the same for lanes that are likely to compile the same objects. They fetch each other's packs.
	Group string
	// Clear removes the packs that would be fetched, in place of fetching them.
	Clear bool
	// Open starts a container, and lends use the volume for as long as it runs.
	Open func(use func(Volume) error) error
}

// tag stands for the group in a pack's label. Two groups with one tag only fetch too much.
func (p Part) tag() string { return fmt.Sprintf("%.2x", sha256.Sum256([]byte(p.Group))) }

// packs is what the lanes of a call know together. They take turns, so that no two move the same file.
type packs struct {
	turn sync.Mutex
	// contents has the files of each pack that is in its volume.
	contents map[item][]File
	// usesRead has the lanes' uses, by the items that they were read from. usesLost is set if a listed one was not.
	usesRead map[item]uses
	usesLost bool
	// building has the tag of each lane that is writing to the compiler's volume.
	building []string
	// listed is when the store was last listed, and newest the time in the name of this call's last pack.
	listed time.Time
	newest int64
	// sent are this call's packs, and night the bytes that all lanes need for one night.
	sent  []item
	night int64
}

// transfer is a Part with its volume at hand.
type transfer struct {
	*Remote
	Part
	volume Volume
	// own counts the bytes of the packs that it has sent.
	own int64
}

// Restore brings the volume the packs that it lacks. It starts no container if the store has none for it.
func (r *Remote) Restore(ctx context.Context, p Part) error {
	t := &transfer{Remote: r, Part: p}
	wanted, err := t.begin(ctx)
	if len(wanted) == 0 {
		return err
	}
	return t.withVolume(func() error { return t.fetch(ctx, wanted) })
}

// Save sends the store the files that it lacks, and keeps it within its bound.
func (r *Remote) Save(ctx context.Context, p Part) error {
	if !r.Writes {
		return nil
	}
	t := &transfer{Remote: r, Part: p}
	if _, err := t.stored(ctx); err != nil {
		return err
	}
	return t.withVolume(func() error { return t.finish(ctx, true) })
}

// Around restores before a build, sends its files while it runs, and saves after it, all with one container.
// The build runs once, whatever fails. It says whether it has read all that the lane needs, as one that passes has.
func (r *Remote) Around(ctx context.Context, p Part, build func() (complete bool)) []error {
	build = sync.OnceValue(build)
	if !r.Writes {
		err := r.Restore(ctx, p)
		build()
		return []error{err}
	}
	t := &transfer{Remote: r, Part: p}
	var fetched error
	wanted, err := t.begin(ctx)
	if err == nil {
		err = t.withVolume(func() error {
			fetched = t.fetch(ctx, wanted)
			defer t.join()()
			stop := t.sendMeanwhile(ctx)
			complete := build()
			if err := stop(); err != nil {
				return err
			}
			return t.finish(ctx, complete)
		})
	}
	build()
	return []error{fetched, err}
}

func (t *transfer) withVolume(do func() error) error {
	return t.Part.Open(func(v Volume) error {
		t.volume = v
		return do()
	})
}

// stored gives the packs that may hold the part's files.
func (t *transfer) stored(ctx context.Context) ([]item, error) { return t.itemsIn(ctx, t.packFolder()) }

func (t *transfer) packFolder() string {
	if t.Kind == Compiler {
		return t.folder("all", t.Kind)
	}
	return t.folder(t.Lane, t.Kind)
}

// refresh learns what other runners have written and removed.
func (t *transfer) refresh(ctx context.Context) ([]item, error) {
	if _, err := t.stored(ctx); err == nil && time.Since(t.listed) > listingLasts {
		t.list(ctx, t.Kind.top())
		t.usesLost = false
	}
	return t.stored(ctx)
}

// begin gives the packs to fetch: those that the lane has used, and those that were made while its group was building.
func (t *transfer) begin(ctx context.Context) ([]item, error) {
	t.turn.Lock()
	defer t.turn.Unlock()
	stored, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	used := t.ownUses(ctx)
	wanted := slices.DeleteFunc(stored, func(pack item) bool {
		_, isUsed := used[pack.id()]
		return !isUsed && !hasTag(pack.label, t.tag())
	})
	if t.Clear {
		return nil, t.remove(ctx, slices.DeleteFunc(wanted, t.hasSent)...)
	}
	return wanted, t.whyDown()
}

// join counts the lane among those that are building, until leave is called.
func (t *transfer) join() (leave func()) {
	t.turn.Lock()
	defer t.turn.Unlock()
	t.building = append(t.building, t.tag())
	return func() {
		t.turn.Lock()
		defer t.turn.Unlock()
		i := slices.Index(t.building, t.tag())
		t.building = slices.Delete(t.building, i, i+1)
	}
}

// sendMeanwhile sends new files until stop is called. A kill loses a twentieth of the time so far, or five minutes.
func (t *transfer) sendMeanwhile(ctx context.Context) (stop func() error) {
	const share, shortest, longest = 20, time.Second, 5 * time.Minute
	began, stopped, ended := time.Now(), make(chan struct{}), make(chan error)
	go func() {
		var err error
		for pause := shortest; err == nil; {
			select {
			case <-stopped:
				ended <- nil
				return
			case <-time.After(pause):
			}
			asked := time.Now()
			var files []File
			files, err = t.volume.Used()
			// To look through a large volume takes the compilers' time.
			pause = min(longest, max(shortest, time.Since(began)/share, time.Since(asked)*share))
			if err == nil {
				t.turn.Lock()
				err = t.sendNew(ctx, files)
				t.turn.Unlock()
			}
		}
		ended <- err
	}()
	return func() error {
		close(stopped)
		return <-ended
	}
}

// finish sends the last files, says which packs the lane uses, and removes those that none does.
func (t *transfer) finish(ctx context.Context, complete bool) error {
	files, err := t.needed()
	if err != nil {
		return err
	}
	t.turn.Lock()
	defer t.turn.Unlock()
	if err := t.readReceipts(ctx); err != nil {
		return err
	}
	if err := t.sendNew(ctx, files); err != nil {
		return err
	}
	if complete && t.own > 0 {
		if err := t.repack(ctx, files); err != nil {
			return err
		}
	}
	held, _, err := t.locate(ctx, files)
	if err != nil {
		return err
	}
	// A build that the engine had in its cache reads nothing.
	if len(held) > 0 {
		if err := t.writeUses(ctx, held, complete); err != nil {
			return err
		}
	}
	return t.trim(ctx, held)
}

func (t *transfer) needed() ([]File, error) {
	if t.Kind == Compiler {
		return t.volume.Used()
	}
	files, err := t.volume.All()
	return newestWheels(files), err
}
