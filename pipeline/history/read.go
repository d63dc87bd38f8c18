package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// Store is a place that keeps nights: a site, or an engine's memory.
type Store interface {
	// Nights gives at least so many of the last, and all that a baseline needs.
	Nights(ctx context.Context, count int) (Nights, error)
}

// ErrHealth marks an error that has cost only the nights of a site's health page, and so their metrics.
var ErrHealth = errors.New("its health page")

// Source is a site, and what was read of it.
type Source struct {
	// Target is empty for the run's own site.
	Target string
	// Promotes is set if the call would promote there, and Required if the run then fails without it.
	Promotes, Required bool
	Store              Store

	Nights Nights
	Err    error
}

// Read is the one reader of earlier nights. It goes on without a source that fails; see History.Unread.
// A night that is dated after tomorrow is a caller's slip, and does not count.
func Read(ctx context.Context, p *plan.Plan, sites []Source, memory Store, count int) History {
	f := p.Facts
	h := History{Sites: slices.Clone(sites), plan: p}
	h.tonight = inventory.Occasion{Date: f.Date, Commit: f.Commit, Branch: f.Branch, Tier: p.Tier}
	read := func(s Store) (Nights, error) {
		nights, err := s.Nights(ctx, count)
		return lists.Filter(nights, func(n Night) bool { return !f.IsFuture(n.Date) }), err
	}
	var group sync.WaitGroup
	for i, s := range sites {
		if s.Err == nil {
			group.Go(func() { h.Sites[i].Nights, h.Sites[i].Err = read(s.Store) })
		}
	}
	if memory != nil {
		h.Remembered, h.memoryErr = read(memory)
	}
	group.Wait()
	return h
}

// Unread is the one policy for a source that cannot be read. It is an error if the run needs that source, since
// a regression or a loss of tests would pass unseen, and otherwise a warning.
func (h History) Unread() (errs map[string]error, warnings []string) {
	errs = map[string]error{}
	var lacks string
	if h.plan != nil {
		lacks = words.Join(", and ",
			words.When(h.plan.HasLists(), "lists may lack their previous commit"),
			words.When(h.plan.HasMetrics(""), "metrics may lack their baselines"))
	}
	warn := func(err error) { warnings = append(warnings, words.Join(", since ", lacks, err.Error())) }
	for _, s := range h.Sites {
		err := s.unread()
		if err == nil {
			continue
		}
		if s.Promotes && s.Required && (h.plan.GuardsMetrics() || !errors.Is(err, ErrHealth)) {
			errs[s.Target] = err
		} else if s.Promotes || lacks != "" {
			warn(err)
		}
	}
	if h.memoryErr != nil {
		warn(fmt.Errorf("the engine's memory of earlier nights cannot be read: %w", h.memoryErr))
	}
	return errs, warnings
}

// Err joins the errors of all sites, for a function that has found nothing in the others.
func (h History) Err() (err error) {
	for _, s := range h.Sites {
		err = errors.Join(err, s.unread())
	}
	return err
}

func (s Source) unread() error {
	if s.Err == nil {
		return nil
	}
	return fmt.Errorf("the earlier nights on %s cannot be read: %w", cmp.Or(s.Target, "the run's site"), s.Err)
}
