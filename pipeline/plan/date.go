package plan

import (
	"cmp"
	"time"

	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target/site"
)

// LatestDate is the last that a run can have today, anywhere on earth. It is empty if the clock is not known.
func (f Facts) LatestDate() string {
	return words.When(!f.Today.IsZero(), site.LatestDate(f.Today))
}

// IsFuture reports whether a date lies more than a day ahead.
func (f Facts) IsFuture(date string) bool { return date > cmp.Or(f.LatestDate(), date) }

// checkDate refuses a date that would hold latest/, and an index's newest version, against the real nights.
func (p *planner) checkDate() {
	if f := p.Facts; f.IsFuture(f.Date) && (f.Publish || f.HasSite) {
		p.fail("the date %s is more than a day ahead of today, %s, so it would outrank the nights until then: "+
			"mend --date, or the engine's clock", f.Date, f.Today.Format(time.DateOnly))
	}
}
