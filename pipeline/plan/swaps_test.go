package plan_test

import (
	"regexp"
	"strings"
	"testing"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

const swappable = `dependencies.sglang.repo = "https://git.example.com/sglang"`

func swaps(p *plan.Plan) string {
	return each(p.Swaps, func(s plan.Swap) string { return s.Name + "=" + s.Ref })
}

func TestPullRequestTextSwapsOnlyDeclaredDependencies(t *testing.T) {
	c := nightly(swappable)
	c.facts.PullRequestText = "ci-other: main\nsee ci-sglang: no\nci-sglang:\n ci-sglang: fix/a-1.2 \nci-sglang: later"
	p := c.plan(t)
	expect.Same(t, swaps(p), "sglang=fix/a-1.2")
	expect.Same(t, p.Withheld, []string{"dependency sglang is swapped for fix/a-1.2"})

	c.opts.Swap = []string{"sglang=#9"}
	expect.Same(t, swaps(c.plan(t)), "sglang=refs/pull/9/head")
	c.opts.Swap = []string{"sglang="}
	expect.Same(t, swaps(c.plan(t)), "sglang=fix/a-1.2")
}

func TestInvalidRefInTextIsAWarningThatDoesNotEchoIt(t *testing.T) {
	for _, ref := range []string{"--upload-pack=x", "$(id)", "a;b", "a b", "a:b", "+a", "a..b", "a/.b", "a.lock", "a/", "#1x", "@{1}", "\x1b[2J", strings.Repeat("a", 300)} {
		c := nightly(swappable)
		c.facts.PullRequestText = "Hello\nci-sglang: " + ref
		p := c.plan(t)
		expect.Same(t, swaps(p), "")
		expect.Same(t, p.Warnings, []string{"line 2 of the pull request's text is ignored: ci-sglang takes a branch, tag, commit or #NUMBER"})
	}
}

func TestBadSwapOptionsAreRefusedTogether(t *testing.T) {
	c := nightly(swappable)
	c.opts.Swap = []string{"sglang", "sglnag=main", "sglang=-x"}
	c.refused(t, "want NAME=REF", `the nearest is "sglang"`, `got "-x"`)
}

func FuzzPullRequestText(f *testing.F) {
	for _, seed := range []string{"ci-sglang: #1", "ci-sglang: -x", "ci-sglang:a\rb", "ci-sglang: `id`\n"} {
		f.Add(seed)
	}
	safe := regexp.MustCompile(`^(sglang=\w[\w./+-]*)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		c := nightly(swappable)
		c.facts.PullRequestText = text
		if got := swaps(c.plan(t)); !safe.MatchString(got) {
			t.Errorf("took %q", got)
		}
	})
}
