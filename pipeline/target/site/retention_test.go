package site_test

import (
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

func TestAGuestPrunesOnlyWhatItsBranchNeverPromoted(t *testing.T) {
	s := newSite(t)
	guest := s
	guest.Guest, guest.KeepDays = true, 1
	on := func(s site.Site, branch, date, sha string, v site.Verdict) sitetest.Run {
		r := newRun(t, date, sha, "")
		r.Branch = branch
		expect.NoError(t, r.Publish(t, s, v))
		return r
	}
	promotedOnItsBranch := on(s, "try", "2026-12-01", "aaaaaaa", promote)
	earlier := on(s, "main", "2026-12-02", "bbbbbbb", promote)
	latest := on(s, "main", "2026-12-03", "ccccccc", promote)
	branchless := on(s, "", "2026-12-04", "ddddddd", fail)
	own := on(guest, "try", "2026-12-05", "eeeeeee", site.Verdict{Passed: true})
	inFlight := newRun(t, "2026-12-06", "fffffff", "")
	_, err := s.Stage(t.Context(), inFlight.Build, inFlight.Files, now)
	expect.NoError(t, err)

	on(guest, "", "2026-12-25", "1111111", fail)
	on(guest, "try", "2026-12-25", "2222222", promote)
	wantPresent(t, s, true, promotedOnItsBranch.Path(), earlier.Path(), branchless.Path(), inFlight.Path())
	wantPresent(t, s, false, own.Path())
	wantLinks(t, s, "latest/", latest.Path())
	wantSettled(t, s)
}
