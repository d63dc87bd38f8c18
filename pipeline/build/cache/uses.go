package cache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// uses are the packs that a lane has read, by their ids.
type uses map[string]use

type use struct {
	Size int64
	// Last is 0 while the lane's last complete build needs the pack, so that a quiet night has nothing to write.
	Last int64 `json:",omitempty"`
	// Dropped is set if the build of that time did without it. Otherwise one has read it that was cut short.
	Dropped bool `json:",omitempty"`
}

// readUses gives those of the items that can be read.
func (t *transfer) readUses(ctx context.Context, items []item) map[item]uses {
	if t.usesRead == nil {
		t.usesRead = map[item]uses{}
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(16)
	for _, i := range slices.DeleteFunc(slices.Clone(items), func(i item) bool { return t.usesRead[i] != nil }) {
		group.Go(func() error {
			return t.get(ctx, i, func(content io.Reader) error {
				var read uses
				if json.NewDecoder(content).Decode(&read) != nil || read == nil {
					return errDamaged
				}
				mu.Lock()
				defer mu.Unlock()
				t.usesRead[i] = read
				return nil
			})
		})
	}
	// Its lane writes a lost one anew, and a store that is down says so at the next step.
	t.usesLost = group.Wait() != nil || t.usesLost
	all := map[item]uses{}
	for _, i := range items {
		if read := t.usesRead[i]; read != nil {
			all[i] = read
		}
	}
	return all
}

func (t *transfer) ownUses(ctx context.Context) uses {
	found, _ := t.itemsIn(ctx, t.folder(t.Lane, t.Kind.uses()))
	if len(found) == 0 {
		return nil
	}
	return t.readUses(ctx, found[:1])[found[0]]
}

// writeUses notes the packs that a build has read. Only a complete one shows that the lane needs no others.
func (t *transfer) writeUses(ctx context.Context, held map[item][]File, complete bool) error {
	now, next := t.Now.Unix(), uses{}
	for id, old := range t.ownUses(ctx) {
		if old.Last == 0 && complete {
			old.Last, old.Dropped = now, true
		}
		if old.Last == 0 || old.Last >= now-keptFor {
			next[id] = old
		}
	}
	for pack := range held {
		if old, known := next[pack.id()]; complete {
			next[pack.id()] = use{Size: pack.size}
		} else if !known || old.Last != 0 {
			next[pack.id()] = use{Size: pack.size, Last: now}
		}
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return t.Write(ctx, t.Lane, t.Kind.uses(), fmt.Sprintf("%.8x", sha256.Sum256(text)), bytes.NewReader(text))
}
