package pipeline_test

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
)

const listed = `
lanes = { a = { python = "3.12", variant = "a" }, b = { python = "3.12", variant = "b", required = false } }
suites = { unit.run = ["pytest"], delta.run = [{ list = "pick" }] }
`

// previousOf gives the commit that each lane's lists were given.
func previousOf(run record.Run) (commits []string) {
	for _, build := range run.Builds {
		commits = append(commits, *build.Previous)
	}
	return commits
}

func at(w *world, commit string) *world {
	w.Facts.Commit = commit
	return w
}

func TestALaneThatWasLeftOutKeepsItsOwnPreviousCommit(t *testing.T) {
	first := at(later(t, listed), "one").run()
	second := at(later(t, listed, first), "two").failing(errProject, "test b/local/delta").run()
	expect.List(t, previousOf(at(later(t, listed, second, first), "two").run()), "two", "one")
}

func TestARerunHasThePreviousCommitOfItsOwnNight(t *testing.T) {
	w := at(later(t, listed), "one").failing(errProject, "test a/local/delta", "build b")
	red := w.save(w.pipeline(work.Nightly).Run(t.Context()))
	run, _ := at(later(t, listed, at(later(t, listed), "two").run()), "one").rerun(red)
	expect.List(t, previousOf(run), "", "")
}

func TestACommandThatAListNoLongerPrintsHasNotPassed(t *testing.T) {
	w := newWorld(t, listed).failing(errProject, "test a/local/delta")
	w.commands = []record.Command{{Name: "pytest new.py", Outcome: record.Outcome{Status: record.Failed}}}
	red := w.save(w.pipeline(work.Nightly).Run(t.Context()))
	for _, again := range []*world{newWorld(t, listed), newWorld(t, listed).failing(job.Empty("empty"), "test a/local/delta")} {
		run, _ := again.rerun(red)
		expect.Same(t, run.Promoted, false)
		expect.Contains(t, summary.Cause(&run), "pytest new.py")
	}
}

func TestOfTwoAttemptsAtAPartNeitherIsDropped(t *testing.T) {
	for _, names := range [][2]string{{"test+a+local+8", "test+a+local+9"}, {"test+a+local+9", "test+a+local+8"}} {
		c := planned(newWorld(t, twoLanes))
		c.attempt("test+a+local", "publish")
		good := c.do(c.parts["test1"][0])
		c.failing(errProject, "test a/local/unit")
		bad := c.do(c.parts["test1"][0])
		bad.Record.ID = "twin"
		c.uploads[names[0]], c.uploads[names[1]] = c.save(good), c.save(bad)
		expect.Same(t, c.attempt("test+a+local").Promoted, false)
		clear(c.on)
		night := c.attempt()
		expect.Same(t, []bool{night.Promoted, jobOf(night, "a/local/unit").Flaky}, []bool{true, true})
	}
}

func TestAStoredPassDoesNotVouchForAWheelThatARerunPutsInItsPlace(t *testing.T) {
	const pure = "lanes = { a.python = '3.12', b.python = '3.10' }"
	w := newWorld(t, pure).failing(errProject, "build b")
	run, _ := newWorld(t, pure).rerun(w.save(w.pipeline(work.Nightly).Run(t.Context())))
	expect.Same(t, []any{run.Promoted, run.Builds[0].Wheels}, []any{true, run.Builds[1].Wheels})
}

func TestANightOfAnotherBranchIsStillOwedToMainsTargets(t *testing.T) {
	develop := newWorld(t, strings.Replace(publishing, `type = "git"`, `type = "git", branches = ["main", "develop"]`, 1))
	develop.Facts.Branch = "develop"
	expect.Same(t, dayAfter(develop).run().Unchanged, "")
}

func TestABranchIsAGuestOnTheCallersSite(t *testing.T) {
	for branch, promoted := range map[string]bool{"main": true, "trunk": true, "topic": false, "": false} {
		w := newWorld(t, twoLanes+`site.branches = ["main", "trunk"]`)
		w.Facts.Branch, w.Facts.HasSite = branch, true
		run := w.run()
		expect.Equal(t, branch, []any{run.Status, run.Promoted}, []any{record.Passed, promoted})
	}
}

func TestTheRerunOfAnOlderNightIsNoNews(t *testing.T) {
	k := newWeek(t)
	w := k.next(100).failing(errProject, "test a/local/bench")
	older := k.call(w, work.Nightly).Run(t.Context())
	k.run(k.next(100).failing(errProject, "test a/local/bench"))

	clear(w.on)
	w.heard = nil
	rerun := k.call(w.from(w.save(older)), work.Rerun).Run(t.Context()).Record
	expect.Same(t, []any{rerun.Promoted, len(w.heard)}, []any{true, 0})
	k.run(k.next(100))
	expect.List(t, k.events, "still-failing", "recovered")
}

func TestAnotherConfigOnTheEngineHasItsOwnNews(t *testing.T) {
	k := newWeek(t, 100)
	k.run(k.next(100).failing(errProject, "test a/local/bench"))

	other := newWeek(t)
	other.config, other.memory = strings.Replace(benchmarked, "lanes.a", "lanes.b", 1), k.memory
	other.run(other.next(100))
	expect.List(t, other.events, "passed")

	k.memory = other.memory
	k.run(k.next(100))
	expect.List(t, k.events, "passed", "failed", "recovered")
}

func TestAReleaseThatIsPublishedNowhereIsAnError(t *testing.T) {
	for config, want := range map[string]string{
		publishing: "no target takes releases",
		twoLanes:   "no target takes releases",
		twoLanes + "publish.pages = { type = 'git', takes = 'releases', repository = 'other/kern' }": "published nowhere",
	} {
		w := newWorld(t, config)
		w.Facts.Tag, w.Facts.Version, w.Facts.Branch = "v1.2", "1.2", ""
		run := w.run()
		expect.Same(t, []any{run.Status, run.Promoted}, []any{record.Error, false})
		expect.Contains(t, run.Errors[0], want)
	}
}

func TestAnIndexIsCheckedWithTheSdistsOfARelease(t *testing.T) {
	w := newWorld(t, twoLanes+"publish.index = { type = 'pypi', name = '{name}-{variant}', takes = 'releases' }")
	w.Facts.Tag, w.Facts.Version, w.Facts.Branch = "v1.2", "1.2", ""
	expect.Same(t, w.run().Promoted, true)
	expect.Equal(t, "the sdists that it was given", len(w.opened["index"][0].Sdists), 1)
}

func TestTheHooksOfAReleaseAreToldOfNoErrorBeforeItsPromotion(t *testing.T) {
	w := newWorld(t, strings.Replace(publishing, `type = "git"`, `type = "git", takes = "releases"`, 1))
	w.Facts.Tag, w.Facts.Version, w.Facts.Branch = "v1.2", "1.2", ""
	expect.Same(t, w.run().Promoted, true)
	for _, event := range w.events {
		expect.List(t, event.Results.Errors)
	}
}

func TestALaneThatWasNeverPromotedTakesNoOtherLanesPreviousCommit(t *testing.T) {
	first := at(later(t, listed), "one").failing(errProject, "test b/local/delta").run()
	w := at(later(t, listed, first), "two")
	built, err := stored.ReadWheels(w.save(w.pipeline(work.Wheels).Run(t.Context())) + "/dist")
	expect.NoError(t, err)
	expect.Equal(t, "what any lane falls back on", built.Previous, "")

	c := planned(at(later(t, listed, first), "two"))
	c.attempt()
	expect.Equal(t, "what the last part falls back on", c.stored.Previous, "")
}

func TestTheCommitThatWasFollowedHidesNoFailure(t *testing.T) {
	w := at(later(t, listed), "one").failing(errProject, "test b/local/delta")
	w.Facts.Previous = "zero"
	first := w.run()
	expect.List(t, previousOf(first), "zero", "zero")
	w = at(later(t, listed, first), "two")
	w.Facts.Previous = "one"
	expect.List(t, previousOf(w.run()), "one", "")
}

func TestARerunThatBuildsAgainSplitsItsShardsAsItsNightDid(t *testing.T) {
	w := newWorld(t, sharded).from(night(t, "build a"))
	times := map[string]inventory.Times{"local/unit": {"slow": 60}}
	w.stored.Builds[0].Times = times
	expect.Same(t, w.pipeline(work.Rerun).Run(t.Context()).Record.Builds[0].Times, times)
}

func TestARerunThatPublishesNothingLeavesWhatTheListenersKnow(t *testing.T) {
	k := newWeek(t, 100)
	w := k.next(100).failing(errProject, "test a/local/bench")
	red := k.call(w, work.Nightly).Run(t.Context())
	w.remembered, w.Facts.Publish = w.left, false
	k.call(w.from(w.save(red)), work.Rerun).Run(t.Context())
	k.memory = w.left
	k.run(k.next(100))
	expect.List(t, k.events, "passed", "recovered")
}

func TestANightIsNotSkippedWhileASiteLacksAnOptionalLane(t *testing.T) {
	w := dayAfter(newWorld(t, optional(publishing, "b")).failing(errProject, "stage mirror b"))
	expect.Same(t, w.run().Unchanged, "")
}

func TestATargetsBranchIsStillAGuestOnTheCallersSite(t *testing.T) {
	w := newWorld(t, twoLanes+`publish.pages = { type = "git", branches = ["develop"] }`)
	w.Facts.Branch, w.Facts.HasSite = "develop", true
	run := w.run()
	expect.List(t, w.called("promote"), "promote pages a b")
	expect.Contains(t, strings.Join(run.Warnings, "\n"), "see site.branches")
}

func TestPublishLeavesAloneASuiteThatDidNotRun(t *testing.T) {
	built := wheels(t)
	unit, ring := newWorld(t, publishing).test(built, "unit"), newWorld(t, publishing).test(built, "ring")
	w := newWorld(t, publishing).failing(errProject, "check files bench")
	expect.Same(t, w.publish(unit, ring).Promoted, true)
}

func TestOnlyAPartKeepsTheCommitOfAnEarlierSwap(t *testing.T) {
	const swapping = twoLanes + `dependencies.lib = { repo = "https://git.example.com/lib.git", install = "pip install ." }`
	w := newWorld(t, swapping)
	w.Options.Swap = []string{"lib=fix"}
	c := planned(w)
	c.attempt()
	expect.List(t, slices.Compact(w.fetched), "fix", "fetched")

	built := w.save(c.do(c.parts["build"][0]))
	w = newWorld(t, swapping)
	w.Options.Swap = []string{"lib=other"}
	var err error
	w.stored, err = stored.ReadWheels(built + "/dist")
	expect.NoError(t, err)
	w.pipeline(work.Test).Run(t.Context())
	expect.List(t, w.fetched, "other")
}

func TestAYankOfAllThatPassedIsTheReasonForPromotingNothing(t *testing.T) {
	w := newWorld(t, optional(publishing, "b")).failing(errProject, "build b")
	w.yanks["pages"] = []site.Yank{{Version: w.Facts.Version, Variant: "a", Reason: "it hangs"}}
	run := w.run()
	expect.List(t, w.called("promote"))
	expect.List(t, run.Withheld, "pages has this version as yanked: it hangs")
}

func TestAPassOnAWheelThatGivesWayToAnotherLanesIsNoPass(t *testing.T) {
	const pure = "lanes = { a.python = '3.12', b = { python = '3.10', runs-on = 'big' } }\npublish.pages.type = 'git'"
	var runs []string
	for _, lane := range []string{"a", "b"} {
		w := newWorld(t, pure)
		w.Options.Lanes, w.Facts.Publish = []string{lane}, false
		runs = append(runs, w.save(w.pipeline(work.Nightly).Run(t.Context())))
	}
	w := newWorld(t, pure)
	expect.Same(t, w.publish(runs...).Status, record.Error)
	expect.List(t, w.called("stage"))

	c := planned(newWorld(t, pure).failing(errProject, "build b"))
	c.attempt()
	clear(c.on)
	night := c.attempt()
	expect.Same(t, []any{night.Status, night.Promoted}, []any{record.Failed, false})
	expect.Contains(t, jobOf(night, "a/local/imports").Reason, "run it again")
}

func TestAnInstallThatFailedInTheLastPartIsAFlakeOnceItPasses(t *testing.T) {
	c := planned(newWorld(t, twoLanes))
	c.attempt("publish")
	c.failing(errProject, "install a")
	expect.Same(t, c.attempt().Promoted, false)
	clear(c.on)
	night := c.attempt()
	expect.Same(t, []bool{night.Promoted, night.Installs[0].Flaky, night.Installs[1].Flaky}, []bool{true, true, false})
}

func TestATagThatHasMovedSinceAnOptionalTargetsReleaseReachesNoOther(t *testing.T) {
	w := release(t).failing(site.ErrReleased, "check mirror")
	w.Config = strings.Replace(w.Config, `bucket = "b"`, `bucket = "b", takes = "releases"`, 1)
	expect.Contains(t, w.run().Errors[0], "target mirror", "tag a new version")
	expect.List(t, w.called("build"))
}
