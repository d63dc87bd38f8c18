package call

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/source"
)

func (c *Call) facts(ctx context.Context, cfg *config.Config, opts config.Options) (f plan.Facts, err error) {
	built, own := c.project.Built, c.project.Config
	f = plan.Facts{
		Commit: built.Commit, CommitTime: built.CommitTime, Previous: built.Previous,
		Branch: built.Branch, ConfigBranch: own.Branch,
		Today: c.Started.UTC(), Dirty: built.Dirty || own.Dirty, Locked: c.Lock != nil,
		Publish: c.Publish, HasSite: c.HasSite, Box: c.Box, ConfigPath: c.configPath,
		Secrets: slices.Sorted(maps.Keys(c.Secrets)), Inputs: map[string]plan.Inputs{},
	}
	if c.Part.Name != "" {
		f.Night, f.Partial = cmp.Or(c.Part.Night.ID, c.Folder.id()), c.Part.Partial()
		f.Box.Unused, f.Box.Only = c.Part.Kind() != spread.Test, c.Part.Platform()
	}
	if f.Project, f.Others, err = cfg.ReadProjects(os.DirFS(built.Dir)); err != nil {
		return f, err
	}
	for _, suite := range cfg.Suites {
		f.Inputs[suite.Name] = c.project.Inputs(suite)
	}
	if c.PullRequestText != nil {
		f.PullRequestText = string(c.PullRequestText.Text)
	}
	if built != own {
		f.ConfigCommit = own.Commit
	}
	if cfg.Version.File != "" {
		if f.Project.Version, err = config.ReadVersion(os.DirFS(built.Dir), cfg.Version.File); err != nil {
			return f, err
		}
	}
	if c.Stored.Commit != "" {
		return c.storedFacts(ctx, f)
	}
	f.Date = cmp.Or(opts.Date, f.Today.Format(time.DateOnly))
	if opts.Release {
		return c.releaseFacts(ctx, f, cfg, opts.CI)
	}
	return c.nightlyFacts(ctx, f, cfg.Version)
}

// storedFacts takes the date and the version of what the call has brought.
func (c *Call) storedFacts(ctx context.Context, f plan.Facts) (plan.Facts, error) {
	s := c.Stored
	if name := f.Project.Name; name != "" && s.Project != "" && wheel.Normalize(name) != wheel.Normalize(s.Project) {
		return f, fmt.Errorf("the wheels are of the project %s, but this config builds %s: give the config that built them",
			s.Project, name)
	}
	f.Date, f.Version, f.Tag, f.Dirty, f.Locked =
		s.Date, s.Version, s.Tag, f.Dirty || s.Dirty, f.Locked || c.Resumes && s.Locked
	f.Previous = cmp.Or(f.Previous, s.Previous)
	if !f.IsRelease() {
		return f, nil
	}
	f.Branch = ""
	own, err := c.project.Built.OwnTags(ctx)
	if err == nil && slices.Contains(c.project.Built.Tags, f.Tag) && !slices.Contains(own, f.Tag) {
		err = fmt.Errorf("the wheels are of commit %.7s, and the tag %s has moved since: release it anew", f.Commit, f.Tag)
	}
	return f, err
}

// releaseFacts takes the tag that the call or CI names, since the commit may have others.
func (c *Call) releaseFacts(ctx context.Context, f plan.Facts, cfg *config.Config, ci config.CI) (plan.Facts, error) {
	tags, err := c.project.Built.OwnTags(ctx)
	if err != nil {
		return f, err
	}
	if named := strings.TrimPrefix(cmp.Or(cfg.Source.Ref, ci.Ref), "refs/tags/"); slices.Contains(tags, named) {
		tags = []string{named}
	}
	f.Branch = ""
	f.Tag, f.Version, err = version.Release(tags, cfg.Version.Tags)
	return f, err
}

func (c *Call) nightlyFacts(ctx context.Context, f plan.Facts, settings config.Version) (plan.Facts, error) {
	built := c.project.Built
	day, err := time.Parse(time.DateOnly, f.Date)
	if err != nil {
		return f, err
	}
	if settings.File == "" && len(built.Tags) == 0 && built.Shallow(ctx) {
		f.Project.Version = "" // it would stand in for tags that were only not fetched
	}
	f.Version, err = version.Nightly(version.Inputs{
		Declared: f.Project.Version,
		Format:   settings.Format, Base: settings.Base, TagGlob: settings.Tags,
		Tags: built.Tags, Date: day, Commit: built.Commit, Dirty: f.Dirty,
		Distance: func(tag string) (int, error) { return built.Distance(ctx, tag) },
	})
	return f, err
}

// findConfig gives the path of the config that the caller named, if any.
func (c *Call) findConfig(ctx context.Context) (string, error) {
	if c.Config == nil {
		return "", nil
	}
	return source.PathOf(ctx, c.Folder.Source(), c.Config.Name, c.Config.Text)
}
