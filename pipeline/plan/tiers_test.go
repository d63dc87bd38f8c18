package plan_test

import (
	"fmt"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func tiers(full, other, more string) call {
	return nightly(fmt.Sprintf("test.tier = %q\nsuites.unit.tiers.%[1]q = ['a']\n[suites.ring]\ntiers.%q = ['b']\n%s", full, other, more))
}

func TestSlipInTheTierOfARequiredSuiteIsRefused(t *testing.T) {
	for _, slip := range []string{"nighty", "nihgtly", "nightlly", "Nightly", "night-ly", "nightl"} {
		tiers("nightly", slip, "").refused(t, "suites.ring.tiers."+slip, `unknown tier "`+slip+`"; the nearest is "nightly"`, "tiers.nightly = []")
	}
	// The suite would run, but without that tier's commands.
	tiers("nightly", "nighty", "run = ['c']").refused(t, `the nearest is "nightly"`)
}

func TestNamesThatMayBothBeMeantOnlyWarn(t *testing.T) {
	for _, c := range []call{tiers("full", "pull", ""), tiers("nightly", "nightky", ""), tiers("nightly", "nighty", "required = false")} {
		mentions(t, c.plan(t).Warnings, "suites.ring.tiers.", "may be a slip: the nearest tier is")
	}
	mentions(t, tiers("full", "smoke", "[suites.third]\ntiers.smok = ['c']").plan(t).Warnings, `tiers.smok may be a slip: the nearest tier is "smoke"`)
}

func TestTiersThatDifferOnPurposePass(t *testing.T) {
	for _, c := range []call{tiers("nightly", "weekly", ""), tiers("tier1", "tier2", ""), tiers("gpu", "cpu", ""), tiers("nightly", "nighty", "tiers.nightly = []")} {
		expect.List(t, c.plan(t).Warnings)
	}
}

func TestEveryRequiredSuiteWithoutAJobIsNamed(t *testing.T) {
	c := tiers("nightly", "weekly", `
[suites.nowhere]
platforms = []
[suites.optional]
platforms = []
required = false
[suites.old]
platforms = ["small"]
[suites.more]
[platforms.big]
[platforms.small]
lanes = ["py310"]`)
	expect.List(t, c.plan(t).SuitesLeftOut(), "ring: has no commands in tier nightly", "nowhere: lists no platform")

	c.opts.Lanes, c.opts.Suites = []string{"py312"}, []string{"unit", "old", "ring", "nowhere"}
	expect.List(t, c.plan(t).SuitesLeftOut()[2:], "old: none of its platforms tests a lane of this run", "more: not selected")
}
