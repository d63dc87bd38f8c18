// Package call turns what a caller gave into a plan, and wires up the real stages for it.
package call

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/secret"
	"nightwheel/pipeline/sys/words"
)

// Folder is a call's own working folder, and says where its parts lie.
type Folder string

// NewFolder names one below dir. Its name is the run's id.
func NewFolder(dir string) Folder { return Folder(filepath.Join(dir, strings.ToLower(rand.Text()))) }

func (f Folder) id() string { return filepath.Base(string(f)) }

// Path is a place in it.
func (f Folder) Path(parts ...string) string {
	return filepath.Join(string(f), filepath.Join(parts...))
}

// Remove deletes it. A large checkout takes seconds for that, so its parts go side by side.
func (f Folder) Remove() {
	parts, _ := filepath.Glob(f.Path("*", "*"))
	var group errgroup.Group
	group.SetLimit(8)
	for _, part := range parts {
		group.Go(func() error { return os.RemoveAll(part) })
	}
	_ = group.Wait()
	_ = os.RemoveAll(f.Path())
}

// Source is where the caller's checkout is expected.
func (f Folder) Source() string { return f.Path("source") }

// Artifacts is where a run's artifacts are, less the site.
func (f Folder) Artifacts() string { return f.Path("artifacts") }

// Site is where a run's site is: a new one, or the copy of one that the caller brought.
func (f Folder) Site() string { return f.Path("site") }

// Cache is where the copy of a cache that the caller brought is.
func (f Folder) Cache() string { return f.Path("cache") }

// Inputs are what the caller gave, as values and as local files.
type Inputs struct {
	Folder  Folder
	Started time.Time
	Engine  container.Engine
	Secrets config.Secrets

	Config, EnvFile, PullRequestText *config.File
	Flags                            config.Options
	Publish                          bool
	Box                              plan.Box
	// HasSite and HasCache are whether the caller brought the folder's Site and Cache.
	HasSite, HasCache bool
	// CacheFault is why that cache could not be copied in.
	CacheFault error
	// Stored is the wheels or the runs of earlier calls, if the caller brought some.
	Stored stored.Runs
	// Resumes is set if the call carries those on: with their tier, and with the images and packages that they record.
	Resumes bool
	// Part is set if the night is spread over CI.
	Part spread.Part
	// Lock is the inventory of the run that --locked names.
	Lock inventory.Lanes
	// ForYank is set for a call that only withdraws a build, and plans no run.
	ForYank bool
	// BuildsNothing is set for a call that only tells about a run, and so can do without submodules.
	BuildsNothing bool
	// WorkingTree takes the untracked files too.
	WorkingTree bool
	// RunSelf starts this program with a volume at LastRunPath. Without it no run is kept.
	RunSelf func(ctx context.Context, volume string, args []string) error
}

// Call is a planned call.
type Call struct {
	Inputs
	Plan     *plan.Plan
	Redactor *secret.Redactor
	// Lacks says what a build would miss in the checkout, for a call that builds nothing. The plan's warnings have it too.
	Lacks []string

	scanner *secret.Scanner
	project project.Project
	// configPath is found once, since the steps of a bisection do not have the caller's checkout.
	configPath string
	// name is the project's, or its alias.
	name   string
	remote *cache.Remote
}

// Open reads the source and the config, and plans the run. It starts no container.
func Open(ctx context.Context, in Inputs) (*Call, error) {
	c := &Call{Inputs: in, Redactor: secret.NewNamedRedactor(in.Secrets)}
	if err := c.open(ctx); err != nil {
		return nil, c.Redactor.Error(err)
	}
	return c, nil
}

func (c *Call) open(ctx context.Context) (err error) {
	if c.ForYank {
		return c.openForYank(ctx)
	}
	opts, optsErr := config.ReadOptions(c.EnvFile, c.Flags)
	opts.Release = opts.Release || c.Stored.Tag != ""
	cfg, cfgErr := c.loadConfig(ctx, opts)
	if err := errors.Join(optsErr, cfgErr); err != nil {
		return err
	}
	if c.Resumes {
		opts.Tier = cmp.Or(opts.Tier, c.Stored.Tier)
	}
	request := project.Request{Source: cfg.Source, Token: c.Secrets.Token(cfg.Source.Token), CIRef: opts.CI.Ref}
	if c.Stored.Commit != "" {
		if opts.Release && c.Stored.Tag == "" {
			return fmt.Errorf("the wheels are those of the nightly %s: build them with --release too", c.Stored.Version)
		}
		request.Commit, request.Branch = c.Stored.Commit, c.Stored.Branch
	}
	if c.project, err = project.Open(ctx, c.Folder.Source(), request); err != nil {
		return err
	}
	if err := c.checkCheckout(); err != nil {
		return err
	}
	if c.WorkingTree {
		if c.project, err = c.project.WithWorkingTree(ctx, cfg); err != nil {
			return err
		}
	}
	if c.configPath, err = c.findConfig(ctx); err != nil {
		return err
	}
	facts, err := c.facts(ctx, cfg, opts)
	if err != nil {
		return errors.Join(err, c.project.Built.CheckSubmodules()) // the version or the project may lie in one
	}
	if c.name = facts.Project.Name; c.name == "" {
		if c.name, err = c.project.Alias(ctx); err != nil {
			return err
		}
	}
	if c.Plan, err = plan.New(cfg, opts, facts); err != nil {
		return err
	}
	c.scanner, c.remote = c.scannerFor(c.Secrets), c.remoteCache()

	for _, lane := range c.Plan.Lanes {
		if _, recorded := c.Lock.Find(lane.Name); c.Lock != nil && !recorded {
			return fmt.Errorf("the run of --locked has no lane %s: leave it out with --lanes", lane.Name)
		}
	}

	c.Plan.Warnings = append(c.Plan.Warnings, c.Lacks...)
	warn := func(what string, items []string) {
		if len(items) > 0 {
			c.Plan.Warnings = append(c.Plan.Warnings, what+": "+words.Few(8, items))
		}
	}
	warn("not built, since git does not track it", c.project.Built.Untracked)
	if !c.WorkingTree {
		warn("edited since the last commit", c.project.Built.Edited)
	}
	warn("too short or common to be looked for in wheels and images, so give it a random value", c.unsearchable())
	if c.HasSite {
		warn("the existing site is left as it was", c.Plan.Unfit())
	}
	return nil
}

// lock is the night whose images and packages the call takes, if there is one.
func (c *Call) lock() inventory.Lanes {
	if c.Lock == nil && c.Resumes {
		return c.Stored.Inventory()
	}
	return c.Lock
}

func (c *Call) artifacts() artifacts.Folder {
	return artifacts.Folder{Dir: c.Folder.Artifacts(), Redactor: c.Redactor.ForData(), Scanner: c.scanner}
}
