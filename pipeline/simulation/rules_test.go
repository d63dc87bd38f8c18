package simulation

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/plan/version"
)

// rules are checked after each call. They know the model, the call's record and what users get, and no more.
var rules = []struct {
	name  string
	check func(*call) error
}{
	{"a failure stands", aFailureStands},
	{"nothing is owed", nothingIsOwed},
	{"a date deletes nothing", aDateDeletesNothing},
	{"yanked stays yanked", yankedStaysYanked},
	{"latest only moves on", latestOnlyMovesOn},
	{"a branch is a guest", aBranchIsAGuest},
	{"a version has one commit", aVersionHasOneCommit},
	{"reports are true", reportsAreTrue},
	{"sound work is promoted", soundWorkIsPromoted},
}

// A failure stands until that same test passes on those bytes, or on later code. A rerun has all the inputs of its
// own night. Of two attempts, neither is dropped.
func aFailureStands(c *call) error {
	for _, p := range c.inSight() {
		for _, f := range slices.AppendSeq(slices.Clip(p.now.listed), maps.Values(p.now.latest)) {
			if !c.proven[f] {
				return fmt.Errorf("%s offers %s, which has not passed", p.name, f)
			}
		}
	}
	for _, earlier := range c.knows {
		for lane, now := range c.previous {
			if then, known := earlier.previous[lane]; known && now != then {
				return fmt.Errorf("the list of lane %s was given the commit %.3q, and now %.3q", lane, then, now)
			}
		}
	}
	return nil
}

// A night is skipped only if nothing is owed to any target or hook of this call. "Promoted" is said only of what
// users get.
func nothingIsOwed(c *call) error {
	r := c.record()
	if c.killed() {
		return nil
	}
	for _, p := range c.places() {
		for _, lane := range c.lanes {
			has := c.gives(p, func(f *file) bool { return f.repeats(c.night, lane) })
			if r.Unchanged != "" && c.mayPromote(p) && !has {
				return fmt.Errorf("the night is skipped, and %s lacks its lane %s", p.name, lane)
			}
		}
	}
	if r.Unchanged != "" && c.publish && len(c.config.Hooks) > 0 && !c.hookSaw[c.commit] {
		return errors.New("the night is skipped, and the hook has not heard of it")
	}
	for _, t := range r.Publishes {
		if t.Promoted && !c.getsTonight(c.place(t.Target)) {
			return fmt.Errorf("users do not get what %s is said to have promoted", t.Target)
		}
	}
	if r.Promoted && !slices.ContainsFunc(c.inSight(), c.getsTonight) {
		return errors.New("users do not get what is said to be promoted")
	}
	return nil
}

func (c *call) getsTonight(p *place) bool {
	return c.gives(p, func(f *file) bool { return f.version == c.version && f.commit == c.commit })
}

// A caller's date deletes nothing that today's date would keep. A call that writes refuses a date more than a day
// ahead.
func aDateDeletesNothing(c *call) error {
	ahead := c.date > day(1) && (c.publish || c.site == c.own)
	if c.reach("date refused", ahead); ahead && c.refusal == nil {
		return errors.New("the date was not refused")
	}
	for _, p := range c.places() {
		for _, f := range p.before.listed {
			if !p.holds(f) && (f.isRelease() || f.date >= day(-keepDays)) {
				return fmt.Errorf("%s has lost %s", p.name, f)
			}
		}
		for date := range p.before.nights {
			if !p.now.nights[date] && date >= day(-365) {
				return fmt.Errorf("%s has lost the night of %s", p.name, date)
			}
		}
	}
	return nil
}

// What is yanked stays yanked, in any spelling of its version, and so does the same code with the same packages.
// A yank always works, and has a build to go back to.
func yankedStaysYanked(c *call) error {
	if c.yank != nil && c.calm() && c.refusal != nil {
		return fmt.Errorf("the yank failed: %w", c.refusal)
	}
	for _, p := range c.places() {
		for _, y := range c.yanks {
			release := y.files[0].isRelease()
			covered := func(f *file) bool { return f.isRelease() == release && y.covers(f.night, f.lane) }
			inLatest := slices.ContainsFunc(slices.Collect(maps.Values(p.now.latest)), covered)
			if slices.Contains(y.done, p) && (inLatest || p.now.offers(covered)) {
				return fmt.Errorf("%s offers the yanked %s, or a repeat of it", p.name, y.version)
			}
			// An index cannot take a file back, and knows of a yank only from a site that the call can read.
			readable := func(site *place) bool { return c.mayPromote(site) && !c.lost(site.name) }
			uploaded := func(f *file) bool { return covered(f) && !slices.Contains(p.before.listed, f) }
			if p.isIndex() && slices.ContainsFunc(y.done, readable) && p.now.offers(uploaded) {
				return fmt.Errorf("the index got the yanked %s, or a repeat of it", y.version)
			}
		}
		for lane, f := range p.fallback {
			if f != nil && !c.yanked(f.night, lane) && p.now.latest[lane] == nil {
				return fmt.Errorf("latest/ on %s has not gone back to %s", p.name, f)
			}
		}
	}
	return nil
}

// What was promoted leaves latest/ only for something newer that passed, or by a yank.
func latestOnlyMovesOn(c *call) error {
	for _, p := range c.places() {
		for lane, old := range p.before.latest {
			now := p.now.latest[lane]
			if !c.yanked(old.night, lane) && (now == nil || !p.earned[now] || now.compare(old.night) < 0) {
				return fmt.Errorf("latest/ on %s went from %s to %v", p.name, old, now)
			}
		}
	}
	return nil
}

// A branch is a guest on every site, and cannot fail main's night.
func aBranchIsAGuest(c *call) error {
	for _, p := range c.places() {
		for _, f := range p.now.listed {
			if !p.earned[f] {
				return fmt.Errorf("%s offers %s, which only a guest has built", p.name, f)
			}
		}
		if slices.ContainsFunc(p.reports, func(r report) bool { return !r.mayPromote(p) }) {
			return fmt.Errorf("%s has a guest among its nights", p.name)
		}
	}
	if !c.isRelease() && c.earned(base) && (c.calm() || c.down == "mirror") && !c.green() {
		return errors.New("all has passed, and the night is red")
	}
	return c.pipFailure
}

// One version has the files of one commit, on every target. A release that is published nowhere is an error.
func aVersionHasOneCommit(c *call) error {
	for _, p := range c.places() {
		first := map[string]*file{}
		for _, f := range slices.Concat(p.before.listed, p.now.listed) {
			if other := first[p.spelling(f.version)]; other != nil && other.commit != f.commit {
				return fmt.Errorf("%s has had both %s and %s", p.name, other, f)
			}
			first[p.spelling(f.version)] = f
		}
	}
	if c.ends && c.isRelease() && c.green() && !slices.ContainsFunc(c.places(), c.getsTonight) && len(c.targets) > 0 {
		return errors.New("the release is green, and published nowhere")
	}
	return nil
}

// spelling is a version as the place has it. An index takes no local part.
func (p *place) spelling(v string) string {
	if p.isIndex() {
		return version.Public(v)
	}
	return v
}

// Reports tell the present truth.
func reportsAreTrue(c *call) error {
	r := c.record()
	if c.ends && c.green() && r.Unchanged == "" && !c.earned(base) {
		return errors.New("the night is green, and has not passed")
	}
	if moved := strings.Join(r.Moved, "\n"); strings.Contains(moved, "is new") && strings.Contains(moved, "is gone") {
		return fmt.Errorf("a package is both new and gone: %q", r.Moved)
	}
	for _, p := range c.places() {
		if recorded := len(p.reports) > 0 && p.reports[len(p.reports)-1].call == c; recorded && c.calm() {
			if err := errors.Join(c.checkBadge(p), c.checkMessages(p)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkBadge lets the tries of one date and commit come in any order, unless the call's is a new night.
func (c *call) checkBadge(p *place) error {
	red := bytes.Contains(p.content["nightly/health/kern/badge.svg"], []byte("failed"))
	newest := slices.MaxFunc(p.reports, func(a, b report) int { return a.compare(b.night) })
	for _, r := range p.reports {
		mayBeLast := r.call == c || len(c.knows) > 0 || newest.compare(c.night) > 0
		if r.compare(newest.night) == 0 && mayBeLast && r.red == red {
			return nil
		}
	}
	return fmt.Errorf("the badge on %s is not that of the newest night", p.name)
}

// checkMessages holds the webhook's against the nights that the call could read on a site.
func (c *call) checkMessages(p *place) error {
	later := func(r report) bool { return r.branch == c.branch && r.compare(c.night) > 0 }
	for _, news := range c.messages {
		switch last := c.chat[c.branch]; {
		case slices.ContainsFunc(p.reports, later):
			return fmt.Errorf("the webhook hears %q of a night that is not the newest", news.Event())
		case news.Red() == c.green():
			return fmt.Errorf("the webhook hears %q of a night that has %s", news.Event(), c.record().Status)
		case last.kept && last.Red() != news.WasRed && p != c.own:
			return fmt.Errorf("the webhook hears %q after %q", news.Event(), last.Event())
		}
	}
	return nil
}

// Sound code passes, whatever came before, and reaches every place that takes it unless it is yanked or its version
// is taken.
func soundWorkIsPromoted(c *call) error {
	moved := func(f *file) bool { return f.tag == c.tag && f.commit != c.commit && c.proven[f] }
	if c.isRelease() && slices.ContainsFunc(slices.Collect(maps.Values(c.files)), moved) {
		c.reach("tag moved", c.ends)
		return nil
	}
	nowhere := c.isRelease() && !c.publishes() && c.own == nil
	if c.yank != nil || c.date > day(1) || nowhere || c.record().Unchanged != "" {
		return nil
	}
	for _, lane := range c.lanes {
		sound := !c.commit.breaks(base) && !c.commit.breaks(lane)
		if sound && c.smooth && (c.ends || c.refusal != nil) && !c.earned(lane) {
			return fmt.Errorf("nothing is wrong with lane %s, and it has not passed", lane)
		}
		for _, p := range c.places() {
			taken := slices.ContainsFunc(p.before.listed, func(f *file) bool {
				return p.spelling(f.version) == p.spelling(c.version) && !f.repeats(c.night, f.lane)
			})
			due := c.earned(lane) && c.mayPromote(p) && c.reaches(p) && (p != c.own || !c.publishes())
			has := c.gives(p, func(f *file) bool { return f.version == c.version && f.lane == lane })
			if c.reach("version taken", due && taken); due && !has && !taken && !c.yanked(c.night, lane) {
				return fmt.Errorf("lane %s has passed, and %s lacks it", lane, p.name)
			}
		}
	}
	return nil
}

// reaches reports whether nothing is down that a promotion at the place needs. The mirror is optional.
func (c *call) reaches(p *place) bool {
	return c.calm() || c.down == "chat" || c.down == "mirror" && p.name != "mirror"
}
