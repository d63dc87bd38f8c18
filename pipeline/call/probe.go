package call

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"

	"nightwheel/pipeline/call/bisect"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
)

// archive is a site, as far as bisect reads one.
type archive interface {
	Download(ctx context.Context, night inventory.Lane, python, dir string) (site.Kept, error)
}

// prober gives each probe a call of its own.
type prober struct {
	*Call
	walk    *source.Walk
	repeat  int
	sites   []archive
	count   int
	history history.History
	// from is the run that the caller brought, or nil.
	from *record.Run
}

// archives gives the sites that could be read.
func (c *Call) archives(h history.History, fill func(context.Context, string) error) (sites []archive) {
	if c.HasSite {
		sites = append(sites, site.Site{
			Store: filling{store.Folder(c.Folder.Site()), fill}, Channel: c.Plan.Channel(), Identity: c.name,
		})
	}
	for _, s := range h.Sites {
		if kept, is := s.Store.(archive); is && s.Target != "" && s.Err == nil {
			sites = append(sites, kept)
		}
	}
	return sites
}

// baselines prefers those that the caller's run was judged by.
func (p *prober) baselines(lane string) metric.Baselines {
	if p.from != nil {
		if own := (stored.Runs{Run: *p.from}).Build(lane).Baselines; len(own) > 0 {
			return own
		}
	}
	return p.history.Baselines(lane, nil)
}

type filling struct {
	store.Store
	fill func(context.Context, string) error
}

func (f filling) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if err := f.fill(ctx, path); err != nil {
		return nil, err
	}
	return f.Store.Open(ctx, path)
}

func (p *prober) run(ctx context.Context, probe bisect.Probe) *record.Run {
	p.count++
	ctx, done := progress.Start(ctx, p.Redactor, fmt.Sprintf("step %d: %.7s", p.count, probe.Commit))
	step := *p.Call
	// The folder's name is the run's id, which the steps share.
	step.Folder = Folder(p.Folder.Path("steps", strconv.Itoa(p.count), p.Folder.id()))
	defer os.RemoveAll(step.Folder.Path())
	defer os.RemoveAll(step.Folder.Path("..", "source-snapshot"))
	defer os.RemoveAll(step.Folder.Path("..", "source"+source.CopySuffix))

	run := &record.Run{}
	err := p.plan(ctx, &step, probe)
	if err == nil {
		stages, _ := step.Pipeline( // which refuses nothing
			work.BisectStep(probe.IsInstall(), p.repeat, p.baselines(probe.Lane)))
		*run = stages.Run(ctx).Record
	} else {
		run.Errors = []string{err.Error()}
	}
	done(&err)
	if len(run.Builds) > 0 {
		run.Builds[0].FromSite = len(step.Stored.Builds) > 0
	}
	run.Redact(p.Redactor)
	return run
}

// plan turns a copy of the call into that of a probe.
func (p *prober) plan(ctx context.Context, step *Call, probe bisect.Probe) error {
	if err := os.MkdirAll(step.Folder.Site(), 0o755); err != nil {
		return err
	}
	// Beside the step's folder, since the clone outlasts that.
	checkout, err := p.walk.Visit(ctx, probe.Commit, step.Folder.Path("..", "source"))
	if err != nil {
		return err
	}
	step.project.Built, step.HasSite = project.NewTree(ctx, checkout), false
	if probe.Lock != nil {
		step.Lock = probe.Lock
	}
	options := p.Plan.Options
	options.Date, options.Lanes = p.Plan.Facts.Date, []string{probe.Lane}
	facts, err := step.facts(ctx, p.Plan.Config, options)
	if err != nil {
		return err
	}
	if lane, _ := p.Plan.Lane(probe.Lane); probe.Night != nil {
		for _, s := range p.sites {
			// A wheel that cannot be had costs only a compile.
			if kept, err := s.Download(ctx, *probe.Night, lane.Python, step.Folder.Path("stored")); err == nil &&
				len(kept.Wheels) > 0 {
				step.Stored, facts.Version = stored.Downloaded(lane, kept), kept.Version
				break
			}
		}
	}
	whole, err := plan.New(p.Plan.Config, options, facts)
	if err != nil {
		return err
	}
	step.Plan = whole.Only(probe.JobID)
	for i, job := range step.Plan.Jobs {
		step.Plan.Jobs[i] = probe.Narrow(job)
	}
	return nil
}
