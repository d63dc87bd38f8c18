package plan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

func listed(t *testing.T, job plan.Job, output string) string {
	t.Helper()
	steps, err := job.Listed(func(plan.Step) (string, error) { return output, nil })
	if err != nil {
		t.Fatal(err)
	}
	return stepNames(steps)
}

func TestSweepGivesAStepForEachCombination(t *testing.T) {
	steps := nightly(`suites.s.run = [{ name = "bench", run = "b $tokens", sweep = { tokens = [64, 0.10], kernel = ["a", "b c"] } }]`).plan(t).Jobs[0].Steps
	expect.Same(t, stepNames(steps), `bench [kernel=a tokens=64]; bench [kernel=a tokens=0.10]; bench [kernel="b c" tokens=64]; bench [kernel="b c" tokens=0.10]`)
	expect.Same(t, steps[2], plan.Step{Name: steps[2].Name, Run: "b $tokens", Sweep: map[string]string{"kernel": "b c", "tokens": "64"}, Timeout: 30 * time.Minute})
}

func TestRepeatsGoAndNamesStayUnique(t *testing.T) {
	job := nightly(`[suites.s]
before = ["a", "a"]
run = ["a", "b", "b", { run = "b", env = { X = 1 } }, { name = "again", run = "b" }, "b (2)", "one\ntwo", "one\nthree"]`).plan(t).Jobs[0]
	expect.Same(t, stepNames(job.Before), "a; a (2)")
	expect.Same(t, stepNames(job.Steps), "a (3); b; b (2); again; b (2) (2); one ...; one ... (2)")
}

const tiered = `
test.tier = "full"
[suites.unit]
run = ["always"]
tiers.quick = ["q"]
tiers.more = [{ tier = "quick" }, "m"]
tiers.full = ["f", { tier = "more" }, { tier = "quick" }, "always"]
[suites.soak]
tiers.full = ["soak"]
`

func TestTiersMergeWithoutRepeats(t *testing.T) {
	c := nightly(tiered)
	p := c.plan(t)
	expect.Same(t, stepNames(p.Jobs[0].Steps), "always; f; q; m")
	expect.Same(t, p.Withheld, nil)

	c.opts.Tier = "quick"
	p = c.plan(t)
	expect.Same(t, jobNames(p), "py310/local/unit; py312/local/unit")
	expect.Same(t, stepNames(p.Jobs[0].Steps), "always; q")
	expect.Same(t, len(p.Required), 4)
	expect.Same(t, p.LeftOut, []string{"suite soak: has no commands in tier quick"})
	mentions(t, p.Withheld, "tier quick")

	c.opts.Tier = "quik"
	c.refused(t, `--tier: unknown tier "quik"; the nearest is "quick"`)
}

func TestListedCommandsTakeTheirListersPlace(t *testing.T) {
	job := nightly(`suites.s.run = ["first", { list = "pick" }, { name = "x", run = "last" }, { list = "more", env = { A = 1 }, timeout = "1m" }]`).plan(t).Jobs[0]
	steps, err := job.Listed(func(step plan.Step) (string, error) {
		return map[string]string{"pick": "# chosen\r\n  x \r\n\r\nfirst\nlast\nx\ny", "more": "z 'a b' $HOME"}[step.Run], nil
	})
	expect.Same(t, err, nil)
	expect.Same(t, stepNames(steps), "first; x (2); y; x; z 'a b' $HOME")
	expect.Same(t, steps[4], plan.Step{Name: "z 'a b' $HOME", Run: "z 'a b' $HOME", Env: map[string]string{"A": "1"}, Timeout: time.Minute})
}

func TestAListThatFailsOrOverflowsIsAnError(t *testing.T) {
	job := nightly(`suites.s.run = [{ list = "pick" }]`).plan(t).Jobs[0]
	failure := errors.New("exit code 3")
	_, err := job.Listed(func(plan.Step) (string, error) { return "", failure })
	expect.Same(t, errors.Is(err, failure), true)

	var flood strings.Builder
	for i := range config.MaxCommands + 1 {
		fmt.Fprintln(&flood, "test", i)
	}
	_, err = job.Listed(func(plan.Step) (string, error) { return flood.String(), nil })
	mentions(t, []string{fmt.Sprint(err)}, "limit of 10000")
}

func FuzzListedNamesAreUnique(f *testing.F) {
	for _, seed := range []string{"", "a\na\r\n#b", "x\nx (2)\n x (3)", "\xff\n\x00"} {
		f.Add(seed)
	}
	job := plan.Job{Steps: []plan.Step{{Name: "pick", Run: "pick", Lists: true}, {Name: "x", Run: "last"}}}
	f.Fuzz(func(t *testing.T, output string) {
		steps, _ := job.Listed(func(plan.Step) (string, error) { return output, nil })
		seen := map[string]bool{}
		for _, step := range steps {
			if seen[step.Name] || step.Run == "" || step.Lists {
				t.Errorf("bad step %+v", step)
			}
			seen[step.Name] = true
		}
	})
}
