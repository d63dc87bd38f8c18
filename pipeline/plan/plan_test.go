package plan_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

// anyFile is a checkout that has every file that a config names, and no config.
type anyFile struct{ fstest.MapFS }

func (anyFile) Stat(string) (fs.FileInfo, error) { return fstest.MapFS{}.Stat(".") }

// call is what a plan is made from. Tests change the parts that they are about.
type call struct {
	file  *config.File
	opts  config.Options
	facts plan.Facts
}

// nightly is a scheduled run of main that publishes.
func nightly(text string) call {
	return call{
		file: &config.File{Name: "nightwheel.toml", Text: []byte(text)},
		opts: config.Options{CI: config.CI{
			Ref: "refs/heads/main", Event: "schedule", Repository: "team/kern", Server: "https://git.example.com", RunID: "42",
		}},
		facts: plan.Facts{
			Project: config.Project{Name: "kern"}, Version: "1.1.2.dev20261225+g1a2b3c4", Date: "2026-12-25",
			Commit: "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d", Branch: "main", Publish: true,
		},
	}
}

func (c call) try(t *testing.T) (*plan.Plan, error) {
	t.Helper()
	cfg, err := kinds.All.Load(anyFile{}, c.file, c.opts)
	if err != nil {
		t.Fatal(err)
	}
	return plan.New(cfg, c.opts, c.facts)
}

func (c call) plan(t *testing.T) *plan.Plan {
	t.Helper()
	p, err := c.try(t)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (c call) refused(t *testing.T, parts ...string) {
	t.Helper()
	_, err := c.try(t)
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	mentions(t, []string{err.Error()}, parts...)
}

func mentions(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	text := strings.Join(lines, "\n")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func each[T any](things []T, text func(T) string) string {
	var list []string
	for _, thing := range things {
		list = append(list, text(thing))
	}
	return strings.Join(list, "; ")
}

func laneNames(p *plan.Plan) string { return each(p.Lanes, func(l plan.Lane) string { return l.Name }) }

func jobNames(p *plan.Plan) string {
	return each(p.Jobs, func(j plan.Job) string { return j.ID.String() })
}

func stepNames(steps []plan.Step) string {
	return each(steps, func(s plan.Step) string { return s.Name })
}

func job(t *testing.T, p *plan.Plan, id string) plan.Job {
	t.Helper()
	i := slices.IndexFunc(p.Jobs, func(j plan.Job) bool { return j.ID.String() == id })
	if i < 0 {
		t.Fatalf("no job %s among %s", id, jobNames(p))
	}
	return p.Jobs[i]
}

func TestRequiresPythonNarrowsOnlyTheDefaultLanes(t *testing.T) {
	c := nightly("")
	c.facts.Project.RequiresPython = ">=3.11"
	p := c.plan(t)
	expect.Same(t, laneNames(p), "py312")
	expect.Same(t, p.LeftOut, []string{"lane py310: requires-python is >=3.11"})
	expect.Same(t, len(p.Required), 1)
	expect.Same(t, p.Withheld, nil)

	c.facts.Project.RequiresPython = ">=3.13"
	c.refused(t, "forbids the default Pythons")

	c.file.Text = []byte(`lanes.old.python = "3.10"`)
	c.refused(t, "nightwheel.toml: lanes.old", ">=3.13", "3.10")
}

func TestVariantGoesIntoTheLanesVersionAndVariables(t *testing.T) {
	c := nightly(`matrix = { variant = ["rocm7.2"], python = ["3.12"] }`)
	c.facts.Previous = "0882121"
	p := c.plan(t)
	lane, found := p.Lane("rocm7.2-py312")
	expect.Same(t, found, true)
	expect.Same(t, p.Env(lane), map[string]string{
		"NIGHTWHEEL_PROJECT": "kern", "NIGHTWHEEL_VERSION": "1.1.2.dev20261225+rocm7.2.g1a2b3c4", "NIGHTWHEEL_TAG": "", "NIGHTWHEEL_DATE": "2026-12-25",
		"NIGHTWHEEL_COMMIT": c.facts.Commit, "NIGHTWHEEL_PREVIOUS_COMMIT": "0882121", "NIGHTWHEEL_BRANCH": "main",
		"NIGHTWHEEL_LANE": "rocm7.2-py312", "NIGHTWHEEL_PYTHON": "3.12", "NIGHTWHEEL_VARIANT": "rocm7.2",
		"NIGHTWHEEL_TIER": "", "NIGHTWHEEL_RUN_ID": "42",
	})
	_, found = p.Lane("py312")
	expect.Same(t, found, false)
}

func TestBuildsThatMayShareANameAreWarnedOf(t *testing.T) {
	mentions(t, nightly(`version.format = "{next}.dev0+g{sha}"`).plan(t).Warnings, "no {date} or {distance}")
	mentions(t, nightly(`lanes = { a.python = "3.12", b.python = "3.12" }`).plan(t).Warnings, "lanes a and b")
	expect.Same(t, nightly("").plan(t).Warnings, nil)
}

func TestExpandReplacesOnlyFactsAndTheVariableItself(t *testing.T) {
	got := plan.Expand(map[string]string{
		"PATH":   "/x:$PATH:${PATH}",
		"ADDR":   "tcp://${MASTER_ADDR}:$MASTER_PORT",
		"ONCE":   "$TRICK",
		"OTHERS": `$HOME $PATH $MASTER_PORTS ${MASTER_PORT $(id) $$ $ 5$`,
	}, map[string]string{"MASTER_ADDR": "10.0.0.1", "MASTER_PORT": "29500", "TRICK": "$MASTER_PORT"}, func(string) string { return "/bin" })
	expect.Same(t, got, map[string]string{
		"PATH":   "/x:/bin:/bin",
		"ADDR":   "tcp://10.0.0.1:29500",
		"ONCE":   "$MASTER_PORT",
		"OTHERS": `$HOME $PATH $MASTER_PORTS ${MASTER_PORT $(id) $$ $ 5$`,
	})
}

func FuzzExpandWithoutFactsChangesNothing(f *testing.F) {
	for _, seed := range []string{"", "$", "${", "${A}$B$$", "$OWN", "\xff$\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got := plan.Expand(map[string]string{"OWN": value}, nil, func(string) string { return "x" })["OWN"]
		if got != value && !strings.Contains(value, "OWN") {
			t.Errorf("%q became %q", value, got)
		}
	})
}
