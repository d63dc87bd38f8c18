package suite

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/container"
)

// maxList is as much as ends.py passes on uncut.
const maxList = 8 << 20

// list runs a command that prints a job's commands: on the engine, with no GPU, in the checkout with its history.
func (t Tester) list(
	ctx context.Context, j plan.Job, step plan.Step, image images.Image, variables map[string]string,
) (string, error) {
	const configDir = "/nightwheel/config"
	facts := maps.Clone(variables)
	facts["NIGHTWHEEL_SUITE"], facts["NIGHTWHEEL_PLATFORM"], facts["NIGHTWHEEL_CONFIG_DIR"] =
		j.ID.Suite, j.ID.Platform, configDir
	env, inherited := maps.Clone(facts), image.Inherited(ctx)
	for _, more := range []map[string]string{j.Env, step.Env} {
		maps.Copy(env, plan.Expand(more, facts, func(name string) string { return cmp.Or(env[name], inherited(name)) }))
	}

	config, err := t.Project.Config.WithoutCredentials(ctx)
	if err != nil {
		return "", err
	}
	built, err := t.Project.Built.WithoutCredentials(ctx)
	if err != nil {
		return "", err
	}
	timeout := fmt.Sprint(cmp.Or(step.Timeout, j.Suite.Timeout).Seconds())
	command := images.Ends.Around(container.Command{
		Args: plan.Bash(step.Run), Env: env,
		Mounts: map[string]string{configDir: config},
	}, "timeout", "--verbose", "--kill-after=10", timeout)
	checkout := container.Change{Mounts: map[string]string{build.SourceDir: built}, Workdir: new(build.SourceDir)}
	out, err := image.With(checkout).With(container.Fresh(t.RunID)).Run(images.InLane(command)).Stdout(ctx)
	if err != nil {
		return "", fmt.Errorf("the list %q failed: %w", step.Run, err)
	}
	if len(out) > maxList {
		return "", fmt.Errorf("the list %q printed more than %d MiB: it must print only commands, one on a line",
			step.Run, maxList>>20)
	}
	return out, nil
}
