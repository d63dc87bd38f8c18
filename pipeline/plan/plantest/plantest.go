// Package plantest makes real plans for the tests of the stages.
package plantest

import (
	"testing/fstest"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

// Version is that of every plan here.
const Version = "1.2.dev20261225+g1a2b3c4"

// Call is what a plan is made from.
type Call struct {
	Config  string
	Options config.Options
	Facts   plan.Facts
}

// Nightly is a run of main that publishes, with the secrets that targets have by default.
func Nightly(text string) Call {
	return Call{
		Config:  text,
		Options: config.Options{CI: config.CI{Repository: "team/kern", Server: "https://git.example.com"}},
		Facts: plan.Facts{
			Project: config.Project{Name: "kern"}, Version: Version, Date: "2026-12-25",
			Commit: "1a2b3c4", Branch: "main", Publish: true,
			Secrets: []string{"GITHUB_TOKEN", "PYPI_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"},
		},
	}
}

// Plan ends the test if the call is refused.
func (c Call) Plan(t expect.Test) *plan.Plan {
	t.Helper()
	cfg, err := kinds.All.Load(fstest.MapFS{}, &config.File{Name: "nightwheel.toml", Text: []byte(c.Config)}, c.Options)
	expect.NoError(t, err)
	p, err := plan.New(cfg, c.Options, c.Facts)
	expect.NoError(t, err)
	return p
}
