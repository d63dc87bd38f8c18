package history

import (
	"cmp"
	"time"

	"nightwheel/pipeline/sys/lists"
)

// Notice is the last that a listener was told: how the night at that commit ended.
type Notice struct {
	Red    bool      `json:"red,omitempty"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at"`
}

// Notified has each listener's Notice. Nights hand it on, so that a message which was lost is sent on the next.
type Notified map[string]Notice

// News is a night, for a listener that was told of those before it.
type News struct {
	// Night has the commits since the listener's last Notice.
	Night
	// WasRed is set if that was red.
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

// LastNotice gives a listener's, for tonight's branch. The engine counts too, since a site may be what was down.
// A listener that is new takes the last night's commit as known, but not that it was red.
func (h History) LastNotice(listener string) (last Notice) {
	if nights := h.OnSites().Reported().OfBranch(h.tonight.Branch); len(nights) > 0 {
		last.Commit = nights[0].Commit
	}
	for _, n := range h.Reported() {
		if notice := n.Notified[listener]; notice.At.After(last.At) {
			last = notice
		}
	}
	return last
}

// InPlace gives a rerun the place of its first try.
func (h History) InPlace(night Night) Night {
	for _, try := range h.Reported() {
		if try.ID == night.ID {
			night.FirstEnded = cmp.Or(try.FirstEnded, try.Ended)
		}
	}
	return night
}

// Later gives the newest night that was made known, if that comes after this one. This one is then no news.
func (h History) Later(night Night) (Night, bool) {
	told := lists.Filter(h.ofThisConfig(), func(n Night) bool { return len(n.Notified) > 0 })
	public := Merge(h.OnSites().Reported(), told).OfBranch(night.Branch)
	return lists.Find(public, func(n Night) bool { return n.ID != night.ID && compare(n, night) > 0 })
}

// CommitBefore is that of the night before this one on the sites' health pages, or "".
func (h History) CommitBefore(night Night) string {
	isBefore := func(n Night) bool { return n.ID != night.ID && compare(n, night) < 0 }
	before, _ := lists.Find(h.OnSites().Reported(), isBefore)
	return before.Commit
}
