package pipeline

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/report"
)

// Result is a run that has ended, passed or not.
type Result struct {
	Status    report.Status
	Summary   string
	Artifacts *dagger.Directory
}

// record is the run as it stands, judged.
func (p *Pipeline) record() report.Run {
	run := p.run
	run.Publishes = slices.Clone(run.Publishes)
	for _, t := range p.targets {
		run.Publishes = append(run.Publishes, t.result)
	}
	for _, stage := range p.stages {
		run.Stages = append(run.Stages, report.Stage{Name: stage.name, Seconds: stage.end.Sub(stage.start).Round(time.Millisecond).Seconds()})
	}
	run.Judge()
	run.Seconds = time.Since(p.started).Round(time.Millisecond).Seconds()
	return run
}

// finish writes the reports among the artifacts.
func (p *Pipeline) finish() (*Result, error) {
	run := p.record()
	run.Redact(p.Redactor)
	summary := run.Summary()

	// Redacted already: a second pass could only damage a hash that holds a short secret.
	var problems []error
	write := func(name string, text []byte, err error) {
		path := p.artifacts.Path(name)
		problems = append(problems, err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644))
	}
	write("summary.md", []byte(summary), nil)
	text, err := run.JSON()
	write("run.json", text, err)
	for _, j := range run.Jobs {
		text, err := j.JUnit()
		write("junit/"+strings.ReplaceAll(j.String(), "/", ".")+".xml", text, err)
	}
	builds := run
	builds.Jobs, builds.Publishes, builds.Hooks = nil, nil, nil
	text, err = builds.JSON()
	write("dist/"+buildRecord, text, err)

	site, err := p.site.directory()
	if err := errors.Join(append(problems, err)...); err != nil {
		return nil, p.Redactor.Error(err)
	}
	// The engine copies them only when they are synced, which nightly does not do.
	return &Result{Status: run.Status, Summary: summary, Artifacts: engineDirectory(p.artifacts.Dir).WithDirectory("site", site)}, nil
}
