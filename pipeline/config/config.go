// Package config reads a project's settings. What it hands out is complete:
// defaults are filled in, matrices are expanded, and every lane and suite
// holds what it inherits. A nil list means the default, an empty one none.
//
// Struct tags say what a key takes, to the decoder and the JSON schema alike:
// "is" names a rule, "enum" lists the values, "min" and "max" bound a number,
// and "lone" lets one value stand for a list. On a table, "is" and "enum" are about its keys.
package config

import (
	"time"

	"github.com/docker/go-units"
)

// Limits, all far above real use.
const (
	// MaxFileSize bounds a config, a pyproject.toml and an env file.
	MaxFileSize Size = 256 << 10
	// MaxNames bounds the lanes, and each other kind of named table.
	MaxNames = 256
	// MaxCommands bounds a suite's commands, with sweeps expanded.
	MaxCommands = 10_000
)

// Config is a project's nightwheel.toml, or its [tool.nightwheel] table.
// Named things keep the order of the file.
type Config struct {
	// File is where the settings came from; empty if the project has none.
	File string

	Source  Source
	Version Version
	Site    Site
	Cache   Cache
	// Parallel is how many lanes compile at once: build.parallel.
	Parallel int
	// RunsOn is the CI runner of all that names none: build.runs-on.
	RunsOn []string
	// Tier is the tier that a full run takes: test.tier.
	Tier string
	// DefaultLanes is whether the project left the choice of Pythons to nightwheel.
	DefaultLanes bool

	Lanes        []Lane
	Platforms    []Platform
	Suites       []Suite
	Targets      []Target
	Dependencies []Dependency
	Hooks        []Hook
}

// Source says what is built.
type Source struct {
	// The folder that holds pyproject.toml or setup.py.
	Dir string `toml:"dir" is:"path"`
	// The submodules that must be present. Default: all.
	Submodules []string `toml:"submodules" is:"path"`
	// The HTTP(S) address of another repository to build. Default: the checkout.
	Repo string `toml:"repo" is:"url"`
	// The branch, tag or commit to build. Default: `HEAD`.
	Ref string `toml:"ref" is:"ref"`
	// A regular expression that finds the commit to build in the message of the newest commit of `ref`.
	Follow string `toml:"follow" is:"regexp"`
	// The secret that opens `repo`.
	Token string `toml:"token" is:"secret"`
}

// Version says how the nightly's version is made.
type Version struct {
	// The nightly's version, as a template of `{next}`, `{base}`, `{date}`, `{sha}` and `{distance}`.
	Format string `toml:"format" is:"version-format"`
	// The last release, from which `{next}` is counted. Default: the highest tag.
	Base string `toml:"base"`
	// A file that holds the project's version, alone or as `__version__ = "1.2.0"`.
	// Default: a static `version` in pyproject.toml.
	File string `toml:"file" is:"path"`
	// A glob for the tags that count as releases. Default: all.
	Tags string `toml:"tags" is:"glob"`
	// Whether the version is written into wheels whose build ignores the pretend version.
	Restamp bool `toml:"restamp"`
}

// Site says how the pages are laid out and reached.
type Site struct {
	// The site's top folder for nightlies. Releases go to the folder `release`.
	Channel string `toml:"channel" is:"name"`
	// The public address of the folder that holds the channel.
	URL string `toml:"url" is:"url"`
	// The branches whose nightlies are promoted on a site that you serve yourself,
	// as globs in which `*` does not cross `/`.
	Branches []string `toml:"branches" is:"glob"`
	// How many days a build is kept. Write `0` to keep all.
	KeepDays int `toml:"keep-days"`
	// Whether the site has the health page, with a year of results, metrics and commit subjects.
	Health bool `toml:"health"`
	// How often the install from `url` is tried while that address catches up.
	Tries int `toml:"tries" min:"1"`
	// The pause between those tries.
	Pause time.Duration `toml:"pause"`
}

// Size is a number of bytes. Its units are powers of 1024, however they are spelled.
type Size int64

func (s Size) String() string { return units.BytesSize(float64(s)) }
