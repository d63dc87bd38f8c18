package pipeline_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

func afterANight(t *testing.T, config string) *world {
	w := newWorld(t, config)
	w.packages = map[string]string{"numpy": "2.0", "six": "1.17"}
	w.last = inventory.Lanes{{
		Name: "a", Occasion: inventory.Occasion{Date: "2026-12-20", Commit: "good", Promoted: true},
		Environments: []inventory.Environment{{Name: "install", Packages: map[string]string{"numpy": "1.0", "attrs": "25"}}},
	}}
	return w
}

func TestARedNightSaysWhatMovedAndIsRememberedAsRed(t *testing.T) {
	w := afterANight(t, twoLanes).failing(errProject, "test b/local/unit")
	expect.List(t, w.run().Moved, "numpy 1.0 → 2.0 (a)", "six 1.17 is new (a)", "attrs 25 is gone (a)")
	expect.Same(t, len(slices.DeleteFunc(w.called("remember"), func(call string) bool { return !strings.HasSuffix(call, "unpromoted") })), 2)
}

func TestAFailedInstallSkipsOnlyItsLanesSuites(t *testing.T) {
	w := newWorld(t, twoLanes).failing(errProject, "install a")
	expect.Equal(t, "the lane's suite", statusOf(w.run(), "a/local/unit"), record.Skipped)
	expect.List(t, w.called("test"), "test b/local/unit", "test b/local/ring", "test b/local/bench")
}

func TestALockedRunPromotesNothing(t *testing.T) {
	w := newWorld(t, publishing)
	w.Facts.Locked = true
	run := w.run()
	expect.Same(t, []any{run.Status, run.Locked}, []any{record.Passed, true})
	expect.List(t, w.called("promote"))
}

// later is the world of a night after those, which are given newest first.
func later(t *testing.T, config string, nights ...record.Run) *world {
	w := newWorld(t, config)
	w.Facts.Date = fmt.Sprint("2026-12-1", len(nights))
	for _, run := range nights {
		w.last = append(w.last, run.History()...)
	}
	w.ranks = []record.Rank{{Host: "node1", Machine: "Linux 6.8", Driver: "amdgpu 6.8"}}
	return w
}

func TestAFailureIsNewOrFailingSince(t *testing.T) {
	good := later(t, twoLanes).run()
	first := later(t, twoLanes, good).failing(errProject, "test a/local/ring").run()
	expect.Contains(t, summary.Of(&first), "**New.** It last passed on 2026-12-10.", "Nothing changed")
	unbuilt := later(t, twoLanes, first, good).failing(errProject, "build a").run()
	expect.Contains(t, summary.Of(&unbuilt), "**New.** It last passed on 2026-12-11.", "dagger call --date=2026-12-12 --lanes=a --ref=1a2b3c4 wheels")

	last := later(t, twoLanes, unbuilt, first, good).failing(errProject, "test a/local/ring", "test b/local/ring").run()
	expect.Contains(t, summary.Of(&last), "#### a/local/ring, b/local/ring",
		"**Failing since 2026-12-11.** It last passed on 2026-12-10. (a/local/ring)", "**New.** It last passed on 2026-12-12. (b/local/ring)",
		"dagger call --date=2026-12-13 --lanes=a --ref=1a2b3c4 --platforms=local --suites=ring nightly")
}

func TestARedNightNamesAllThatHasChanged(t *testing.T) {
	changed := strings.NewReplacer(`"pytest"`, `"pytest -x"`, `variant = "b"`, `variant = "b", env.CXX = "clang++"`).Replace(twoLanes)
	w := later(t, changed, later(t, twoLanes).run()).failing(errProject, "test a/local/bench")
	w.Facts.Commit, w.ranks = "5d6e7f8", []record.Rank{{Host: "node2", Machine: "Linux 6.8", Driver: "amdgpu 6.10"}}
	run := w.run()
	expect.Contains(t, summary.Of(&run), "1 commit, 1a2b3c4..5d6e7f8: from 1a2b3c4", "Break it", "the config of local/unit (a, b)", "the config of the build (b)",
		"the hosts of local/bench, or their kernels: now node2 (Linux 6.8)", "amdgpu 6.8 → amdgpu 6.10")
	expect.Lacks(t, summary.Of(&run), "the config of local/ring")
	public, err := json.Marshal(run.Inventory())
	expect.NoError(t, err)
	expect.Lacks(t, string(public), "node2", "Linux")
}
