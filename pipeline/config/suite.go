package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Suite is a list of commands.
type Suite struct {
	Name string `toml:"-"`

	// The commands. All of them run, even after one has failed.
	Run []Command `toml:"run"`
	// The commands that each tier adds to `run`, by the tier's name.
	Tiers map[string][]Command `toml:"tiers" is:"name"`
	// The set-up commands. The first that fails ends the job.
	Before []Command `toml:"before"`
	// The modules that must import. `"!pkg.cuda"` says that this build does not offer that module or any below it,
	// so they need not load; such entries alone leave the default in place.
	// Default: the wheel's top-level packages, apart from `tests` and `test`.
	Imports []string `toml:"imports" is:"module"`
	// The requirements that pip adds for the tests. `".[test]"` or `"NAME[test]"` asks for an extra of tonight's wheel.
	Requires []string `toml:"requires" is:"requirement"`
	// All that a test container gets of the checkout. Write `sources = []` to give it nothing.
	// Default: `tests`, and the test tools' settings.
	Sources []string `toml:"sources" is:"path"` // nil for the default
	// The variables of the commands.
	Env map[string]string `toml:"env" is:"variable"`
	// The secrets that the commands get.
	Secrets []Secret `toml:"secrets"`
	// The files to keep, as globs in the working folder.
	Keep []string `toml:"keep" is:"path"`
	// The JUnit files whose cases count, as globs in the working folder.
	JUnit []string `toml:"junit" is:"path"`
	// The files of benchmark results, as globs in the working folder.
	Metrics []string `toml:"metrics" is:"path"`
	// How much worse than its baseline a result may be, such as `"10%"`. Default: any amount.
	MaxRegression string `toml:"max-regression" is:"percent"`
	// The time that each command may take.
	Timeout time.Duration `toml:"timeout" min:"1"`
	// The time that all commands of a job may take.
	JobTimeout time.Duration `toml:"job-timeout" min:"1"`
	// The pause between SIGINT, SIGTERM and SIGKILL when a command is stopped.
	Grace time.Duration `toml:"grace"`
	// How often a failed command, or a job that ended in an error, is tried again. The most is 100.
	Retries int `toml:"retries" max:"100"`
	// Whether a job ends at its first failure.
	FailFast bool `toml:"fail-fast"`
	// How many containers run each command together.
	Nodes int `toml:"nodes" min:"1" max:"1024"`
	// How many jobs share the suite's commands, or the tests of a single command.
	Shards int `toml:"shards" min:"1" max:"64"`
	// How many GPUs each node gets, while other jobs run on the rest. A job that finds too few GPUs or nodes is skipped.
	// Default: all of a host, which must have one on `"amd"` and `"nvidia"`; on a cluster, one.
	GPUs *int `toml:"gpus"`
	// The platforms on which the suite runs, as globs. Default: all.
	Platforms []string `toml:"platforms" is:"glob"`
	// The lanes that run the suite, as globs. Default: all.
	Lanes []string `toml:"lanes" is:"glob"`
	// The earlier suites that must pass for the same lane.
	// One that runs on the same platform must pass there, and any other on all of its platforms.
	Needs []string `toml:"needs"`
	// Whether a failure or a skip blocks promotion.
	Required bool `toml:"required"`
	// Whether the suite runs in the image that a registry target pushes, with the wheel already installed.
	InRuntimeImage bool `toml:"in-runtime-image"`
}

// AllowedLoss is max-regression as a share, or 0.
func (s Suite) AllowedLoss() float64 {
	percent, _ := strconv.ParseFloat(strings.TrimRight(s.MaxRegression, " %"), 64)
	return percent / 100
}

// Command is a string for bash, or a table with one of run, list and tier.
type Command struct {
	// The text for bash.
	Run string `toml:"run"`
	// A command that prints commands, one on each line. Blank lines and lines that start with `#` are ignored.
	// It runs in the full checkout, before the wheel is installed, with no GPU and no secrets.
	List string `toml:"list"`
	// A tier of the same suite, whose commands stand here.
	Tier string `toml:"tier"`
	// What reports call the command. Default: its text.
	Name string `toml:"name"`
	// The command's own variables.
	Env map[string]string `toml:"env" is:"variable"`
	// The time that the command may take. Default: the suite's.
	Timeout time.Duration `toml:"timeout" min:"1"`
	// How often the command is tried again. Default: the suite's.
	Retries *int `toml:"retries" max:"100"`
	// Variables and their values.
	// The command runs once for each combination, under a name such as `bench [kernel=a tokens=64]`.
	Sweep map[string][]string `toml:"sweep" is:"variable"`
}

// Shorthand names the key that a plain string stands for.
func (Command) Shorthand() string { return "run" }

// test is the [test] table.
type test struct {
	Suite
	// The tier that a full run takes. Only `[test]` takes this key, and a config with `tiers` needs it.
	Tier string `toml:"tier"`
}

func defaultTest() test {
	return test{Suite: Suite{
		Timeout: 30 * time.Minute, JobTimeout: 6 * time.Hour, Grace: 10 * time.Second, Nodes: 1, Shards: 1, Required: true,
	}}
}

// Tiers names the tiers that any suite has.
func (c *Config) Tiers() []string {
	var tiers []string
	for _, suite := range c.Suites {
		tiers = slices.AppendSeq(tiers, maps.Keys(suite.Tiers))
	}
	slices.Sort(tiers)
	return slices.Compact(tiers)
}

// suites gives the named suites or, with none, the one that [test] describes.
func (d *decoder) suites(root *node, base Suite, platforms []string) []Suite {
	var suites []Suite
	add := func(suite Suite, from layers) {
		suite.Platforms = d.choose(from.origin("platforms"), "platform", suite.Platforms, platforms)
		suite.Lanes = d.choose(from.origin("lanes"), "lane", suite.Lanes, d.laneNames)
		earlier := names(suites, func(s Suite) string { return s.Name })
		for _, need := range suite.Needs {
			if !slices.Contains(earlier, need) {
				d.unknown(from.origin("needs"), "earlier suite", need, earlier)
			}
		}
		if own := from[len(from)-1]; own.has("max-regression") && len(suite.Metrics) == 0 {
			d.fail(own.get("max-regression"), "has nothing to judge: name the benchmark's files in metrics")
		}
		d.commands(suite, from)
		suites = append(suites, suite)
	}
	inherited := layers{root.get("test")}
	for _, table := range d.named(root.get("suites")) {
		suite := base
		suite.Name = table.key
		d.into(table, &suite)
		add(suite, inherited.with(table))
	}
	if len(suites) == 0 {
		base.Name = "imports"
		if len(base.Run)+len(base.Tiers) > 0 {
			base.Name = "tests"
		}
		add(base, inherited)
	}
	return suites
}

// commands checks all the commands of a suite.
func (d *decoder) commands(suite Suite, from layers) {
	tiers := slices.Sorted(maps.Keys(suite.Tiers))
	total := 0
	check := func(list *node, commands []Command) {
		for i, command := range commands[:min(len(commands), len(list.items))] {
			d.command(list.items[i], command, tiers)
			if total += command.combinations(); total > MaxCommands {
				d.fail(list, "suite %s has more than the limit of %d commands, with sweeps expanded", suite.Name, MaxCommands)
				return
			}
		}
	}
	check(from.origin("run"), suite.Run)
	check(from.origin("before"), suite.Before)
	if slices.ContainsFunc(suite.Before, func(c Command) bool { return c.List != "" || c.Tier != "" }) {
		d.fail(from.origin("before"), "takes plain commands; list and tier belong in run and tiers")
	}
	done := map[string]bool{}
	for _, tier := range tiers {
		list := from.origin("tiers", tier)
		check(list, suite.Tiers[tier])
		if cycle := suite.cycle(tier, done); cycle != nil {
			d.fail(list, "tiers include each other in a cycle: %s", strings.Join(cycle, " -> "))
		}
	}
}

func (d *decoder) command(n *node, c Command, tiers []string) {
	given := slices.DeleteFunc([]string{c.Run, c.List, c.Tier}, func(text string) bool {
		return strings.TrimSpace(text) == ""
	})
	_, known := slices.BinarySearch(tiers, c.Tier)
	switch {
	case len(given) != 1:
		d.fail(n, "a command needs exactly one of run, list and tier")
	case c.Tier != "" && len(n.items) > 1:
		d.fail(n, "tier takes no other keys beside it; set them on that tier's commands")
	case c.Tier != "" && !known:
		d.unknown(n.get("tier"), "tier", c.Tier, tiers)
	case c.List != "" && len(c.Sweep) > 0:
		d.fail(n.get("sweep"), "cannot stand beside list; let the script print each combination")
	case c.combinations() == 0:
		d.fail(n.get("sweep"), "has a variable with no values, so the command would never run")
	}
}

// combinations counts how often a command runs, up to just past the limit.
func (c Command) combinations() int {
	count := 1
	for _, values := range c.Sweep {
		count = min(count*len(values), MaxCommands+1)
	}
	return count
}

// cycle gives a chain of tiers that starts at tier and comes back to one of
// them. In done, a tier is false while it is on the chain, and true after.
func (s Suite) cycle(tier string, done map[string]bool) []string {
	if finished, seen := done[tier]; finished {
		return nil
	} else if seen {
		return []string{tier}
	}
	done[tier] = false
	defer func() { done[tier] = true }()
	for _, command := range s.Tiers[tier] {
		if rest := s.cycle(command.Tier, done); rest != nil {
			return append([]string{tier}, rest...)
		}
	}
	return nil
}
