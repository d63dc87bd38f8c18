package call

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"nightwheel/pipeline/call/bisect"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/sys/lists"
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
	remote := source.Remote{
		URL: cmp.Or(s.Repo, c.Folder.Source()), Token: c.Secrets.Token(s.Token), Submodules: s.Submodules,
	}
	walk, err := source.NewWalk(ctx, remote, c.Folder.Path("walk"))
	if err != nil {
		return "", err
	}
	earlier, suspects, lanes := c.suspects(ctx, b.From)
	if b.Good != "" && b.From == nil {
		// Whoever names a good end may mean a failure that no night has seen.
		suspects = lists.AppendNew(suspects, bisect.Suspects(c.Plan, nil)...)
	}
	if len(suspects) == 0 {
		return "", errors.New("the call selects no job: " +
			"leave out --build-only, or choose one with --lanes, --platforms and --suites")
	}

	p := prober{Call: c, walk: walk, repeat: b.Repeat, history: earlier, from: b.From, sites: c.archives(earlier, b.Fill)}
	search := bisect.Search{
		Good: b.Good, Bad: cmp.Or(b.Bad, c.Plan.Facts.Commit), Suspects: suspects,
		History: lanes, From: b.From, Commits: walk, Run: p.run,
	}
	answer, err := search.Find(ctx)
	if err != nil {
		return "", errors.Join(err, earlier.Err())
	}
	return answer, nil
}

// suspects gives the history, what may have broken, and the lanes of all nights that count.
func (c *Call) suspects(ctx context.Context, from *record.Run) (history.History, []bisect.Aim, inventory.Lanes) {
	if from == nil {
		earlier := c.Inspector().History(ctx, health.Shown, true)
		return earlier, bisect.Suspects(c.Plan, earlier.Lanes()), earlier.Lanes()
	}
	// What the caller brought decides which job is meant, and nothing later counts.
	suspects := bisect.Suspects(c.Plan, from.History())
	narrow := *c
	if len(suspects) > 0 {
		narrow.Plan = c.Plan.Only(suspects[0].JobID)
	}
	earlier := narrow.Inspector().History(ctx, health.Shown, true)
	before := slices.DeleteFunc(earlier.Lanes(), func(l inventory.Lane) bool { return l.Date > from.Date })
	return earlier, suspects, append(from.History(), before...)
}
