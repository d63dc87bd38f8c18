package plan_test

import (
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

func (c call) released(version string) call {
	c.opts.CI.Ref, c.opts.CI.Event = "refs/tags/v"+version, "push"
	c.facts.Tag, c.facts.Version, c.facts.Branch = "v"+version, version, ""
	return c
}

const bothKinds = `
matrix.python = ["3.10", "3.12"]
build.manylinux = "manylinux_2_28"
publish.pages.type = "git"
publish.index = { type = "pypi", name = "{name}_nightly", takes = ["nightlies", "releases"] }
`

func TestAReleaseHasItsOwnChannelNameAndTargets(t *testing.T) {
	p := nightly(bothKinds).released("1.1.5").plan(t)
	expect.Same(t, []any{len(p.Targets), p.Targets[0].Promotes, p.Lanes[0].MakesSdist, p.Lanes[1].MakesSdist, len(p.Warnings)}, []any{1, true, true, false, 0})
	expect.Contains(t, p.String(), "release, releases kept for good", "py312 as kern, manylinux", "target pages: it takes no releases", "sdist           kern")
	expect.Contains(t, p.Repeat(p.Jobs[0].ID), "--ref=v1.1.5", "--release")

	night := nightly(bothKinds).plan(t)
	expect.Contains(t, night.String(), "py312 as kern_nightly")
	expect.Lacks(t, night.String(), "sdist")
	mentions(t, nightly("publish.pages.type = 'git'").released("1.1.5").plan(t).Warnings, "no target takes releases")
}

func TestAReleaseByAnotherBranchesConfigIsOnlyStaged(t *testing.T) {
	c := nightly(bothKinds).released("1.1.5")
	c.facts.ConfigBranch = "release-1.1"
	expect.Same(t, c.plan(t).Targets[0].Promotes, true)
	c.facts.ConfigCommit = "0882121"
	mentions(t, []string{c.plan(t).Targets[0].Reason}, "the config is that of branch release-1.1")
}

func TestAReleaseThatIsNotItsTagIsRefused(t *testing.T) {
	c := nightly("lanes = { a.python = '3.12', b = { python = '3.12', dir = 'b' } }").released("1.2.0")
	c.facts.Project.Version, c.facts.Others = "1.2", map[string]config.Project{"b": {Name: "other"}}
	c.plan(t)
	c.facts.Dirty, c.facts.Others["b"] = true, config.Project{Name: "Kern", Version: "1.2.0rc1"}
	c.refused(t, "uncommitted changes", "the tag is v1.2.0, but the project in b calls itself 1.2.0rc1", ". and b both hold the package kern")
	nightly("site.channel = 'release'").released("1.2").refused(t, "site.channel")
}

func TestAnIndexTakesWhatItsKeysSelect(t *testing.T) {
	selecting := func(keys string) call {
		c := nightly(`
build = { python = "3.12", manylinux = "manylinux_2_28" }
matrix.variant = ["cu12", "cu13"]
lanes.core.dir = "core"
publish.index = { type = "pypi", takes = ["nightlies", "releases"], ` + keys + " }")
		c.facts.Others = map[string]config.Project{"core": {Name: "kern-core"}}
		return c
	}
	taken := func(c call) string {
		p := c.plan(t)
		return each(p.Targets[0].Keys.(plan.TargetKeys).Describe(p.Targets[0], p)[1:], func(f plan.Field) string { return f.Text })
	}
	expect.Same(t, taken(selecting(`files = "sdist"`).released("1.2")), "kern; kern-core")
	expect.Same(t, taken(selecting(`packages = ["Kern_Core"]`).released("1.2")), "core as kern-core, manylinux_2_28; kern-core")
	expect.Same(t, taken(selecting(`name = "{name}-{variant}-nightly", lanes = ["cu13"], files = "wheels"`).released("1.2")),
		"cu13 as kern-cu13, manylinux_2_28; core as kern-core, manylinux_2_28")
	selecting(`files = "sdist"`).refused(t, "names the sdist alone")
	selecting(`packages = ["kern-cor"]`).refused(t, `the nearest is "kern-core"`)
	selecting(`name = "all", lanes = ["cu12"]`).refused(t, `would both go up as "all"`)
}

func TestSelectingALaneSelectsItsCompanions(t *testing.T) {
	c := nightly("build.python = '3.12'\nmatrix.variant = ['a', 'b']\nlanes.core.dir = 'core'")
	c.facts.Others = map[string]config.Project{"core": {Name: "core"}}
	for selected, want := range map[string][]any{"a": {"a; core", 1}, "[ab]": {"a; b; core", 0}, "core": {"core", 1}} {
		c.opts.Lanes = []string{selected}
		p := c.plan(t)
		expect.Same(t, []any{laneNames(p), len(p.Withheld)}, want)
	}
}

func TestTrustedPublishingIsRefusedInAReusableWorkflow(t *testing.T) {
	c := nightly(`publish.index = { type = "pypi", trusted = true }`)
	expect.Same(t, c.plan(t).MissingSecrets(plan.ForPublish), nil)
	c.opts.CI.Reusable = true
	c.refused(t, "PyPI trusts no job of a reusable workflow", "leave-publish")
}

func TestTargetsThatWouldGetInEachOthersWayAreRefused(t *testing.T) {
	c := nightly(`publish = { pages = { type = "git", takes = ["nightlies", "releases"] }, hub = { type = "github", takes = "releases" } }`)
	c.plan(t)
	c.released("1.2").refused(t, "publish.hub: writes its releases to the same site as target pages")
	nightly(`publish.r = { type = "registry", image = "r.example.com/k", moving-tags = ["{lane}"], takes = ["nightlies", "releases"] }`).refused(t, "moving-tags")
}

func TestAReleaseBuildsTheCheckoutAndNotTheRefThatNightsFollow(t *testing.T) {
	c := nightly(`source.ref = "main"`).released("1.2")
	c.opts.Release = true
	expect.Same(t, c.plan(t).Config.Source.Ref, "")
}
