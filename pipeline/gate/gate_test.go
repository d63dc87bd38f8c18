package gate_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
)

// allPassed is the evidence of a night on which everything that was planned went well.
func allPassed(p *plan.Plan) gate.Evidence {
	passed := record.Outcome{Status: record.Passed}
	e := gate.Evidence{Plan: p, Tier: p.Tier, Targets: map[string]gate.Target{}}
	products := map[string][]string{}
	for _, lane := range p.Lanes {
		build := record.Build{Lane: lane.Name, Python: lane.Python, Variant: lane.Variant, Outcome: passed, Image: "sha256:" + lane.Name}
		if lane.Wheel {
			build.Wheels = []record.Wheel{{File: "kern-1.whl", SHA256: "aa" + lane.Name}, {File: "kern_plugin-1.whl", SHA256: "bb" + lane.Name}}
		}
		e.Builds, products[lane.Name] = append(e.Builds, build), build.Products()
		if lane.Wheel {
			e.Installs = append(e.Installs, record.Job{JobID: plan.InstallJob(lane.Name), Required: true, Outcome: passed, Tested: build.Products()})
		}
	}
	for _, job := range p.Jobs {
		e.Jobs = append(e.Jobs, record.Job{JobID: job.ID, Required: job.Suite.Required, Outcome: passed, Definition: job.Definition, Tested: products[job.ID.Lane]})
	}
	for _, hook := range p.Hooks {
		e.Hooks = append(e.Hooks, record.Hook{Name: hook.Name, After: "py312", Required: hook.Required, Outcome: passed})
		for _, lane := range p.Lanes {
			e.Hooks = append(e.Hooks, record.Hook{Name: hook.Name, After: lane.Name, Required: gate.HookCounts(hook, lane), Outcome: passed})
		}
	}
	return e
}

const twoLanes = `
lanes.py312 = { python = "3.12" }
lanes.py313 = { python = "3.13", image = "debian:13", wheel = false }
platforms = { mi355x.lanes = ["py312"], other.lanes = ["py313"] }
suites.unit.platforms = ["mi355x"]
suites.ring.platforms = ["other"]
`

func TestOnlyTestedBytesAreProven(t *testing.T) {
	const other = "required job py312/mi355x/unit did not test what lane py312 built"
	for name, c := range map[string]struct {
		spoil func(*gate.Evidence)
		want  string
	}{
		"all is well":      {func(*gate.Evidence) {}, ""},
		"job absent":       {func(e *gate.Evidence) { e.Jobs = e.Jobs[1:] }, "required job py312/mi355x/unit did not run"},
		"job skipped":      {func(e *gate.Evidence) { e.Jobs[0].Status = record.Skipped }, "required job py312/mi355x/unit did not pass (skipped)"},
		"no status":        {func(e *gate.Evidence) { e.Jobs[0].Status = "" }, "required job py312/mi355x/unit did not pass (error)"},
		"one wheel of two": {func(e *gate.Evidence) { e.Jobs[0].Tested = []string{"aapy312"} }, other},
		"a wheel more":     {func(e *gate.Evidence) { e.Jobs[0].Tested = []string{"aapy312", "bbpy312", "dd"} }, other},
		"another image":    {func(e *gate.Evidence) { e.Builds[1].Image = "sha256:dd" }, "required job py313/other/ring did not test what lane py313 built"},
		"build failed":     {func(e *gate.Evidence) { e.Builds[0].Status = record.Failed }, "lane py312 has no build that passed; " + other},
		"nothing at all": {
			func(e *gate.Evidence) { e.Builds[0].Wheels, e.Builds[0].Image, e.Jobs[0].Tested = nil, "", nil }, "lane py312 has no build that passed; " + other,
		},
		"another variant": {
			func(e *gate.Evidence) { e.Builds[0].Variant = "cu128" }, "lane py312 was built for another Python, processor, variant or set of packages than this config gives it: build it again",
		},
		"no definition": {
			func(e *gate.Evidence) { e.Jobs[0].Definition = plan.Definition{} },
			"the record of required job py312/mi355x/unit does not say what it ran, as an older nightwheel wrote it: " +
				"run that job again with rerun --from",
		},
		"a pass beside a failed case": {
			func(e *gate.Evidence) { e.Jobs[0].Cases = &record.Cases{Total: 2, Failed: []string{"test_sum"}} },
			"required job py312/mi355x/unit is recorded as passed, but 1 test case failed in it: run that job again with rerun --from",
		},
		"another tier": {func(e *gate.Evidence) { e.Tier = "smoke" }, `the runs took the tier "smoke", not the config's ""`},
		"an error":     {func(e *gate.Evidence) { e.Errors = []string{"no engine"} }, "no engine"},
		"an empty list": {
			func(e *gate.Evidence) {
				e.Jobs[0].Outcome = record.Outcome{Status: record.Skipped, Empty: true}
			},
			"no required job had anything to run for lane py312",
		},
	} {
		e := allPassed(plantest.Nightly(twoLanes).Plan(t))
		c.spoil(&e)
		d := gate.Decide(e)
		expect.Equal(t, name, strings.Join(d.Unproven, "; "), c.want)
		expect.Equal(t, name, []bool{d.Site.Promote, d.Site.Passed}, []bool{c.want == "", c.want == ""})
	}
}

func TestAJobOfTheSameNameUnderAnotherConfigProvesNothing(t *testing.T) {
	const suites = "build.python = '3.12'\n[suites.smoke]\n[suites.unit]\n"
	wanted := plantest.Nightly(suites + "run = ['pytest']").Plan(t)
	for _, other := range []string{"", "run = [{ list = 'true' }]"} {
		e := allPassed(plantest.Nightly(suites + other).Plan(t))
		if e.Plan = wanted; other != "" {
			e.Jobs[1].Outcome = record.Outcome{Status: record.Skipped, Empty: true}
		}
		expect.Contains(t, strings.Join(gate.Decide(e).Site.Reasons, "\n"), "py312/local/unit ran under a config that differs from this one in its commands")

		e.Jobs = append(e.Jobs, allPassed(wanted).Jobs...)
		expect.Equal(t, "promoted with the right job beside it", gate.Decide(e).Site.Promote, false)
	}
}

const targets = `
matrix = { python = ["3.12"], variant = ["cu128", "rocm7"] }
publish.pages.type = "git"
publish.mirror = { type = "s3", endpoint = "https://s3.example.com", bucket = "b", required = false }
publish.canary = { type = "git", branches = ["canary"] }
hooks.record = { run = "true", after = "build" }
`

func promotes(d gate.Decision) []bool {
	return []bool{d.Targets["pages"].Promote, d.Targets["mirror"].Promote, d.Targets["canary"].Promote}
}

func TestEachTargetGetsEveryReason(t *testing.T) {
	e := allPassed(plantest.Nightly(targets).Plan(t))
	expect.Same(t, promotes(gate.Decide(e)), []bool{true, true, false})

	e.Targets["mirror"] = gate.Target{Failed: true}
	expect.Same(t, promotes(gate.Decide(e)), []bool{true, false, false})

	e.Jobs[0].Status, e.Hooks[0].Status, e.Targets["pages"] = record.Timeout, record.Failed, gate.Target{Failed: true}
	canary := gate.Decide(e).Targets["canary"]
	expect.List(t, canary.Reasons, "required job cu128-py312/local/imports did not pass (timeout)", "the required hook record did not pass after py312",
		"the required target pages failed", "canary: branch main is not among its branches (canary)")
	expect.Same(t, canary.Failed, true)
}

func TestAPartOfARunIsExplainedOnceAndStillNamesItsFailures(t *testing.T) {
	c := plantest.Nightly(targets)
	c.Options.Lanes = []string{"cu*"}
	e := allPassed(c.Plan(t))
	expect.List(t, gate.Decide(e).Site.Reasons, "--lanes selects only a part of the run")
	e.Jobs[0].Status = record.Failed
	expect.List(t, gate.Decide(e).Site.Reasons, "--lanes selects only a part of the run", "required job cu128-py312/local/imports did not pass (failed)")
}

func TestTheRunsOwnSiteTellsTheTargetsStory(t *testing.T) {
	e := allPassed(plantest.Nightly(targets).Plan(t))
	expect.Same(t, gate.Decide(e).Site.Promote, false)
	e.Targets["mirror"], e.Targets["pages"] = gate.Target{Promoted: true}, gate.Target{Failed: true}
	expect.Same(t, gate.Decide(e).Site.Promote, true)

	c := plantest.Nightly(targets)
	c.Facts.Publish = false
	d := gate.Decide(allPassed(c.Plan(t)))
	expect.Same(t, append(promotes(d), d.Site.Promote), []bool{false, false, false, true})
}

func TestWhatIsYankedOnAnyTargetIsPromotedOnNone(t *testing.T) {
	decide := func(yanks ...site.Yank) gate.Decision {
		e := allPassed(plantest.Nightly(targets).Plan(t))
		e.Targets["mirror"], e.Site = gate.Target{Yanks: yanks[:1]}, gate.Target{Yanks: yanks[1:]}
		return gate.Decide(e)
	}
	for _, project := range []string{"", "Kern", "kern-plugin"} {
		whole := site.Yank{Project: project, Version: plantest.Version, Reason: "hangs"}
		pages := decide(whole).Targets["pages"]
		expect.List(t, pages.Reasons, "mirror has this version as yanked: hangs")
		expect.Same(t, pages.Yanks, []site.Yank{whole})
	}

	cuda, rocm := site.Yank{Version: plantest.Version, Variant: "cu128"}, site.Yank{Version: plantest.Version, Variant: "rocm7"}
	pages := decide(cuda).Targets["pages"]
	expect.Same(t, []bool{pages.Promotes("cu128-py312"), pages.Promotes("rocm7-py312")}, []bool{false, true})
	expect.Same(t, promotes(decide(cuda, rocm)), []bool{false, false, false})

	others := decide(site.Yank{Project: "other", Version: plantest.Version}, site.Yank{Version: "1.0"})
	expect.Same(t, promotes(others), []bool{true, true, false})
	expect.Same(t, others.Site.Yanks, nil)
}

func TestARequiredHookWithNoRecordIsNotAPass(t *testing.T) {
	e := allPassed(plantest.Nightly(targets).Plan(t))
	e.Hooks = e.Hooks[:2]
	expect.List(t, gate.Decide(e).Targets["pages"].Reasons, "the required hook record did not pass after rocm7-py312")
}
