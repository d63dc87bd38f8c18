// Package apptainer is the runtime of hosts that allow no daemon. A container is a process of
// the user who logs in, with a folder of the host laid over its image for all that it writes.
package apptainer

import (
	"context"
	"embed"
	"io"
	"os"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
)

//go:embed *.sh
var scripts embed.FS

var (
	checkScript = container.Embedded(scripts, "check.sh")
	imageScript = container.Embedded(scripts, "image.sh")
	runScript   = container.Embedded(scripts, "run.sh")
	tidyScript  = container.Embedded(scripts, "tidy.sh")
)

// Runtime is that of one platform.
type Runtime struct {
	*runner.Shared
	Platform config.Platform
}

// Vet refuses what an ordinary user cannot have.
func Vet(p config.Platform, v plan.Vetting) {
	if p.Privileged {
		v.Refuse("privileged", "cannot be had under apptainer, which runs as the user who logs in; "+
			"list what the job needs under devices")
	}
	if p.Network == "private" {
		v.Refuse("network", "apptainer gives an ordinary user only the host's network; leave it out")
	}
	if p.ShmSize > 0 {
		v.Refuse("shm-size", "apptainer gives each container a /dev/shm of half the memory; leave it out")
	}
	if p.IPC == "host" {
		v.Refuse("ipc", "apptainer cannot share the host's /dev/shm without all its devices; leave it out")
	}
	for _, mount := range p.Mounts {
		if parts := strings.Split(mount, ":"); strings.Contains(mount, ",") ||
			len(parts) > 2 && parts[2] != "ro" && parts[2] != "rw" {
			v.Refuse("mounts", "apptainer takes no comma in %q, and no option but ro or rw", mount)
		}
	}
}

// Check looks for what would keep the user from starting a container with that kind of GPU.
func (Runtime) Check(ctx context.Context, h *remote.Host, gpu string) (findings []runner.Finding) {
	said, err := h.Output(ctx, checkScript.OnHost(gpu)...)
	if err != nil {
		return []runner.Finding{runner.Problem.Says("%v", err)}
	}
	for line := range strings.Lines(said) {
		level, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		findings = append(findings, runner.Level(level).Says("%s", text))
	}
	return findings
}

// Tidy removes the folders of containers that were killed.
func (Runtime) Tidy(ctx context.Context, h *remote.Host, _ string) {
	_, _ = h.Output(ctx, tidyScript.OnHost()...)
}

// Remove does nothing: there is no daemon to ask, and a supervisor whose caller is silent ends by itself.
func (Runtime) Remove(context.Context, *remote.Host, string) error { return nil }

// Ship has the host convert the image unless it has done so, and returns the file.
// Conversion garbles variables that a shell would read, so those come apart.
func (r Runtime) Ship(ctx context.Context, h *remote.Host, image runner.Image) (file string, env []string, err error) {
	if env, err = image.Environ(ctx); err != nil {
		return "", nil, err
	}
	file, err = r.provide(ctx, h, image)
	return file, slices.DeleteFunc(env, func(variable string) bool {
		return !strings.ContainsAny(variable, "\"$`\\\n")
	}), err
}

func (r Runtime) provide(ctx context.Context, h *remote.Host, image runner.Image) (file string, err error) {
	hash, err := image.Hash(ctx)
	if err != nil {
		return "", err
	}
	if file, err = h.Output(ctx, imageScript.OnHost(image.Series, hash)...); err != nil || file != "" {
		return file, err
	}
	ctx, done := progress.Start(ctx, r.Redactor, "convert the image on "+h.Name)
	defer done(&err)
	defer progress.FollowUpload(ctx)()
	convert := func(input io.Reader, source ...string) (string, error) {
		return h.Feed(ctx, input, imageScript.OnHost(append([]string{image.Series, hash}, source...)...)...)
	}

	if registry := r.Platform.Registry; registry != nil {
		address, err := r.Push(ctx, *registry, image)
		if err != nil {
			return "", err
		}
		return convert(strings.NewReader(r.Secrets.Token(registry.Token)), address, registry.User)
	}
	path, err := r.Save(ctx, image)
	if err != nil {
		return "", err
	}
	saved, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer saved.Close()
	return convert(saved, "-")
}

// Command starts the container, whose folder goes away when its own command ends.
func (Runtime) Command(c remote.Container, inside []string) ([]string, map[string]int64) {
	p := c.Platform
	// Not --rocm, which before Apptainer 1.4 puts the host's rocBLAS and runtime in the place of the image's.
	args := map[string][]string{config.AMD: {"--bind=/dev/kfd", "--bind=/dev/dri"}, config.NVIDIA: {"--nv"}}[c.GPU]
	for _, path := range slices.Concat(p.Devices, p.Mounts) {
		args = append(args, "--bind="+path)
	}
	// HOME is the image's own, as under docker. Apptainer lets no option set it without mounting over it.
	entry := []string{c.Image, "env", "HOME=/root"}
	return runScript.OnHost(
		slices.Concat([]string{c.Image, c.GPU}, args, p.RunArgs, c.Extra, entry, c.Env, inside)...,
	), p.Ulimits
}
