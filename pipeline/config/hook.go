package config

import (
	"cmp"
	"time"
)

// Hook is a command that gets the results of a run that publishes.
type Hook struct {
	Name string `toml:"-"`

	// When the hook runs: after each `"build"`, each `"job"`, the `"run"`, or a list of these.
	After []string `toml:"after" enum:"build,job,run" lone:"true"`
	// The text for bash. Required.
	Run string `toml:"run"`
	// The image in which it runs. Default: the first lane's base image.
	Image string `toml:"image" is:"word"`
	// The system packages to add to an image that has apt.
	Apt []string `toml:"apt" is:"word"`
	// The system packages to add to an image that has dnf.
	Dnf []string `toml:"dnf" is:"word"`
	// The requirements that pip adds to the image.
	Pip []string `toml:"pip" is:"requirement"`
	// All that the hook gets of the repository that holds the config.
	Sources []string `toml:"sources" is:"path"`
	// The variables of the command.
	Env map[string]string `toml:"env" is:"variable"`
	// The secrets that the command gets.
	Secrets []Secret `toml:"secrets"`
	// The time that the hook may take.
	Timeout time.Duration `toml:"timeout" min:"1"`
	// Whether the hook's failure fails the run.
	Required bool `toml:"required"`
}

func (d *decoder) hooks(tables *node) []Hook {
	var hooks []Hook
	for _, table := range d.named(tables) {
		hook := Hook{Name: table.key, After: []string{"run"}, Timeout: 10 * time.Minute, Required: true}
		d.into(table, &hook)
		d.require(table, "run")
		if len(hook.After) == 0 {
			d.fail(table.get("after"), "is empty, so the hook would never run; name build, job or run")
		}
		for _, source := range hook.Sources {
			d.exists(table.get("sources"), source)
		}
		hooks = append(hooks, hook)
	}
	return hooks
}

// HookImage is the image of a hook that names none: the first lane's, if that has one.
func (c *Config) HookImage() string { return cmp.Or(c.Lanes[0].RuntimeImage, c.Lanes[0].Image) }
