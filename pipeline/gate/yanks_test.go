package gate_test

import (
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
)

func TestTheCommitAndPackagesOfAYankedNightArePromotedNowhere(t *testing.T) {
	night := func(commit, numpy string) gate.Evidence {
		call := plantest.Nightly(targets)
		call.Facts.Commit = commit
		e := allPassed(call.Plan(t))
		for i := range e.Installs {
			e.Installs[i].Environments = []inventory.Environment{{Name: "install", Packages: map[string]string{"numpy": numpy}}}
		}
		return e
	}
	bad, yank := night("aaaaaaa", "2"), site.Yank{Project: "kern", Version: "1.2.dev1", Reason: "hangs"}
	for _, lane := range (&record.Run{Builds: bad.Builds, Installs: bad.Installs}).Inventory() {
		yank.Fingerprints = append(yank.Fingerprints, site.Fingerprint(site.Build{Commit: "aaaaaaa"}, lane))
	}
	decide := func(e gate.Evidence) gate.Verdict {
		e.Targets["mirror"] = gate.Target{Yanks: []site.Yank{yank}}
		return gate.Decide(e).Targets["pages"]
	}
	again := decide(bad)
	expect.Same(t, []any{again.Promote, len(again.Reasons), len(again.Yanks)}, []any{false, 1, 1})
	expect.Contains(t, again.Reasons[0], "1.2.dev1 as yanked (hangs)", "a new commit or other packages lift")
	expect.Equal(t, "a new commit", decide(night("bbbbbbb", "2")).Promote, true)
	expect.Equal(t, "other packages", decide(night("aaaaaaa", "3")).Promote, true)
}
