package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/pages"
	"nightwheel/pipeline/target/site"
)

// openForYank reads only the config and the project's name, so that no state of the checkout can stop a yank.
func (c *Call) openForYank(ctx context.Context) error {
	opts, optsErr := config.ReadOptions(c.EnvFile, c.Flags)
	cfg, cfgErr := kinds.All.Load(assumeFiles{FS: os.DirFS(c.Folder.Source())}, c.Config, opts)
	if err := errors.Join(optsErr, cfgErr); err != nil {
		return err
	}
	c.Plan = &plan.Plan{Config: cfg, Options: opts, Facts: plan.Facts{Secrets: slices.Sorted(maps.Keys(c.Secrets))}}
	c.Plan.Facts.Project.Name, c.name = c.projectName(ctx, cfg.Source)
	return nil
}

// projectName gives what it can learn of the project's name, and of its identity on a site.
// With neither, a site finds a version as long as only one project has it.
func (c *Call) projectName(ctx context.Context, s config.Source) (name, identity string) {
	dir := c.Folder.Source()
	if s.Submodules = []string{}; s.Repo == "" {
		s.Ref, s.Follow = "", ""
	}
	opened, gitErr := project.Open(ctx, dir, project.Request{Source: s, Token: c.Secrets.Token(s.Token)})
	if gitErr == nil {
		dir = opened.Built.Dir
	} else if s.Repo != "" {
		return "", ""
	}
	read, err := config.ReadProject(os.DirFS(filepath.Join(dir, s.Dir)))
	if read.Name != "" || err != nil || gitErr != nil {
		return read.Name, read.Name
	}
	// Without an origin's address the alias rests on the first commit, which a shallow clone lacks.
	if repository, _ := source.Identity(ctx, opened.Built.Dir); opened.Built.Shallow(ctx) &&
		!strings.Contains(repository, "/") {
		return "", ""
	}
	if alias, err := opened.Alias(ctx); err == nil {
		return "", alias
	}
	return "", ""
}

// meansFor opens targets at the channel of nightlies or of releases.
func (c *Call) meansFor(kind, version string) target.Means {
	p := *c.Plan
	if kind == config.Releases {
		p.Facts.Tag = cmp.Or(version, kind)
	}
	return target.Means{Identity: c.name, Plan: &p, Secrets: c.Secrets, Scratch: c.Folder.Path("targets")}
}

var channelKinds = []string{config.Nightlies, config.Releases}

// Yank withdraws a version from the sites among the config's targets, and says what it did to each.
func (c *Call) Yank(ctx context.Context, version, reason string) (string, error) {
	if c.Plan.Options.CI.PullRequest() {
		return "", errors.New("a pull request may not yank")
	}
	channels, left := c.channels(version)
	done, err := target.Yank(ctx, channels, version, reason)
	text := strings.Join(append(left, done...), "\n")
	if errors.Is(err, site.ErrNoSuchBuild) {
		err = fmt.Errorf("no git, s3 or github target has that build; for a folder, use yank-site: %w", err)
	}
	if err != nil {
		return "", errors.Join(err, errors.New(text))
	}
	return text, nil
}

// channels gives those of the sites that this call may write to, and a line for each target that it leaves alone.
func (c *Call) channels(version string) (channels []target.Channel, left []string) {
	from := c.Plan.Options.CI.Repository
	for _, settings := range c.Plan.Config.Targets {
		if _, takesBuilds := settings.Keys.(target.Keys[target.Target]); !takesBuilds {
			continue
		}
		if from != "" && settings.Repository != "" && !strings.EqualFold(from, settings.Repository) {
			left = append(left, settings.Name+": left as it is; it takes only runs of "+settings.Repository)
			continue
		}
		planned := plan.Target{Target: settings}
		for _, kind := range channelKinds {
			opened, err := c.meansFor(kind, version).Open(planned, nil)
			yanker, isSite := opened.(target.Yanker)
			if err == nil && !isSite {
				left = append(left, settings.Name+": left as it is; withdraw it with that service's own tools")
				break
			}
			channels = append(channels, target.Channel{
				Target: settings.Name, Kind: kind, Takes: slices.Contains(settings.Takes, kind),
				Site: yanker, Err: cmp.Or(c.Plan.Opens(planned), err),
			})
		}
	}
	return channels, left
}

// YankSite withdraws a version from the site that the caller brought, and says what it did.
func (c *Call) YankSite(ctx context.Context, version, reason string) (string, error) {
	var channels []target.Channel
	for _, kind := range channelKinds {
		means := c.meansFor(kind, version)
		_, absent := os.Stat(filepath.Join(c.Folder.Site(), means.Plan.Channel()))
		own := pages.NewOwn(c.Folder.Site(), c.Plan.Config.Site.URL, means)
		channels = append(channels, target.Channel{Target: "the site", Kind: kind, Takes: absent == nil, Site: own})
	}
	if !slices.ContainsFunc(channels, func(c target.Channel) bool { return c.Takes }) {
		return "", errors.New("--site has no channel of this project: give the folder that holds nightly/ or release/")
	}
	done, err := target.Yank(ctx, channels, version, reason)
	return strings.Join(done, "\n"), err
}
