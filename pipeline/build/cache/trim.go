package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/docker/go-units"
)

const (
	day = 24 * 60 * 60
	// keptFor is how long a pack outlasts its last use, for a change that is reverted and a build that is tried again.
	keptFor = 7 * day
)

// demand is what all lanes' uses say of one pack, whether or not it is still there.
type demand struct {
	size, last int64
	// current is set if some lane's last complete build has read it, and needed if that lane is in the config.
	current, needed bool
	// outdated is set if a lane has dropped it tonight. Those that have yet to build will probably do so too.
	outdated bool
}

// rank is higher for a pack that is kept longer when room is short.
func (d demand) rank() int {
	switch {
	case !d.needed:
		return 0
	case d.outdated:
		return 1
	}
	return neededTonight
}

const neededTonight = 2

func (t *transfer) demands(all map[item]uses, held map[item][]File) map[string]demand {
	demands := map[string]demand{}
	for from, lane := range all {
		for id, u := range lane {
			d, last := demands[id], cmp.Or(u.Last, from.time)
			if u.Dropped {
				last -= day // the night before has used it
			}
			d.size, d.last, d.current = u.Size, max(d.last, last), d.current || u.Last == 0
			d.needed = d.needed || u.Last == 0 && slices.Contains(t.Lanes, from.lane())
			d.outdated = d.outdated || u.Dropped && u.Last > t.Now.Unix()-day/2
			demands[id] = d
		}
	}
	// This counts a build that was cut short too, since the next try needs its packs.
	for pack := range held {
		demands[pack.id()] = demand{size: pack.size, last: t.Now.Unix(), needed: true}
	}
	return demands
}

// trim removes what has expired, and then what exceeds the bound. held are the packs that this build has read.
func (t *transfer) trim(ctx context.Context, held map[item][]File) error {
	all, err := t.itemsThat(ctx, anyItem)
	if err != nil {
		return err
	}
	only := func(fit func(item) bool) []item {
		return slices.DeleteFunc(slices.Clone(all), func(i item) bool { return !fit(i) })
	}
	read, packs, old := t.readUses(ctx, only(item.isUses)), only(item.isPack), only(item.isFormer)
	size, demands := sizeOf(all)-sizeOf(old), t.demands(read, held)
	if len(held) > 0 {
		t.night = max(t.night, size-sizeOf(packs)+sizeOfNight(demands))
	}

	lastUse := func(pack item) int64 { return max(pack.time, demands[pack.id()].last) }
	slices.SortStableFunc(packs, func(a, b item) int {
		rankA, rankB := demands[a.id()].rank(), demands[b.id()].rank()
		if rankA == neededTonight && rankB == neededTonight {
			// The oldest stay, or the lanes of a night that is too large would drive out each other's.
			return newestFirst(a, b)
		}
		return cmp.Or(rankA-rankB, cmp.Compare(lastUse(a), lastUse(b)))
	})
	left := map[string]bool{}
	for _, pack := range packs {
		// Another runner may have replaced its uses since the listing, and its packs would then look unused.
		expired := !t.usesLost && !demands[pack.id()].current && lastUse(pack) < t.Now.Unix()-keptFor
		if expired || size > t.MaxSize {
			old, size = append(old, pack), size-pack.size
		} else {
			left[pack.id()] = true
		}
	}
	for from, lane := range read {
		namesAPack := slices.ContainsFunc(slices.Collect(maps.Keys(lane)), func(id string) bool { return left[id] })
		if !namesAPack && !slices.Contains(t.Lanes, from.lane()) {
			old = append(old, from)
		}
	}
	return t.remove(ctx, old...)
}

func sizeOfNight(demands map[string]demand) (size int64) {
	for _, d := range demands {
		if d.rank() == neededTonight {
			size += d.size
		}
	}
	return size
}

// CheckSize says what bound would do, if the builds so far have shown that this one cannot hold a night.
func (r *Remote) CheckSize() error {
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.night <= r.MaxSize {
		return nil
	}
	// A round size leaves room to grow, and is the same for all lanes, so the summary shows it once.
	enough := uint64(1) << bits.Len64(uint64(r.night+r.night/4))
	return fmt.Errorf("the remote cache cannot hold one night in %s, so some of it is built again each time: "+
		"set cache.max-size = %q", units.BytesSize(float64(r.MaxSize)), units.BytesSize(float64(enough)))
}
