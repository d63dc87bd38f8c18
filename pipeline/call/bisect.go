package call

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"nightwheel/pipeline/call/bisect"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source"
)

// Bisection is what the caller gave to bisect.
type Bisection struct {
	Good, Bad string
	Repeat    int
	// From is the record of a night, or nil.
	From *record.Run
	// Fill puts the real wheel in the place of a stand-in of the caller's site.
	Fill func(ctx context.Context, path string) error
}

// Bisect finds what broke a job. It works in a clone of its own, and only reads the sites.
func (c *Call) Bisect(ctx context.Context, b Bisection) (string, error) {
	if b.Repeat < 1 {
		return "", errors.New("--repeat must be at least 1")
	}
	if c.Plan.Facts.IsRelease() {
		return "", errors.New("bisect builds commits that have no tag: leave out --release")
	}
	if options := c.Plan.Options; b.From != nil && options.Tier == "" && b.From.Tier != c.Plan.Tier {
		options.Tier = b.From.Tier
		var err error
		if c.Plan, err = plan.New(c.Plan.Config, options, c.Plan.Facts); err != nil {
			return "", err
		}
	}
	s := c.Plan.Config.Source
	remote := source.Remote{URL: cmp.Or(s.Repo, c.Folder.Source()), Token: c.Secrets.Token(s.Token), Submodules: s.Submodules}
	walk, err := source.NewWalk(ctx, remote, c.Folder.Path("walk"))
	if err != nil {
		return "", err
	}
	p := prober{Call: c, walk: walk, repeat: b.Repeat, baselines: c.baselines(ctx, b.From)}
	history, unread := p.readSites(ctx, b.Fill)

	suspects, history := c.suspects(ctx, b.From, history)
	if len(suspects) == 0 {
		return "", errors.New("the call selects no job: leave out --build-only, or choose one with --lanes, --platforms and --suites")
	}

	search := bisect.Search{
		Good: b.Good, Bad: cmp.Or(b.Bad, c.Plan.Facts.Commit), Suspects: suspects, History: history, From: b.From, Commits: walk, Run: p.run,
	}
	answer, err := search.Find(ctx)
	if err != nil {
		return "", errors.Join(err, unread)
	}
	return answer, nil
}

// baselines prefers those that the caller's run was judged by.
func (c *Call) baselines(ctx context.Context, from *record.Run) map[string]metric.Baselines {
	all, nights := map[string]metric.Baselines{}, c.Pipeline().Recent(ctx)
	for _, lane := range c.Plan.Lanes {
		all[lane.Name], _ = nights.Baselines(lane.Name)
	}
	for _, build := range cmp.Or(from, &record.Run{}).Builds {
		if len(build.Baselines) > 0 {
			all[build.Lane] = build.Baselines
		}
	}
	return all
}

// suspects gives what may have broken, and all the nights that are known.
func (c *Call) suspects(ctx context.Context, from *record.Run, onSites inventory.Lanes) ([]bisect.Aim, inventory.Lanes) {
	pipeline := c.Pipeline()
	if from == nil {
		history := pipeline.Recall(ctx, onSites)
		return bisect.Suspects(c.Plan, history), history
	}
	// What the caller brought decides which job is meant, and nothing later counts.
	suspects := bisect.Suspects(c.Plan, from.History())
	if len(suspects) > 0 {
		pipeline.Plan = c.Plan.Only(suspects[0].JobID)
	}
	earlier := slices.DeleteFunc(pipeline.Recall(ctx, onSites), func(l inventory.Lane) bool { return l.Date > from.Date })
	return suspects, append(from.History(), earlier...)
}
