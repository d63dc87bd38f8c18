package main

import (
	"context"
	"encoding/json"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/call"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record/artifacts"
)

// Run a command in a job's environment, with the working tree as it is; fails as the command does, and promotes nothing
//
// +cache="session"
func (m *Nightwheel) Try(
	ctx context.Context,
	// The command, for bash. Default: those of the selected suites
	// +optional
	run string,
) (string, error) {
	var code int
	report, err := m.text(ctx, arguments{suites: true, workingTree: true}, func(o opened) (report string, err error) {
		report, code, err = o.Try(ctx, run)
		return report, err
	})
	if err != nil || code == 0 {
		return report, err
	}
	// Dagger exits with the code of an error of this type.
	failure := map[string]any{"_type": "EXEC_ERROR", "exitCode": code}
	return "", &gqlerror.Error{Message: "\n" + report, Extensions: failure}
}

// Run only what did not pass in an earlier run, on its wheels and packages; then promote, if all has passed
//
// +cache="session"
func (m *Nightwheel) Rerun(
	ctx context.Context,
	// That run's artifacts. Default: the last run on this engine
	// +optional
	from *dagger.Directory,
	// Write to the config's publish targets, and run its hooks
	// +optional
	publish bool,
	// An existing site to add to, for those who serve a folder themselves
	// +optional
	site *dagger.Directory,
) (*Run, error) {
	return m.run(ctx, arguments{from: from, orLast: true, publish: publish, site: site, suites: true}, work.Rerun)
}

// Open a terminal in one job's container, on its own platform, after its set-up
//
// +cache="session"
func (m *Nightwheel) Shell(
	ctx context.Context,
	// A run's artifacts, whose wheels and packages to take. The job is then the first that failed there.
	// Default: the last run, if it failed on this checkout
	// +optional
	from *dagger.Directory,
	// The rank, in a job of several nodes
	// +optional
	rank int,
) error {
	_, err := with(ctx, m, arguments{from: from, suites: true}, func(o opened) (any, error) {
		if from == nil {
			last, run, err := brokenRun(ctx, o, false)
			if err != nil {
				return nil, err
			} else if last != nil && o.IsOfCheckout(run) {
				return nil, m.Shell(ctx, last, rank)
			}
		}
		p, err := o.Pipeline(work.Shell(rank))
		if err != nil {
			return nil, err
		}
		return nil, p.Run(ctx).ShellError()
	})
	return err
}

// Find the commit that broke a job, or else the package; publishes nothing
//
// +cache="session"
func (m *Nightwheel) Bisect(
	ctx context.Context,
	// A branch, tag or commit at which the job passes. Default: that of the last night on which it did
	// +optional
	good string,
	// One at which it fails. Default: the checkout
	// +optional
	bad string,
	// A run's artifacts, which tell what failed, or what passed with which packages. Default: the last run, if it failed
	// +optional
	from *dagger.Directory,
	// A site that you serve yourself, for its nights and its wheels. The config's targets are read anyway
	// +optional
	site *dagger.Directory,
	// For a flaky failure: how often the command must pass at a commit
	// +optional
	// +default=1
	repeat int,
) (string, error) {
	return m.text(ctx, arguments{site: site, suites: true}, func(o opened) (_ string, err error) {
		b := call.Bisection{Good: good, Bad: bad, Repeat: repeat, Fill: o.site.Fill}
		if dir := o.Folder.Path("from"); from != nil {
			if err := copyParts(ctx, from, dir, artifacts.RunRecord); err != nil {
				return "", err
			}
			if b.From, err = stored.ReadRecord(dir); err != nil {
				return "", err
			}
		} else if bad == "" {
			_, run, err := brokenRun(ctx, o, true)
			if err != nil {
				return "", err
			}
			// Whoever names a good end means what fails in the checkout, which need not be what failed elsewhere.
			if run != nil && (good == "" || o.IsOfCheckout(run)) {
				b.From = run
			}
		}
		return o.Bisect(ctx, b)
	})
}

// Print the last nights as a grid of their jobs, as the health page has them
//
// +cache="session"
func (m *Nightwheel) History(
	ctx context.Context,
	// A site that you serve yourself. The config's targets are read anyway
	// +optional
	site *dagger.Directory,
	// How many nights; the sites keep a year
	// +optional
	// +default=30
	nights int,
	// Print all that is known of them, metrics included, as JSON
	// +optional
	asJSON bool,
) (string, error) {
	return m.text(ctx, arguments{site: site}, func(o opened) (string, error) {
		found, err := o.History(ctx, nights)
		if err != nil || !asJSON {
			return health.Text(found), err
		}
		text, err := json.MarshalIndent(found, "", "  ")
		return string(text) + "\n", err
	})
}
