package call

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"nightwheel/pipeline/call/bisect"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// archive is a site, as far as bisect reads one.
type archive interface {
	Holdings(context.Context) (site.Holdings, error)
	Download(ctx context.Context, night inventory.Lane, python, dir string) (site.Kept, error)
}

// prober gives each probe a call of its own.
type prober struct {
	*Call
	walk   *source.Walk
	repeat int
	sites  []archive
	count  int
	// baselines are the same for every probe, by lane.
	baselines map[string]metric.Baselines
}

// readSites goes on without a site that it cannot read, and says so.
func (p *prober) readSites(ctx context.Context, fill func(context.Context, string) error) (history inventory.Lanes, unread error) {
	read := func(name string, s archive) {
		if held, err := s.Holdings(ctx); err != nil {
			unread = errors.Join(unread, fmt.Errorf("%s was not read: %w", name, err))
		} else {
			history, p.sites = append(history, held.History...), append(p.sites, s)
		}
	}
	if p.HasSite {
		read("--site", site.Site{Store: filling{store.Folder(p.Folder.Site()), fill}, Channel: p.Plan.Channel(), Identity: p.name})
	}
	for _, planned := range p.Plan.Targets {
		if t, err := p.Pipeline().Targets.Open(planned, nil); err != nil {
			unread = errors.Join(unread, fmt.Errorf("%s was not read: %w", planned.Name, err))
		} else if keeper, isSite := t.(target.Site); isSite {
			read(planned.Name, keeper)
		}
	}
	return history.Merge(nil), unread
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
		*run = step.Pipeline().Probe(ctx, probe.IsInstall(), p.repeat, p.baselines[probe.Lane])
	} else {
		run.Errors = []string{err.Error()}
	}
	done(&err)
	if len(run.Builds) > 0 {
		run.Builds[0].FromSite = step.Stored != nil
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
			if kept, err := s.Download(ctx, *probe.Night, lane.Python, step.Folder.Path("stored")); err == nil && len(kept.Wheels) > 0 {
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
