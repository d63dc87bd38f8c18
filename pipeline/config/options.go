package config

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"nightwheel/pipeline/runner/gpu"
)

// Options are what one call asks for, from its flags and its env file.
type Options struct {
	Date      string   `env:"NIGHTWHEEL_DATE"`
	Lanes     []string `env:"NIGHTWHEEL_LANES"`
	Platforms []string `env:"NIGHTWHEEL_PLATFORMS"`
	Suites    []string `env:"NIGHTWHEEL_SUITES"`
	Tier      string   `env:"NIGHTWHEEL_TIER"`
	Local     bool     `env:"NIGHTWHEEL_LOCAL"`
	BuildOnly bool     `env:"NIGHTWHEEL_BUILD_ONLY"`
	// Ref is built in place of source.ref, and is never followed.
	Ref string `env:"NIGHTWHEEL_REF"`
	// Swap lists dependencies to replace, as NAME=REF.
	Swap       []string `env:"NIGHTWHEEL_SWAP"`
	ClearCache bool     `env:"NIGHTWHEEL_CLEAR_CACHE"`
	// Release builds the version of the commit's tag.
	Release bool `env:"NIGHTWHEEL_RELEASE"`
	// SkipUnchanged ends a night at once if all is as on the last promoted one.
	SkipUnchanged bool `env:"NIGHTWHEEL_SKIP_UNCHANGED"`
	// AcceptRegression is why tonight's worse metrics, or far fewer test cases, are intended.
	AcceptRegression string `env:"NIGHTWHEEL_ACCEPT_REGRESSION"`

	// These replace a key of the config.
	VersionFormat string `env:"NIGHTWHEEL_VERSION_FORMAT"`
	VersionBase   string `env:"NIGHTWHEEL_VERSION_BASE"`
	Channel       string `env:"NIGHTWHEEL_CHANNEL"`
	SiteURL       string `env:"NIGHTWHEEL_SITE_URL"`
	KeepDays      *int   `env:"NIGHTWHEEL_KEEP_DAYS, noinit"`
	Parallel      int    `env:"NIGHTWHEEL_PARALLEL"`

	Share gpu.Share
	CI    CI
}

// Selects is whether they leave out any lanes or jobs.
func (o Options) Selects() bool {
	return len(o.Lanes)+len(o.Platforms)+len(o.Suites) > 0 || o.BuildOnly
}

// CI is what GitHub Actions says about the run.
type CI struct {
	Ref        string `env:"GITHUB_REF"`
	Event      string `env:"GITHUB_EVENT_NAME"`
	Repository string `env:"GITHUB_REPOSITORY"`
	Server     string `env:"GITHUB_SERVER_URL"`
	RunID      string `env:"GITHUB_RUN_ID"`
	Runner     string `env:"RUNNER_ENVIRONMENT"`
	// Job is any text that is new for each job, by which last finds that job's own run.
	Job string `env:"NIGHTWHEEL_CI_JOB"`
	// Reusable is set if the job that publishes is one of a reusable workflow.
	Reusable bool `env:"NIGHTWHEEL_REUSABLE"`
}

// TimeLimit is how long the job may take, or zero if that is not known.
func (ci CI) TimeLimit() time.Duration {
	if ci.Runner == "github-hosted" {
		return 6 * time.Hour
	}
	return 0
}

// Link is the address of the run's page, if there is one.
func (ci CI) Link() string {
	if ci.Server == "" || ci.Repository == "" || ci.RunID == "" {
		return ""
	}
	return strings.TrimSuffix(ci.Server, "/") + "/" + ci.Repository + "/actions/runs/" + ci.RunID
}

// PullRequest is whether the run is for a pull request.
func (ci CI) PullRequest() bool {
	return strings.HasPrefix(ci.Event, "pull_request") || strings.HasPrefix(ci.Ref, "refs/pull/")
}

// replaceKeys applies the options that stand for keys, under those keys' own rules.
func (d *decoder) replaceKeys(file *layout, opts Options) {
	replace := func(option string, kind unstable.Kind, text string, table any, key string) {
		if text != "" {
			d.setting(&node{kind: kind, text: text, file: "options", key: option}, key, reflect.ValueOf(table).Elem())
		}
	}
	if opts.Release && file.Source.Repo == "" {
		file.Source.Ref, file.Source.Follow = "", "" // they say what the nights build
	}
	replace("NIGHTWHEEL_REF", unstable.String, opts.Ref, &file.Source, "ref")
	replace("NIGHTWHEEL_VERSION_FORMAT", unstable.String, opts.VersionFormat, &file.Version, "format")
	replace("NIGHTWHEEL_VERSION_BASE", unstable.String, opts.VersionBase, &file.Version, "base")
	replace("NIGHTWHEEL_CHANNEL", unstable.String, opts.Channel, &file.Site, "channel")
	replace("NIGHTWHEEL_SITE_URL", unstable.String, opts.SiteURL, &file.Site, "url")
	if opts.KeepDays != nil {
		replace("NIGHTWHEEL_KEEP_DAYS", unstable.Integer, strconv.Itoa(*opts.KeepDays), &file.Site, "keep-days")
	}
	if opts.Parallel != 0 {
		replace("NIGHTWHEEL_PARALLEL", unstable.Integer, strconv.Itoa(opts.Parallel), &file.Build, "parallel")
	}
	if opts.Ref != "" {
		file.Source.Follow = ""
	}
}
