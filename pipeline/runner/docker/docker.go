// Package docker is the runtime of hosts that have docker or podman.
package docker

import (
	"cmp"
	"context"
	"embed"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/container"
)

//go:embed *.sh
var scripts embed.FS

var (
	accessScript = container.Embedded(scripts, "access.sh")
	pullScript   = container.Embedded(scripts, "pull.sh")
)

// Runtime is that of one platform.
type Runtime struct {
	*runner.Shared
	Platform config.Platform
}

// Check looks for what would keep the user from starting a container with that kind of GPU.
func (r Runtime) Check(ctx context.Context, h *remote.Host, gpu string) (findings []runner.Finding) {
	p := r.Platform
	if _, err := h.Output(ctx, p.Runtime, "ps", "--quiet"); err != nil {
		return []runner.Finding{
			runner.Problem.Says("%s cannot use %s; install it and allow the user, or set runtime: %v",
				cmp.Or(p.SSH.User, "the caller"), p.Runtime, err),
		}
	}
	if gpu == "" {
		return nil
	}
	said, err := h.Output(ctx, accessScript.OnHost(p.Runtime, gpu)...)
	if err != nil {
		said = err.Error()
	}
	for line := range strings.Lines(said) {
		findings = append(findings, runner.Problem.Says("%s", strings.TrimSpace(line)))
	}
	return findings
}

// Tidy removes the containers with the label that have ended.
func (r Runtime) Tidy(ctx context.Context, h *remote.Host, label string) {
	_, _ = h.Output(ctx, r.Platform.Runtime,
		"container", "prune", "--force", "--filter=label="+label, "--filter=until=10m")
}

// Remove ends the containers with the label.
func (r Runtime) Remove(ctx context.Context, h *remote.Host, label string) error {
	found, err := h.Output(ctx, r.Platform.Runtime, "ps", "--all", "--quiet", "--filter=label="+label)
	if err != nil || found == "" {
		return err
	}
	_, err = h.Output(ctx, append([]string{r.Platform.Runtime, "rm", "--force", "--volumes"}, strings.Fields(found)...)...)
	return err
}

// Command starts the container, which goes away when its own command ends.
func (Runtime) Command(c remote.Container, inside []string) ([]string, map[string]int64) {
	return c.Command(inside), nil
}
