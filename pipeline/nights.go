package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/target"
)

// book is a site, as far as it remembers nights.
type book struct {
	target.Keeper
	name string
	// writes is set if this run is one of its nights, and needed if the run fails without it.
	writes, needed bool
	// fault is why the call cannot open it.
	fault error
}

// books gives the run's own site, and each target with a health page. Releases are in none.
func (p Pipeline) books(open []openTarget) (books []book) {
	if p.Plan.Facts.IsRelease() {
		return nil
	}
	books = []book{{Keeper: p.Site, name: "the run's site", writes: p.Plan.MayPromote(), needed: p.Plan.MayPromote()}}
	for _, planned := range p.Plan.Targets {
		if keys, isSite := planned.Keys.(interface{ KeepsNights() bool }); !isSite || !keys.KeepsNights() {
			continue
		}
		t, err := p.reopen(planned, open)
		b := book{name: planned.Name, writes: planned.Promotes, needed: planned.Promotes && planned.Required, fault: cmp.Or(p.Plan.Opens(planned), err)}
		if slices.ContainsFunc(open, func(t openTarget) bool { return t.planned.Name == b.name && t.checked.Status != record.Passed }) {
			b.fault = errors.New("it has failed its check")
		}
		b.Keeper, _ = t.(target.Keeper)
		books = append(books, b)
	}
	return books
}

// nightsIn goes on without a book that cannot be read. The error is that of those which are needed.
func nightsIn(ctx context.Context, books []book, count int) (nights health.Nights, warnings []string, err error) {
	for _, b := range books {
		var own health.Nights
		if b.fault == nil {
			own, b.fault = b.Nights(ctx, count)
		}
		if nights = health.Merge(nights, own); b.fault == nil {
			continue
		}
		unread := fmt.Errorf("the earlier nights on %s cannot be read: %w", b.name, b.fault)
		if warnings = append(warnings, unread.Error()); b.needed {
			err = errors.Join(err, unread)
		}
	}
	return nights, warnings, err
}

// History gives the last nights that the sites remember. One site is enough, as each has them all.
func (p Pipeline) History(ctx context.Context, count int) (health.Nights, error) {
	if count < 1 {
		return nil, errors.New("--nights must be at least 1")
	}
	nights, unread, _ := nightsIn(ctx, p.books(nil), count)
	if len(nights) == 0 {
		return nil, errors.New(cmp.Or(strings.Join(unread, "\n"),
			"no night is recorded: publish one to a git, s3 or github target that has the health page, or give your folder with --site"))
	}
	return nights[:min(len(nights), count)], nil
}

// chronicle tells the listeners how a full run ended, and adds it to the books. That is done for a night that built nothing too.
func (p Pipeline) chronicle(ctx context.Context, all results) results {
	books := slices.DeleteFunc(p.books(all.opened), func(b book) bool { return !b.writes || b.fault != nil })
	earlier, unread, _ := nightsIn(ctx, books, health.Shown)
	run := p.report(all).Record
	run.Redact(p.Steps.Redactor)
	night := health.Of(&run, p.Plan.Options.CI.Link(), time.Now())

	// The books have the night as the listeners were to hear it, so one that is down does not change its state.
	r := p.tellAll(ctx, night, p.lastHeard(earlier, all))
	night = p.withCommits(ctx, night, earlier.CommitBefore(night))
	night.Heard, r.warnings = r.heard, unread
	for _, b := range books {
		outcome := p.Steps.do(ctx, "promote", "record the night on "+b.name, func(ctx context.Context) error { return b.AddNight(ctx, night) })
		if outcome.Status != record.Passed {
			r.warnings = append(r.warnings, fmt.Sprintf("the health page on %s lacks this night: %s", b.name, outcome.Reason))
		}
	}
	return r
}

func (p Pipeline) withCommits(ctx context.Context, night health.Night, since string) health.Night {
	commits, _ := p.Source.Since(ctx, since)
	return night.With(each(commits, p.Steps.Redactor.String))
}
