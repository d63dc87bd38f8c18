package history

import (
	"slices"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
)

// Nights are in order, the newest first.
type Nights []Night

// Merge joins those of several sources. Of a night's tries it keeps the last, and the one that was promoted.
func Merge(all ...Nights) (merged Nights) {
	type key struct {
		id       string
		promoted bool
	}
	nights := slices.Concat(all...)
	slices.SortStableFunc(nights, func(a, b Night) int { return compare(b, a) })
	at := map[key]int{}
	for _, n := range nights {
		if i, seen := at[key{n.ID, n.Promoted}]; !seen {
			at[key{n.ID, n.Promoted}] = len(merged)
			merged = append(merged, n)
		} else if first := &merged[i]; first.Status == "" && n.Status != "" {
			n.Lanes = first.Lanes
			*first = n
		} else if first.Lanes == nil {
			first.Lanes = n.Lanes
		}
	}
	return merged
}

// Reported leaves out those that only a site's records tell of, and so have no status.
func (ns Nights) Reported() Nights {
	return lists.Filter(ns, func(n Night) bool { return n.Status != "" })
}

// OfBranch takes a night that was stored without its branch for one of any.
func (ns Nights) OfBranch(branch string) Nights {
	return lists.Filter(ns, func(n Night) bool { return n.Branch == branch || n.Branch == "" && n.CommitTime.IsZero() })
}

// Lanes gives those of all the nights.
func (ns Nights) Lanes() (lanes inventory.Lanes) {
	for _, n := range ns {
		lanes = append(lanes, n.Lanes...)
	}
	return lanes
}

// Retained forgets all but the last month, and enough promotions for a baseline.
func (ns Nights) Retained() (kept Nights) {
	const month = 31
	promotions := map[bool]int{} // those on a target count apart
	for i, n := range ns {
		if n.Promoted {
			promotions[n.Published]++
		}
		if i < month || n.Promoted && promotions[n.Published] <= metric.Enough {
			kept = append(kept, n)
		}
	}
	return kept
}

// Baselines gives a lane's, and whether any promoted night has that lane.
func (ns Nights) Baselines(lane string) (_ metric.Baselines, known bool) {
	var promoted []metric.BySuite
	for _, n := range ns {
		if points, has := n.Metrics[lane]; has && n.Promoted && !slices.Contains(n.Gaps, lane) {
			promoted = append(promoted, points)
		} else if has && n.Promoted {
			promoted = append(promoted, points.Withheld())
		}
	}
	baselines := metric.BaselinesOf(promoted)
	delete(baselines, inventory.Build)
	return baselines, len(promoted) > 0
}
