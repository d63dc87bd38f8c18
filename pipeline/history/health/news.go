package health

import (
	"maps"
	"slices"

	"nightwheel/pipeline/record/inventory"
)

// News is a night, for one who has heard of those before it.
type News struct {
	// Night has the commits since the one that was last heard of.
	Night
	// WasRed is set if that one was red.
	WasRed  bool
	Release bool
}

// Event is failed, still-failing, recovered or passed.
func (n News) Event() string {
	switch {
	case n.Red() && n.WasRed:
		return "still-failing"
	case n.Red():
		return "failed"
	case n.WasRed:
		return "recovered"
	}
	return "passed"
}

// Owes is whether the newest night is red, or a listener still thinks so. A night that is skipped would not end that.
func (ns Nights) Owes() bool {
	return len(ns) > 0 && (ns[0].Red() || slices.ContainsFunc(slices.Collect(maps.Values(ns[0].Heard)), func(s inventory.State) bool { return s.Red }))
}

// CommitBefore is that of the newest night which is no try of this one, or "".
func (ns Nights) CommitBefore(night Night) string {
	if i := slices.IndexFunc(ns, func(n Night) bool { return n.ID != night.ID && n.Date <= night.Date }); i >= 0 {
		return ns[i].Commit
	}
	return ""
}
