package gate_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/target/site"
)

// TestMain fixes the seed; -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "20261225"), flag.Set("rapid.checks", "600")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func oneOf[T any](t *rapid.T, what string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, what)
}

func drawPlan(t *rapid.T) *plan.Plan {
	text := "test.tier = 'full'\nhooks.h = { run = 'true', after = 'build', required = " + oneOf(t, "hook", "true", "false") + " }\n"
	for i := range rapid.IntRange(1, 3).Draw(t, "lanes") {
		text += fmt.Sprintf("lanes.l%d = { python = '3.12', variant = 'v%[1]d', wheel = %s, required = %s }\n", i, oneOf(t, "wheel", "true", "false"), oneOf(t, "required", "true", "false"))
	}
	for i := range rapid.IntRange(0, 2).Draw(t, "platforms") {
		text += fmt.Sprintf("platforms.p%d = {}\n", i)
	}
	text += "suites.s = { tiers.full = ['a'], tiers.smoke = ['b'] }\n"
	for i := range rapid.IntRange(0, 2).Draw(t, "suites") {
		text += fmt.Sprintf("suites.s%d.required = %s\n", i, oneOf(t, "required", "true", "false"))
	}
	for i := range rapid.IntRange(0, 3).Draw(t, "targets") {
		text += fmt.Sprintf("publish.t%d = { type = 'git', required = %s, branches = [%q] }\n", i, oneOf(t, "required", "true", "false"), oneOf(t, "branch", "main", "main", "canary"))
	}
	c := plantest.Nightly(text)
	switch rapid.IntRange(0, 20).Draw(t, "call") {
	case 14:
		c.Options.Lanes = []string{"l0"}
	case 15:
		c.Options.Suites = []string{"s"}
	case 16:
		c.Options.Tier = "smoke"
	case 17:
		c.Options.Local = true
	case 18:
		c.Options.BuildOnly = true
	case 19:
		c.Facts.Dirty = true
	case 20:
		c.Facts.Publish = false
	}
	return c.Plan(t)
}

// worsen makes one result worse, or takes it away.
func worsen(t *rapid.T, e *gate.Evidence) {
	bad := record.Outcome{Status: oneOf(t, "status", record.Skipped, record.Timeout, record.Failed, record.Error, "")}
	pick := func(n int) int {
		if n == 0 {
			return -1
		}
		return rapid.IntRange(0, n-1).Draw(t, "which")
	}
	b, j, h, p := pick(len(e.Builds)), pick(len(e.Jobs)), pick(len(e.Hooks)), pick(len(e.Plan.Targets))
	yank := site.Yank{Version: plantest.Version, Variant: oneOf(t, "variant", "", "v0", "v1")}
	switch how := rapid.IntRange(0, 11).Draw(t, "how"); {
	case how == 0:
		e.Builds[b].Outcome = bad
	case how == 1:
		e.Builds[b].Wheels, e.Builds[b].Image = nil, "rebuilt"
	case how == 2 && j >= 0:
		e.Jobs[j].Outcome = bad
	case how == 3 && j >= 0:
		e.Jobs[j].Tested = []string{"other bytes"}
	case how == 4 && j >= 0:
		e.Jobs[j].Definition.Commands.Digest = "other commands"
	case how == 5 && j >= 0:
		lost := e.Jobs[j].JobID
		e.Jobs = slices.DeleteFunc(e.Jobs, func(job record.Job) bool { return job.JobID == lost })
	case how == 6 && j >= 0:
		again := e.Jobs[j]
		again.Outcome = bad
		e.Jobs = append(e.Jobs, again)
	case how == 7 && h >= 0:
		e.Hooks[h].Outcome = bad
	case how == 8 && p >= 0:
		held := e.Targets[e.Plan.Targets[p].Name]
		held.Failed = true
		e.Targets[e.Plan.Targets[p].Name] = held
	case how == 9 && p >= 0:
		held := e.Targets[e.Plan.Targets[p].Name]
		held.Yanks = append(held.Yanks, yank)
		e.Targets[e.Plan.Targets[p].Name] = held
	case how == 10:
		e.Site.Yanks = append(e.Site.Yanks, yank)
	case how == 11:
		e.Errors = append(e.Errors, "the engine died")
	}
}

// promotions are the places and lanes that a decision promotes. The run's own site has no name.
func promotions(e gate.Evidence) map[[2]string]bool {
	d, all := gate.Decide(e), map[[2]string]bool{}
	d.Targets[""] = d.Site
	for place, verdict := range d.Targets {
		for _, lane := range e.Plan.Lanes {
			if verdict.Promotes(lane.Name) {
				all[[2]string{place, lane.Name}] = true
			}
		}
	}
	return all
}

// earned restates the promise without the gate's code.
func earned(e gate.Evidence, lane string) bool {
	for _, required := range e.Plan.Required {
		if required.Lane != lane && e.Plan.Optional(required.Lane) {
			continue
		}
		i := slices.IndexFunc(e.Builds, func(b record.Build) bool { return b.Lane == required.Lane })
		records := slices.DeleteFunc(slices.Clone(e.Jobs), func(j record.Job) bool { return j.JobID != required.JobID })
		if i < 0 || e.Builds[i].Status != record.Passed || len(records) == 0 {
			return false
		}
		for _, job := range records {
			sameJob := job.Definition.Commands.Digest == required.Definition.Commands.Digest
			if !job.HadNothingToRun() && (job.Status != record.Passed || !slices.Equal(job.Tested, e.Builds[i].Products())) || !sameJob {
				return false
			}
		}
	}
	return true
}

func TestOnlyWhatPassedIsPromotedAndWorseNeverPromotesMore(t *testing.T) {
	promoting := 0
	rapid.Check(t, func(t *rapid.T) {
		e := allPassed(drawPlan(t))
		for _, target := range e.Plan.Targets {
			e.Targets[target.Name] = gate.Target{Promoted: target.Promotes && rapid.Bool().Draw(t, "had its turn")}
		}
		if len(e.Jobs) > 0 && rapid.IntRange(0, 4).Draw(t, "empty list") == 4 {
			e.Jobs[0].Outcome = record.Outcome{Status: record.Skipped, Empty: true}
		}
		before := promotions(e)
		promoting += min(1, len(before))
		for range 4 {
			for promotion := range before {
				if !earned(e, promotion[1]) {
					t.Fatalf("promoted %q", promotion)
				}
			}
			worsen(t, &e)
			after := promotions(e)
			for promotion := range after {
				if !before[promotion] {
					t.Fatalf("a worse result promotes %q", promotion)
				}
			}
			before = after
		}
	})
	if promoting < 150 {
		t.Errorf("only %d of the nights promoted anything, so the property was hardly tried", promoting)
	}
}
