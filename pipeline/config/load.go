package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"nightwheel/pipeline/plan/version"
)

const (
	configFile  = "nightwheel.toml"
	projectFile = "pyproject.toml"
)

// layout is the config of a project's nightly release.
type layout struct {
	// What is built.
	Source Source `toml:"source"`
	// How the nightly's version is made.
	Version Version `toml:"version"`
	// Settings for every lane; a lane may set any of them itself.
	Build build `toml:"build"`
	// A lane for each combination of variant, Python and any other axes.
	Matrix matrix `toml:"matrix"`
	// Lanes by name. A lane is one build: an image and a Python.
	Lanes map[string]Lane `toml:"lanes" is:"name"`
	// Platforms by name. A platform is where tests run.
	Platforms map[string]Platform `toml:"platforms" is:"name"`
	// Settings for every suite; a suite may set any of them itself.
	Test test `toml:"test"`
	// Suites by name, in the order that they run. A suite is a list of commands.
	Suites map[string]Suite `toml:"suites" is:"name"`
	// How the pages are laid out and reached.
	Site Site `toml:"site"`
	// Where the compiler caches outlive the engine.
	Cache Cache `toml:"cache"`
	// Places to publish to, by name.
	Publish map[string]Target `toml:"publish" is:"name"`
	// Packages in the image that a run may swap for another ref, by name.
	Dependencies map[string]Dependency `toml:"dependencies" is:"name"`
	// Commands that get the results of a run that publishes, by name.
	Hooks map[string]Hook `toml:"hooks" is:"name"`
}

func defaultLayout() layout {
	return layout{
		Source:  Source{Dir: "."},
		Version: Version{Format: version.DefaultFormat},
		Site: Site{
			Channel: "nightly", Branches: []string{"main", "master"}, KeepDays: 30, Health: true,
			Tries: 40, Pause: 15 * time.Second,
		},
		Cache: defaultCache(),
		Build: defaultBuild(),
		Test:  defaultTest(),
	}
}

// Load reads override if there is one, else the checkout's nightwheel.toml,
// else [tool.nightwheel] in its pyproject.toml, else nothing. Options that
// replace keys are applied. The error lists all that is wrong.
func (k Kinds) Load(checkout fs.FS, override *File, opts Options) (*Config, error) {
	root, err := find(checkout, override)
	if err != nil {
		return nil, err
	}
	d := &decoder{checkout: checkout, axes: ownAxes(root.get("matrix"))}
	file := defaultLayout()
	d.into(root, &file)
	d.replaceKeys(&file, opts)

	cfg := &Config{
		File:     root.file,
		Source:   file.Source,
		Version:  file.Version,
		Site:     file.Site,
		Cache:    file.Cache,
		Parallel: file.Build.Parallel,
		RunsOn:   file.Build.RunsOn,
		Tier:     file.Test.Tier,
	}
	cfg.Lanes, cfg.DefaultLanes = d.lanes(root, file)
	if dirs := cfg.Dirs(); len(dirs) > 0 && !slices.Contains(dirs, cfg.Source.Dir) {
		cfg.Source.Dir = dirs[0]
	}
	for _, lane := range cfg.Lanes {
		if !lane.IsCompanion {
			d.laneNames = append(d.laneNames, lane.Name)
		}
	}
	cfg.Platforms = d.platforms(root.get("platforms"), k.Runners)
	cfg.Suites = d.suites(root, file.Test.Suite, cfg.PlatformNames())
	cfg.Targets = d.targets(root.get("publish"), k.Targets, cfg.Site, opts.CI)
	cfg.Dependencies = d.dependencies(root.get("dependencies"))
	cfg.Hooks = d.hooks(root.get("hooks"))
	d.checkCache(root.get("cache"))
	cfg.Cache.Cluster = d.cluster(root.get("cache", "sccache-config"), cfg.Cache.SccacheConfig)

	switch tier, tiers := root.get("test", "tier"), cfg.Tiers(); {
	case cfg.Tier == "" && len(tiers) > 0:
		d.fail(tier, "is required once a suite has tiers; name the one that a full run takes, such as %q", tiers[0])
	case cfg.Tier != "" && !slices.Contains(tiers, cfg.Tier):
		d.unknown(tier, "tier", cfg.Tier, tiers)
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return cfg, nil
}

// find gives the table that holds the settings; it is absent if there are none.
func find(checkout fs.FS, override *File) (*node, error) {
	file := override
	if file == nil {
		var err error
		if file, err = readFile(checkout, configFile); errors.Is(err, fs.ErrNotExist) {
			file, err = readFile(checkout, projectFile)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return &node{}, nil
		} else if err != nil {
			return nil, err
		}
	}
	root, err := parse(file)
	if err != nil {
		return nil, err
	}
	switch table := root.get("tool", "nightwheel"); {
	case !table.absent() && file.Name != configFile:
		return table, nil
	case !table.absent():
		return nil, fmt.Errorf("%v: in this file, keys go without the tool.nightwheel prefix", table)
	case path.Base(file.Name) != projectFile:
		return root, nil
	case override != nil:
		return nil, fmt.Errorf("%s has no [tool.nightwheel] table; add one, or leave out --config", file.Name)
	}
	return &node{}, nil
}

// NamesRunners is whether it has runs-on anywhere.
func (c *Config) NamesRunners() bool {
	return len(c.RunsOn) > 0 || slices.ContainsFunc(c.Lanes, func(l Lane) bool { return len(l.RunsOn) > 0 }) ||
		slices.ContainsFunc(c.Platforms, func(p Platform) bool { return len(p.RunsOn) > 0 })
}

// LaneNames names the lanes.
func (c *Config) LaneNames() []string { return names(c.Lanes, func(l Lane) string { return l.Name }) }

// PlatformNames names the platforms.
func (c *Config) PlatformNames() []string {
	return names(c.Platforms, func(p Platform) string { return p.Name })
}

// SuiteNames names the suites.
func (c *Config) SuiteNames() []string {
	return names(c.Suites, func(s Suite) string { return s.Name })
}
