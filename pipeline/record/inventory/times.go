package inventory

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Times has the seconds that a suite's commands or tests took.
// Each goes by a hash of its name, as a site's records are public.
type Times map[string]float64

// others is the key of the mean time of those that are not named.
const others = ""

// key is the same as in images/scripts/nightwheel_shards.py.
func key(name string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name))) }

// Add counts time towards a name.
func (t Times) Add(name string, seconds float64) { t[key(name)] += seconds }

// Of is the time to expect. It is never 0, so that quick ones are spread too.
func (t Times) Of(name string) float64 { return max(cmp.Or(t[key(name)], t[others]), 0.001) }

// Slowest names only so many, which bounds a record however many tests there are.
func (t Times) Slowest(most int) Times {
	keys := slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(t[b], t[a]), strings.Compare(a, b))
	})
	keys = slices.DeleteFunc(keys, func(k string) bool { return k == others })
	if len(keys) == 0 {
		return nil
	}
	rounded := func(seconds float64) float64 { return math.Ceil(seconds*1000) / 1000 }
	kept, rest, sum := Times{}, keys, 0.0
	if len(keys) > most {
		keys, rest = keys[:most], keys[most:]
	}
	for _, k := range keys {
		kept[k] = rounded(t[k])
	}
	for _, k := range rest {
		sum += t[k]
	}
	kept[others] = cmp.Or(t[others], rounded(sum/float64(len(rest))))
	return kept
}

// Times joins those of all shards of a job, from the last night that has any.
func (ls Lanes) Times(lane, job string) Times {
	const most = 1000
	for _, night := range ls {
		all := Times{}
		for _, name := range slices.Sorted(maps.Keys(night.Steps)) {
			if night.Name == lane && strings.HasPrefix(name, job+"@") {
				maps.Copy(all, night.Steps[name].Times)
			}
		}
		if len(all) > 0 {
			return all.Slowest(most)
		}
	}
	return nil
}

// Duration is how long a job last took to pass: in that lane, or else in any.
func (ls Lanes) Duration(lane, job string) time.Duration {
	var own, other float64
	for _, night := range ls {
		if seconds := night.Steps[job].Seconds; night.Name == lane {
			own = cmp.Or(own, seconds)
		} else {
			other = cmp.Or(other, seconds)
		}
	}
	return time.Duration(cmp.Or(own, other) * float64(time.Second))
}
