package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/artifacts"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/version"
)

// Call is what the caller gave.
type Call struct {
	Source                           *dagger.Directory
	Config, EnvFile, PullRequestText *dagger.File
	Flags                            config.Options
	Secrets                          map[string]*dagger.Secret
	Publish                          bool
	// Site is an existing site to add to.
	Site *dagger.Directory

	// Wheels is the result of an earlier build, and Runs the artifacts of earlier runs.
	Wheels *dagger.Directory
	Runs   []*dagger.Directory
}

// Open reads the source and the config, and plans the run. It starts no container.
func Open(ctx context.Context, call Call) (*Pipeline, error) {
	p := &Pipeline{call: call, id: strings.ToLower(rand.Text()), started: time.Now(), secrets: map[string]string{}}
	for name, secret := range call.Secrets {
		value, err := secret.Plaintext(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the secret %s: %w", name, err)
		}
		// GitHub gives an empty text for a secret that is not set.
		if value != "" {
			p.secrets[name] = value
		}
	}
	p.Redactor = report.NewRedactor(slices.Collect(maps.Values(p.secrets))...)
	p.artifacts = artifacts.Folder{Dir: p.path("artifacts"), Redactor: p.Redactor}
	if err := p.plan(ctx); err != nil {
		p.Close()
		return nil, p.Redactor.Error(err)
	}
	p.begin()
	return p, nil
}

// Close deletes the run's files, which the engine would keep. A Directory made from them must be synced first.
func (p *Pipeline) Close() { _ = os.RemoveAll(p.path()) }

func (p *Pipeline) plan(ctx context.Context) error {
	if _, err := p.call.Source.Export(ctx, p.path("home")); err != nil {
		return fmt.Errorf("read the source: %w", err)
	}
	cfg, opts, err := p.readConfig(ctx)
	if err != nil {
		return err
	}
	if p.earlier, err = p.readEarlier(ctx); err != nil {
		return err
	}
	if err := p.checkOut(ctx, cfg.Source, opts); err != nil {
		return err
	}

	facts := plan.Facts{
		Commit: p.built.Commit, CommitTime: p.built.CommitTime, Previous: p.built.Previous, Branch: p.built.Branch, ConfigBranch: p.home.Branch,
		Dirty: p.built.Dirty || p.home.Dirty, Publish: p.call.Publish, Secrets: slices.Sorted(maps.Keys(p.secrets)),
	}
	facts.Project, err = config.ReadProject(os.DirFS(filepath.Join(p.built.Dir, cfg.Source.Dir)))
	usesBackend := slices.ContainsFunc(cfg.Lanes, func(l config.Lane) bool { return l.Wheel && l.Command == "" })
	if err != nil && (usesBackend || !errors.Is(err, config.ErrNoProject)) {
		return err
	}
	if text := p.call.PullRequestText; text != nil {
		if facts.PullRequestText, err = text.Contents(ctx); err != nil {
			return err
		}
	}
	if e := p.earlier; e != nil {
		facts.Date, facts.Version, facts.Dirty = e.Date, e.Version, facts.Dirty || e.Dirty
	} else if facts.Date, facts.Version, err = p.name(ctx, cfg.Version, opts.Date, facts.Dirty); err != nil {
		return err
	}

	if p.Plan, err = plan.New(cfg, opts, facts); err != nil {
		return err
	}
	p.Plan.Warnings = append(p.Plan.Warnings, listed("not built, since git does not track it", p.built.Untracked)...)
	p.Plan.Warnings = append(p.Plan.Warnings, listed("edited since the last commit", p.built.Edited)...)
	return nil
}

func (p *Pipeline) readConfig(ctx context.Context) (*config.Config, config.Options, error) {
	envFile, envErr := readFile(ctx, p.call.EnvFile)
	override, fileErr := readFile(ctx, p.call.Config)
	if err := errors.Join(envErr, fileErr); err != nil {
		return nil, config.Options{}, err
	}
	opts, optsErr := config.ReadOptions(envFile, p.call.Flags)
	cfg, cfgErr := config.Load(os.DirFS(p.path("home")), override, opts)
	return cfg, opts, errors.Join(optsErr, cfgErr)
}

func readFile(ctx context.Context, file *dagger.File) (*config.File, error) {
	if file == nil {
		return nil, nil
	}
	name, err := file.Name(ctx)
	if err != nil {
		return nil, err
	}
	text, err := file.Contents(ctx)
	return &config.File{Name: name, Text: []byte(text)}, err
}

// name gives the run its date, from the one look at the clock that it takes, and its version.
func (p *Pipeline) name(ctx context.Context, v config.Version, given string, dirty bool) (date, nightly string, err error) {
	date = cmp.Or(given, p.started.UTC().Format(time.DateOnly))
	day, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return "", "", err
	}
	nightly, err = version.Nightly(version.Inputs{
		Format: v.Format, Base: v.Base, TagGlob: v.Tags, Tags: p.built.Tags, Date: day, Commit: p.built.Commit, Dirty: dirty,
		Distance: func(tag string) (int, error) { return p.built.Distance(ctx, tag) },
	})
	return date, nightly, err
}

// begin starts the record. A part's status stays empty, which counts as an error, until it has run.
func (p *Pipeline) begin() {
	facts := p.Plan.Facts
	p.run = report.Run{
		Format: report.Format, ID: p.id, Project: facts.Project.Name, Version: facts.Version, Date: facts.Date,
		Commit: facts.Commit, CommitTime: facts.CommitTime, Branch: facts.Branch, Dirty: facts.Dirty,
		Local: p.Plan.Options.Local, Tier: p.Plan.Tier, Warnings: slices.Clone(p.Plan.Warnings), Swapped: map[string]string{},
		Builds: make([]report.Build, len(p.Plan.Lanes)),
	}
	for i, l := range p.Plan.Lanes {
		p.run.Builds[i] = report.Build{Lane: l.Name, Python: l.Python, Variant: l.Variant, Version: l.Version}
		p.lanes = append(p.lanes, &lane{Lane: l, result: &p.run.Builds[i], compiled: make(chan struct{})})
	}
	if e := p.earlier; e != nil {
		p.run.Project = e.Project
		maps.Copy(p.run.Swapped, e.Swapped)
	}
	p.site = p.newLocalSite()
	p.compiles = make(chan struct{}, p.Plan.Config.Parallel)
	p.shared = &runner.Shared{RunID: p.id, ConfigDir: p.home.Dir, Scratch: p.path("images"), Secrets: p.secrets, Redactor: p.Redactor}
	p.runners, p.broken = map[string]runner.Runner{}, map[string]error{}
	for _, j := range p.Plan.Jobs {
		if p.runners[j.ID.Platform] == nil {
			p.runners[j.ID.Platform] = p.shared.For(j.Platform)
		}
	}
}

// listed is a warning that names some paths, or none if there are none.
func listed(what string, paths []string) []string {
	const most = 8
	if len(paths) > most {
		paths = append(paths[:most:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	if len(paths) == 0 {
		return nil
	}
	return []string{what + ": " + strings.Join(paths, ", ")}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
