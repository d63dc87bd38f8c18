package call

import (
	"context"
	"slices"

	"nightwheel/pipeline"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/memory"
	"nightwheel/pipeline/job/hook"
	"nightwheel/pipeline/job/launch"
	"nightwheel/pipeline/job/suite"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/pages"
)

// Pipeline gives a function's work with the real stages.
func (c *Call) Pipeline(function work.Function) (pipeline.Pipeline, error) {
	w, err := function(work.Call{Plan: c.Plan, Stored: c.Stored, Part: c.Part, Artifacts: c.artifacts()})
	if err != nil {
		return pipeline.Pipeline{}, err
	}
	return c.wire(w), nil
}

// Inspector gives the pipeline for a function that goes through no run, such as doctor.
func (c *Call) Inspector() pipeline.Pipeline {
	p, _ := c.Pipeline(work.Inspect) // which refuses nothing
	return p
}

func (c *Call) wire(w work.Work) pipeline.Pipeline {
	p := w.Plan
	id := c.Folder.id()
	shared := &runner.Shared{
		RunID: id, ConfigDir: c.project.Config.Dir, Scratch: c.Folder.Path("images"),
		Secrets: c.Secrets, Redactor: c.Redactor, Share: p.Options.Share,
	}
	runners := map[string]runner.Runner{}
	for _, job := range p.Jobs {
		if runners[job.ID.Platform] == nil {
			runners[job.ID.Platform] = kinds.Runner(job.Platform, c.Box.Socket, shared)
		}
	}
	launcher := launch.Launcher{
		Engine:  kinds.Runner(config.LocalPlatform(), false, shared),
		Secrets: c.Secrets, Artifacts: c.artifacts(), Scratch: c.Folder.Path(),
	}
	means := target.Means{
		RunID: id, Identity: c.name, Plan: c.Plan, Project: c.project,
		Engine: c.Engine, Launcher: launcher, Secrets: c.Secrets, Scratch: c.Folder.Path("targets"),
	}

	return pipeline.Pipeline{
		ID: id, Started: c.Started, Work: w, Steps: &pipeline.Steps{Redactor: c.Redactor},
		Git: c.project.Built, Memory: c.memory, Artifacts: c.artifacts(),
		Builder: build.Builder{
			RunID: id, Facts: p.Facts, Project: c.project, Name: c.name,
			Restamp: p.Config.Version.Restamp, ClearCache: p.Options.ClearCache,
			Lock: c.lock(), Unfinished: c.Part.Name != "", Remote: c.remote, Cluster: p.Config.Cache.Cluster,
			Engine: c.Engine, Secrets: c.Secrets, Artifacts: c.artifacts(), Scratch: c.Folder.Path("builds"),
		},
		Tester:     suite.Tester{RunID: id, Facts: p.Facts, Project: c.project, Launcher: launcher, Runners: runners},
		HookRunner: hook.Caller{DefaultImage: p.Config.HookImage(), Project: c.project, Engine: c.Engine, Launcher: launcher},
		Targets:    means,
		Site:       c.ownSite(means),
	}
}

func (c *Call) memory(lanes []build.Lane) pipeline.NightStore {
	m := memory.Memory{Project: wheel.Normalize(c.name), RunID: c.Folder.id(), Remote: c.remote, Scratch: c.Folder.Path()}
	if i := slices.IndexFunc(lanes, func(lane build.Lane) bool { return lane.Runtime.Exists() }); i >= 0 {
		m.Image = lanes[i].Runtime
	}
	return m
}

func (c *Call) ownSite(means target.Means) pipeline.OwnSite {
	switch {
	case !c.HasSite:
		return pages.NewOwn(c.Folder.Site(), "", means)
	case len(c.Plan.Unfit()) > 0:
		return unpublished{pages.NewOwn(c.Folder.Path("unpublished"), "", means), pages.NewOwn(c.Folder.Site(), "", means)}
	}
	return pages.NewOwn(c.Folder.Site(), c.Plan.Config.Site.URL, means)
}

// unpublished serves a build that may not go onto the caller's site. The caller never gets it, so it offers no command.
type unpublished struct {
	*pages.Own
	brought history.Store
}

func (u unpublished) Nights(ctx context.Context, count int) (history.Nights, error) {
	return u.brought.Nights(ctx, count)
}

func (u unpublished) Conclude(
	ctx context.Context, staged []target.Staged, verdict gate.Verdict,
) (target.Concluded, error) {
	done, err := u.Own.Conclude(ctx, staged, verdict)
	done.Install = nil
	return done, err
}
