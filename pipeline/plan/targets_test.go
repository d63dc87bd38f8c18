package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/index"
	"nightwheel/pipeline/target/pages"
	"nightwheel/pipeline/target/registry"
)

func TestHowFarARunGoesOnATarget(t *testing.T) {
	const text = swappable + `
publish.pages = { type = "git", repository = "Team/Kern", branches = ["main", "release/*"] }
hooks.notify.run = "true"`
	for name, test := range map[string]struct {
		change                  func(*call)
		stages, promotes, hooks bool
		reason                  string
	}{
		"nightly":            {func(*call) {}, true, true, true, ""},
		"branch by glob":     {func(c *call) { c.facts.Branch = "release/1.2" }, true, true, true, ""},
		"other branch":       {func(c *call) { c.facts.Branch = "main2" }, true, false, true, "branch main2"},
		"detached":           {func(c *call) { c.facts.Branch = "" }, true, false, true, "no branch"},
		"partial":            {func(c *call) { c.opts.Lanes = []string{"py312"} }, true, false, true, "--lanes"},
		"local":              {func(c *call) { c.opts.Local = true }, true, false, true, "--local"},
		"build only":         {func(c *call) { c.opts.BuildOnly = true }, true, false, true, "only builds"},
		"no publish":         {func(c *call) { c.facts.Publish = false }, false, false, false, "does not say publish"},
		"dirty":              {func(c *call) { c.facts.Dirty = true }, false, false, false, "uncommitted"},
		"pull request event": {func(c *call) { c.opts.CI.Event = "pull_request_target" }, false, false, false, "pull request"},
		"pull request ref":   {func(c *call) { c.opts.CI.Ref = "refs/pull/5/merge" }, false, false, false, "pull request"},
		"asked-for pull ref": {func(c *call) { c.opts.Ref = "refs/pull/5/head" }, false, false, false, "pull request"},
		"swap":               {func(c *call) { c.opts.Swap = []string{"sglang=main"} }, false, false, true, "swapped"},
		"fork":               {func(c *call) { c.opts.CI.Repository = "fork/kern" }, false, false, true, "not fork/kern"},
		"unknown repository": {func(c *call) { c.opts.CI = config.CI{} }, false, false, true, "GITHUB_REPOSITORY"},
	} {
		t.Run(name, func(t *testing.T) {
			c := nightly(text)
			test.change(&c)
			p := c.plan(t)
			target := p.Targets[0]
			expect.Same(t, []bool{target.Stages, target.Promotes, len(p.Hooks) == 1}, []bool{test.stages, test.promotes, test.hooks})
			mentions(t, []string{target.Reason}, test.reason)
		})
	}
}

func TestGitTargetNeedsARepoOnlyToWrite(t *testing.T) {
	c := nightly(`publish.pages.type = "git"`)
	c.opts.CI = config.CI{}
	c.refused(t, "publish.pages.repo: is required")
	c.facts.Publish = false
	expect.Same(t, c.plan(t).Targets[0].Keys.(*pages.Git).Repo, "")
}

const variants = `matrix = { variant = ["rocm7.2", "cu128"], python = ["3.12"] }` + "\n"

func TestEachVariantNeedsItsOwnNameOnAnIndex(t *testing.T) {
	nightly(variants+`publish.index.type = "pypi"`).refused(t, "publish.index.name", "cu128-py312", `"kern"`)
	nightly(variants+`publish = { a = { type = "pypi", lanes = ["cu*"] }, b = { type = "pypi", name = "Kern", lanes = ["rocm*"] } }`).refused(t, "publish.b.name")

	p := nightly(variants + `publish.index = { type = "pypi", name = "{name}-{variant}" }`).plan(t)
	expect.Same(t, p.Targets[0].Keys.(*index.Keys).PackageName("kern", p.Lanes[1].Variant, p.Facts), "kern-cu128")
	expect.Same(t, p.Targets[0].Keys.(*index.Keys).PackageName("kern", "", p.Facts), "kern")
	mentions(t, p.Warnings, "no manylinux tag is set for rocm7.2-py312, cu128-py312")
}

func TestImageTagsAreValidAndBelongToOneLane(t *testing.T) {
	const images = variants + "[publish.images]\ntype = 'registry'\nimage = 'r.example.com:5000/kern'\n"
	p := nightly(images).plan(t)
	target, lane := p.Targets[0].Keys.(*registry.Keys), p.Lanes[0]
	expect.Same(t, target.ImageTags(target.Tags, lane, p.Facts), []string{"1.1.2.dev20261225-rocm7.2.g1a2b3c4-py3.12"})
	expect.Same(t, target.ImageTags([]string{"{date}-{sha}-{py}", "{lane}", "{variant}-py{py}"}, lane, p.Facts), []string{"20261225-1a2b3c4-312", "rocm7.2-py312"})
	expect.Same(t, target.ImageTags([]string{"{variant}-nightly", "{variant}"}, plan.Lane{}, p.Facts), []string{"nightly"})
	expect.Same(t, len(target.ImageTags([]string{strings.Repeat("{commit}", 4)}, lane, p.Facts)[0]), 128)

	nightly(images+`moving-tags = ["nightly"]`).refused(t, "rocm7.2-py312 and cu128-py312", "kern:nightly")
	target = nightly(images + "moving-tags = ['nightly']\nlanes = ['cu*']").plan(t).Targets[0].Keys.(*registry.Keys)
	expect.Same(t, []bool{target.Takes("cu128-py312"), target.Takes("rocm7.2-py312")}, []bool{true, false})
}

func TestMissingSecretsAreThoseOfTheStagesCalled(t *testing.T) {
	c := nightly(`
build.secrets = ["CERT", "CACHE?"]
platforms.rack = { nodes = ["a"], ssh = { user = "ci", check-host-keys = false } }
suites.unit.secrets = ["HUB"]
suites.bench = { secrets = ["BENCH"], required = false }
publish.bucket = { type = "s3", endpoint = "https://s3.example.com", bucket = "wheels" }
publish.index = { type = "pypi", required = false }
hooks.db = { run = "true", secrets = ["DB"] }
hooks.chat = { run = "true", secrets = ["CHAT"], required = false }`)
	c.facts.Secrets = []string{"AWS_ACCESS_KEY_ID"}
	missing := func(needs plan.Needs) string { return fmt.Sprint(c.plan(t).MissingSecrets(needs)) }

	expect.Same(t, missing(plan.ForBuild), "secret CERT is missing, for lane py310, lane py312; add with-secret --name CERT --value env://CERT to the call")
	expect.Same(t, missing(plan.ForTest), "secret SSH_KEY is missing, for platform rack; add with-secret --name SSH_KEY --value env://SSH_KEY to the call, or --local to test on this machine\n"+
		"secret HUB is missing, for suite unit; add with-secret --name HUB --value env://HUB to the call")
	expect.Same(t, each(strings.Split(missing(plan.ForPublish), "\n"), func(line string) string { return strings.Fields(line)[1] }), "AWS_SECRET_ACCESS_KEY; DB")
	c.facts.Publish = false
	expect.Same(t, missing(plan.ForPublish), "<nil>")
}

func TestThePlanListsTheTokenOfACluster(t *testing.T) {
	c := nightly("cache.sccache-config = 'sccache.toml'")
	expect.Lacks(t, nightly("").plan(t).String(), config.ClusterSecret)
	files := fstest.MapFS{"sccache.toml": {Data: []byte("dist.scheduler_url = 'https://ci.example.com'")}}
	cfg, err := kinds.All.Load(files, c.file, c.opts)
	expect.NoError(t, err)
	p, err := plan.New(cfg, c.opts, c.facts)
	expect.NoError(t, err)
	expect.Contains(t, p.String(), config.ClusterSecret, "the cluster")
	expect.NoError(t, p.MissingSecrets(plan.ForBuild))
}
