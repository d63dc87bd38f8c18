package gate

import (
	"slices"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

// Repeated gives the lanes of the promoted night that tonight's would repeat, unless its packages have moved.
// It gives none in any doubt, or if that night is still owed to a target or a hook of this call.
func Repeated(p *plan.Plan, h history.History) (last inventory.Lanes) {
	// A site speaks for itself, since it knows of yanks.
	var witnesses []history.Nights
	var sites []string
	for _, s := range h.Sites {
		if s.Promotes {
			witnesses, sites = append(witnesses, s.Nights), append(sites, "target "+s.Target)
		}
	}
	if len(witnesses) == 0 {
		witnesses = append(witnesses, h.Remembered)
	}
	for _, nights := range witnesses {
		lanes := newestIfRepeated(p, nights)
		if lanes == nil || last != nil && lanes[0].Date != last[0].Date {
			return nil
		}
		last = lanes
	}

	// A night that is skipped would not end a red one, nor tell a listener that it has ended.
	reported := h.Reported()
	toldRed := slices.ContainsFunc(p.Listeners, func(t plan.Target) bool { return h.LastNotice(t.Name).Red })
	if toldRed || len(reported) > 0 && reported[0].Red() {
		return nil
	}
	// A site's records do not show that it went without an optional lane, so the night's own word counts for more.
	served := sites
	if len(reported) > 0 {
		if n := reported[0]; n.Date == last[0].Date && n.Commit == p.Facts.Commit && len(n.Served) > 0 {
			served = n.Served
		}
	}
	for _, t := range slices.Concat(p.Targets, p.Listeners) {
		if t.Promotes && !slices.Contains(served, "target "+t.Name) {
			return nil
		}
	}
	for _, hook := range p.Hooks {
		if !slices.Contains(served, "hook "+hook.Name) {
			return nil
		}
	}
	return last
}

// newestIfRepeated gives each lane's newest night, if all are promotions with tonight's commit, branch and settings.
func newestIfRepeated(p *plan.Plan, nights history.Nights) (last inventory.Lanes) {
	known := nights.Lanes().Before(inventory.Occasion{Branch: p.Facts.Branch, Tier: p.Tier})
	for _, lane := range p.Lanes {
		newest, _ := known.Find(lane.Name)
		same := newest.Commit == p.Facts.Commit && newest.Branch == p.Facts.Branch && newest.Settings == lane.Settings
		if !newest.Promoted || !same {
			return nil
		}
		last = append(last, newest)
	}
	return last
}

// Served names the targets that have all of a run, and the hooks that have passed each time, as a night records them.
func Served(p *plan.Plan, run record.Run) (names []string) {
	for _, t := range run.Publishes {
		listens := slices.ContainsFunc(p.Listeners, func(l plan.Target) bool { return l.Name == t.Target })
		if t.Status == record.Passed && (t.Promoted || listens) && !t.Incomplete {
			names = append(names, "target "+t.Target)
		}
	}
	for _, hook := range p.Hooks {
		if !slices.ContainsFunc(run.Hooks, func(h record.Hook) bool {
			return h.Name == hook.Name && h.Status != record.Passed
		}) {
			names = append(names, "hook "+hook.Name)
		}
	}
	return names
}
