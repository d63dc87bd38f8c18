package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"nightwheel/images"
	"nightwheel/internal/dagger"
	"nightwheel/pipeline/artifacts"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/progress"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/wheel"
)

// Pipeline is one run in the making.
type Pipeline struct {
	Plan     *plan.Plan
	Redactor *report.Redactor

	id      string
	started time.Time
	// secrets are the values of call.Secrets.
	secrets map[string]string
	call    Call
	// home holds the config, and built is what gets built; mostly they are one.
	home, built *tree
	// earlier is the record of the wheels that the call brought, if it did.
	earlier   *report.Run
	artifacts artifacts.Folder

	lanes   []*lane
	swaps   []swap
	site    *localSite
	targets []*target
	shared  *runner.Shared
	runners map[string]runner.Runner
	// broken holds the problems of platforms that only optional jobs use.
	broken map[string]error
	// compiles has a slot for each build that may run at once.
	compiles chan struct{}

	// mu guards the lists of run, and stages. A build or a job is written only by its own goroutine.
	mu     sync.Mutex
	run    report.Run
	stages []stageTime
}

// tree is a checkout, and its snapshot: the tracked files, with a .git that keeps the cache warm.
type tree struct {
	*source.Checkout
	snapshot func() (string, error)
}

// lane is what a run has made of a lane so far.
type lane struct {
	plan.Lane
	result *report.Build

	// builder compiles; runtime is where the result is installed and tested.
	builder, runtime images.Image
	cache            images.Cache

	wheels []*wheel.Wheel
	// compiled is closed when wheels will change no more.
	compiled chan struct{}
	// installed is set once a target's public address has served the wheels.
	installed bool
	// yanked is set once a target's site has kept the lane's variant withdrawn.
	yanked bool
}

// ok is whether all has gone well so far.
func (l *lane) ok() bool { return l.result.Status == "" || l.result.Status == report.Passed }

func (l *lane) failIf(err error) {
	if outcome := job.Outcome(time.Now(), err); err != nil {
		l.result.Status, l.result.Reason = outcome.Status, outcome.Reason
	}
}

type stageTime struct {
	name       string
	start, end time.Time
}

// step shows a part of a stage in the progress display, and times it.
func (p *Pipeline) step(ctx context.Context, stage, subject string, do func(context.Context) error) report.Outcome {
	start := time.Now()
	ctx, done := progress.Start(ctx, p.Redactor, stage+" "+subject)
	err := images.Explain(do(ctx))
	done(&err)

	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.stages, func(s stageTime) bool { return s.name == stage }); i < 0 {
		p.stages = append(p.stages, stageTime{stage, start, time.Now()})
	} else if p.stages[i].end = time.Now(); start.Before(p.stages[i].start) {
		p.stages[i].start = start
	}
	return job.Outcome(start, err)
}

// laneStep is a step of a lane that has not failed yet.
func (p *Pipeline) laneStep(ctx context.Context, stage string, l *lane, do func(context.Context) error) {
	if l.ok() {
		outcome := p.step(ctx, stage, l.Name, do)
		outcome.Seconds += l.result.Seconds
		l.result.Outcome = outcome
	}
}

func (p *Pipeline) warn(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run.Warnings = append(p.run.Warnings, fmt.Sprintf(format, args...))
}

// path is a place in this run's own part of the module's working folder.
func (p *Pipeline) path(parts ...string) string {
	return filepath.Join(append([]string{workdir, p.id}, parts...)...)
}

// workdir is the module's working folder, whose files the engine can read.
var workdir, _ = filepath.Abs(".")

func engineDirectory(local string) *dagger.Directory {
	relative, _ := filepath.Rel(workdir, local)
	return dag.CurrentModule().Workdir(relative)
}

func engineFile(local string) *dagger.File {
	relative, _ := filepath.Rel(workdir, local)
	return dag.CurrentModule().WorkdirFile(relative)
}
