package history

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// History is all that one call knows of earlier nights. Its zero value knows of none.
type History struct {
	Sites []Source
	// Remembered is what the engine and the remote cache hold. It also has the nights that reached no site.
	Remembered Nights

	plan      *plan.Plan
	tonight   inventory.Occasion
	memoryErr error
}

// OnSites gives the nights of all sites, each once.
func (h History) OnSites() Nights {
	var all []Nights
	for _, s := range h.Sites {
		all = append(all, s.Nights)
	}
	return Merge(all...)
}

// Reported gives the nights of tonight's branch whose result is known.
func (h History) Reported() Nights {
	return Merge(h.OnSites().Reported(), h.ofThisConfig()).OfBranch(h.tonight.Branch)
}

// ofThisConfig leaves out the remembered nights of other lanes, since one engine may run several configs of a project.
func (h History) ofThisConfig() Nights {
	return lists.Filter(h.Remembered, func(n Night) bool {
		hasLane := func(lane config.Lane) bool { return n.Jobs[lane.Name+"/build"] != "" }
		return len(n.Jobs) == 0 || slices.ContainsFunc(h.plan.Config.Lanes, hasLane)
	})
}

// upToTonight keeps a later night from bearing on the rerun of an earlier one.
func (h History) upToTonight(nights Nights) Nights {
	return lists.Filter(nights, func(n Night) bool { return n.Date <= h.tonight.Date })
}

// Lanes gives those that tonight's can be compared with, the newest first.
func (h History) Lanes() inventory.Lanes {
	return h.upToTonight(h.OnSites()).Lanes().Merge(h.upToTonight(h.Remembered).Lanes()).Before(h.tonight)
}

// Baselines gives a lane's: the sites', else those that its wheels have brought, else the engine's. The engine's
// rest on the nights that were published. Only a run that publishes nothing makes do with the others of its branch.
func (h History) Baselines(lane string, brought metric.Baselines) metric.Baselines {
	if onSites, known := h.upToTonight(h.OnSites()).Baselines(lane); known {
		return onSites
	}
	remembered := h.upToTonight(h.Remembered)
	if len(brought) > 0 || len(remembered) == 0 {
		return brought
	}
	baselines, known := lists.Filter(remembered, func(n Night) bool { return n.Published }).Baselines(lane)
	if !known && !h.plan.Publishes() {
		baselines, _ = remembered.OfBranch(h.tonight.Branch).Baselines(lane)
	}
	return baselines
}

// Git answers for the checkout that is built.
type Git interface {
	// Since gives the commits that it has beyond that one, and a link to them.
	Since(ctx context.Context, commit string) (commits []string, link string)
	// Lacks reports whether that commit is known not to be among the checkout's.
	Lacks(ctx context.Context, commit string) bool
}

// Previous gives the commit at which a site last promoted the lane. A list picks its tests by what has changed
// since, so it is the lane's own, and an ancestor of tonight's code: any other could hide a test that still fails.
// Failing that it is what source.follow has found, unless the lane's last night is known not to have been promoted.
func (h History) Previous(ctx context.Context, lane string, git Git) string {
	lanes := h.OnSites().Lanes()
	for {
		last, known := lanes.LastPromoted(lane, h.tonight)
		if !known {
			newest, ran := h.Lanes().Find(lane)
			return words.When(!ran || newest.Promoted, h.plan.Facts.Previous)
		}
		if !git.Lacks(ctx, last.Commit) {
			return last.Commit
		}
		lanes = slices.DeleteFunc(lanes, func(l inventory.Lane) bool { return l.Commit == last.Commit })
	}
}

// LastPromoted gives the lane as a site last promoted it, or else as the engine saw it published.
// One that only passed counts if this checkout knows its commit.
func (h History) LastPromoted(ctx context.Context, lane string, git Git) (inventory.Lane, bool) {
	published := lists.Filter(h.Remembered, func(n Night) bool { return n.Published })
	for _, nights := range []Nights{h.OnSites(), published} {
		if last, known := nights.Lanes().LastPromoted(lane, h.tonight); known {
			return last, true
		}
	}
	last, known := h.Remembered.Lanes().LastPromoted(lane, h.tonight)
	if !known || last.Commit == h.tonight.Commit {
		return last, known
	}
	commits, _ := git.Since(ctx, last.Commit)
	return last, len(commits) > 0
}

// Last gives so many of the nights on the sites' health pages, or says why there are none.
func (h History) Last(count int) (Nights, error) {
	if nights := h.OnSites().Reported(); len(nights) > 0 {
		nights = nights[:min(len(nights), count)]
		for i := range nights {
			nights[i].Lanes = nil
		}
		return nights, nil
	}
	return nil, cmp.Or(h.Err(), errors.New("no night is recorded: publish one to a git, s3 or github target "+
		"that has the health page, or give your folder with --site"))
}
