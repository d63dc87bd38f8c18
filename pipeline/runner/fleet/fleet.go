// Package fleet starts containers under the runtime of hosts that are reached
// over SSH or by a socket. It is the shared part of the runners that come by such hosts.
package fleet

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/shlex"
	"golang.org/x/sync/errgroup"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/container"
)

//go:embed *.sh
var scripts embed.FS

var (
	holdScript  = container.Embedded(scripts, "hold.sh")
	glibcScript = container.Embedded(scripts, "glibc.sh")
	gpusScript  = container.Embedded(scripts, "gpus.sh")
)

// shipTime keeps a pull or a load that hangs from holding the host all night.
const shipTime = 2 * time.Hour

// Fleet is the hosts of one platform.
type Fleet struct {
	*runner.Shared
	Platform config.Platform
}

// Host is a machine that a job has to itself, or has a share of.
type Host struct {
	*remote.Host
	Ifname string
	// Allot picks the job's GPUs of that kind. If it is nil or gives nil, the job gets all.
	Allot func(vendor string) ([]string, error)
}

// Seconds writes a time as the hosts' scripts take it.
func Seconds(d time.Duration) string { return strconv.Itoa(int(max(d, time.Second).Seconds())) }

// Dial logs in to a host.
func (f Fleet) Dial(ctx context.Context, name string, port int) (*remote.Host, error) {
	key, ok := f.Secrets[f.Platform.SSH.Key]
	if !ok {
		return nil, fmt.Errorf("the secret %s is missing: add with-secret, or test on this machine with --local", f.Platform.SSH.Key)
	}
	dialer, err := remote.NewDialer(f.Platform.SSH, key, f.ConfigDir, f.Platform.LinkTimeout)
	if err != nil {
		return nil, err
	}
	return dialer.Dial(ctx, name, port)
}

// StartOn starts a rank on each host. The label marks the containers as the runner's own.
func (f Fleet) StartOn(
	ctx context.Context, hosts []Host, j plan.Job, image runner.Image, label string, undo *runner.CleanUp,
) (*runner.Lease, error) {
	containers := make([]remote.Container, len(hosts))
	var group errgroup.Group
	for i, h := range hosts {
		group.Go(func() error {
			if err := f.checkArch(ctx, h, image); err != nil {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
			c, err := f.container(ctx, h, j.GPU)
			if err != nil {
				return err
			}
			if c.GPU == "" && j.GPUs > 0 {
				return job.Halt{Status: record.Skipped, Reason: h.Name + " has no GPU"}
			}
			f.runtime().Tidy(ctx, h.Host, label)
			if c.Image, c.Env, err = f.ship(ctx, h.Host, image); err != nil {
				return fmt.Errorf("send the image to %s: %w", h.Name, err)
			}
			c.Label = label
			containers[i] = c
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	lease := &runner.Lease{GPU: containers[0].GPU}
	for i, h := range hosts {
		args, ulimits := f.runtime().Command(containers[i], images.Supervisor().Args)
		process, err := h.Start(args...)
		if err != nil {
			return nil, err
		}
		undo.Add(func() { process.Finish(runner.WindDown(j)) })
		lease.Containers = append(lease.Containers, job.Container{
			Host: h.Name, Stream: process, Ifname: h.Ifname, Allotted: len(containers[i].Allotted), Ulimits: ulimits,
		})
	}
	return lease, nil
}

func (f Fleet) ship(ctx context.Context, h *remote.Host, image runner.Image) (name string, env []string, _ error) {
	// Ranks and jobs that share a host send it one image at a time, so each layer goes once.
	_, release := f.Pool.Take([]string{"images for " + h.Name}, 1)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, shipTime)
	defer cancel()
	return f.runtime().Ship(ctx, h, image)
}

// Vendor is the kind of GPU that a job would get on the host, if any.
func (f Fleet) Vendor(ctx context.Context, h Host, wanted string) (string, error) {
	c, err := f.withGPUs(ctx, h, remote.Container{}, wanted)
	return c.GPU, err
}

// container asks the host for all that its container's arguments depend on.
func (f Fleet) container(ctx context.Context, h Host, wantedGPU string) (c remote.Container, err error) {
	c.Platform = f.Platform
	if c.Extra, err = f.argsFrom(ctx, h); err != nil {
		return c, err
	}
	return f.withGPUs(ctx, h, c, wantedGPU)
}

func (f Fleet) withGPUs(ctx context.Context, h Host, c remote.Container, wanted string) (remote.Container, error) {
	if wanted == "" {
		return c, nil
	}
	out, err := h.Output(ctx, gpusScript.OnHost(f.Platform.Runtime)...)
	if err != nil {
		return c, fmt.Errorf("%s: %w", h.Name, err)
	}
	facts := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[key] = value
	}
	_, hasNVIDIA := facts["nvidia"]
	_, c.Rootless = facts["rootless"]
	c.Groups = strings.Fields(facts["amd"])
	if c.GPU, err = runner.ChooseVendor(h.Name, wanted, len(c.Groups) > 0, hasNVIDIA); err != nil || h.Allot == nil || c.GPU == "" {
		return c, err
	}
	if c.Allotted, err = h.Allot(c.GPU); c.Allotted != nil && len(c.Allotted) == 0 {
		c.GPU = ""
	}
	return c, err
}

func (f Fleet) argsFrom(ctx context.Context, h Host) ([]string, error) {
	name := f.Platform.ArgsFrom
	if name == "" {
		return nil, nil
	}
	script, err := os.ReadFile(filepath.Join(f.ConfigDir, name))
	if err != nil {
		return nil, err
	}
	out, err := h.Output(ctx, "bash", "-c", string(script), name)
	if err != nil {
		return nil, fmt.Errorf("%s failed on %s: %w", name, h.Name, err)
	}
	args, err := shlex.Split(out)
	if err != nil {
		return nil, fmt.Errorf("%s must print arguments as a shell would read them: %w", name, err)
	}
	return args, nil
}

// succeeds tells whether a program exits 0. An error means that it could not be asked.
func succeeds(ctx context.Context, h *remote.Host, args ...string) (bool, error) {
	_, err := h.Output(ctx, args...)
	if _, ran := errors.AsType[remote.ExitError](err); ran {
		return false, nil
	}
	return err == nil, err
}
