package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

// Bash is the command that runs a config's text.
func Bash(text string) []string { return []string{"bash", "-e", "-o", "pipefail", "-c", text} }

// suiteSteps are shared by all the jobs of a suite.
type suiteSteps struct{ before, run []Step }

func stepsOf(suites []config.Suite, tier string) map[string]suiteSteps {
	all := map[string]suiteSteps{}
	for _, suite := range suites {
		var before, run []Step
		for _, command := range suite.Before {
			before = append(before, sweep(command, suite)...)
		}
		seen := map[[2]string]bool{}
		for _, command := range flatten(suite, append(slices.Clip(suite.Run), config.Command{Tier: tier}),
			map[string]bool{}) {
			for _, step := range sweep(command, suite) {
				// A name of its own is how a command asks to run again.
				if key := [2]string{step.Name, step.work()}; !seen[key] {
					seen[key], run = true, append(run, step)
				}
			}
		}
		names := nameSet{}
		names.claim(before)
		names.claim(run)
		all[suite.Name] = suiteSteps{before, run}
	}
	return all
}

// flatten puts each tier's commands where it is first named.
func flatten(suite config.Suite, commands []config.Command, included map[string]bool) []config.Command {
	var flat []config.Command
	for _, command := range commands {
		if command.Run != "" || command.List != "" {
			flat = append(flat, command)
		} else if !included[command.Tier] {
			included[command.Tier] = true
			flat = append(flat, flatten(suite, suite.Tiers[command.Tier], included)...)
		}
	}
	return flat
}

// sweep gives a step for each combination of a command's values; the last variable, by name, changes fastest.
func sweep(command config.Command, suite config.Suite) []Step {
	text := cmp.Or(command.Run, command.List)
	steps := []Step{{
		Name:    title(cmp.Or(strings.TrimSpace(command.Name), text)),
		Run:     text,
		Lists:   command.List != "",
		Env:     command.Env,
		Timeout: cmp.Or(command.Timeout, suite.Timeout),
		Retries: *cmp.Or(command.Retries, &suite.Retries),
	}}
	if len(command.Sweep) == 0 {
		return steps
	}
	for _, variable := range slices.Sorted(maps.Keys(command.Sweep)) {
		var wider []Step
		for _, step := range steps {
			for _, value := range command.Sweep[variable] {
				next := step
				next.Sweep = map[string]string{variable: value}
				maps.Copy(next.Sweep, step.Sweep)
				wider = append(wider, next)
			}
		}
		steps = wider
	}
	for i := range steps {
		steps[i].Name += " [" + pairs(steps[i].Sweep) + "]"
	}
	return steps
}

// title is the first line of a text, with a mark if there are more.
func title(text string) string {
	first, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if more {
		return strings.TrimSpace(first) + " ..."
	}
	return first
}

// listed is a command that this step has printed.
func (s Step) listed(line string) Step {
	return Step{Name: line, Run: line, Env: s.Env, Timeout: s.Timeout, Retries: s.Retries}
}

// work is equal for steps that do the same thing.
func (s Step) work() string {
	return fmt.Sprintf("%t %q %q %q", s.Lists, strings.TrimSpace(s.Run), s.Env, s.Sweep)
}

// nameSet counts how often each name was asked for.
type nameSet map[string]int

// claim takes the steps' names, and numbers those that are already taken.
func (taken nameSet) claim(steps []Step) {
	for i := range steps {
		wanted := steps[i].Name
		for taken[steps[i].Name] > 0 {
			taken[wanted]++
			steps[i].Name = fmt.Sprintf("%s (%d)", wanted, taken[wanted])
		}
		taken[steps[i].Name] = 1
	}
}

// Listed gives the job's steps with each one that Lists replaced by the
// commands in its output: one on each line, apart from blank lines, comments
// and repeats. They inherit its variables, timeout and retries. A job can have
// config.MaxCommands steps.
func (j Job) Listed(output func(Step) (string, error)) ([]Step, error) {
	seen, names := map[string]bool{}, nameSet{}
	for _, step := range slices.Concat(j.Before, j.Steps) {
		names[step.Name] = 1
	}
	for _, step := range j.Steps {
		seen[step.work()] = true
	}
	var steps []Step
	for _, step := range j.Steps {
		if !step.Lists {
			steps = append(steps, step)
			continue
		}
		text, err := output(step)
		if err != nil {
			return nil, fmt.Errorf("listing commands with %s: %w", step.Name, err)
		}
		start := len(steps)
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			listed := step.listed(line)
			if line == "" || line[0] == '#' || seen[listed.work()] {
				continue
			}
			if len(steps) >= config.MaxCommands {
				return nil, fmt.Errorf("%s lists more than the limit of %d commands; give each command several tests",
					step.Name, config.MaxCommands)
			}
			seen[listed.work()], steps = true, append(steps, listed)
		}
		names.claim(steps[start:])
	}
	return steps, nil
}
