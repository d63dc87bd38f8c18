package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/shlex"
	"golang.org/x/sync/errgroup"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/remote"
	"nightwheel/pipeline/report"
)

// patience bounds questions to a host, whose sshd answers pings even while its runtime or a mount hangs.
const patience = 5 * time.Minute

// fleet starts containers under the docker or podman of hosts, however a runner came by them.
type fleet struct {
	*Shared
	platform config.Platform
	shipments
}

// host is a machine that a job has to itself, or has a share of.
type host struct {
	*remote.Host
	ifname string
	// allot picks the job's GPUs of that kind. If it is nil, the job gets all.
	allot func(vendor string) ([]string, error)
}

func (f *fleet) dial(ctx context.Context, name string, port int) (*remote.Host, error) {
	key, ok := f.Secrets[f.platform.SSH.Key]
	if !ok {
		return nil, fmt.Errorf("the secret %s is missing: add with-secret, or test on this machine with --local", f.platform.SSH.Key)
	}
	dialer, err := remote.NewDialer(f.platform.SSH, key, f.ConfigDir, f.platform.LinkTimeout)
	if err != nil {
		return nil, err
	}
	return dialer.Dial(ctx, name, port)
}

// startOn starts a rank on each host. The label marks the containers as the runner's own.
func (f *fleet) startOn(ctx context.Context, hosts []host, j plan.Job, image Image, label string, undo *cleanUp) (*Lease, error) {
	commands := make([][]string, len(hosts))
	vendors := make([]string, len(hosts))
	var group errgroup.Group
	for i, h := range hosts {
		group.Go(func() error {
			c, err := f.container(ctx, h, j.GPU)
			if err != nil {
				return err
			}
			if vendors[i] = c.GPU; c.GPU == "" && j.GPUs > 0 {
				return job.Halt{Status: report.Skipped, Reason: h.Name + " has no GPU"}
			}
			if c.Image, err = f.ship(ctx, h.Host, image); err != nil {
				return fmt.Errorf("send the image to %s: %w", h.Name, err)
			}
			c.Label = label
			commands[i] = c.Command(images.Supervisor())
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	lease := &Lease{GPU: vendors[0]}
	for i, h := range hosts {
		process, err := h.Start(commands[i]...)
		if err != nil {
			return nil, err
		}
		undo.add(func() { process.Finish(windDown(j)) })
		lease.Containers = append(lease.Containers, job.Container{Host: h.Name, Stream: process, Ifname: h.ifname})
	}
	return lease, nil
}

// container asks the host for all that its container's arguments depend on.
func (f *fleet) container(ctx context.Context, h host, wantedGPU string) (c remote.Container, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c.Platform = f.platform
	out, err := h.Output(ctx, images.HostScript("gpus.sh")...)
	if err != nil {
		return c, fmt.Errorf("%s: %w", h.Name, err)
	}
	facts := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[key] = value
	}
	c.Groups = strings.Fields(facts["amd"])
	if c.Extra, err = f.argsFrom(ctx, h); err != nil {
		return c, err
	}
	_, hasNVIDIA := facts["nvidia"]
	if c.GPU, err = chooseVendor(h.Name, wantedGPU, len(c.Groups) > 0, hasNVIDIA); err != nil {
		return c, err
	}
	if h.allot != nil && c.GPU != "" {
		if c.Allotted, err = h.allot(c.GPU); err != nil {
			return c, err
		}
		if len(c.Allotted) == 0 {
			c.GPU = ""
		}
	}
	return c, nil
}

func (f *fleet) argsFrom(ctx context.Context, h host) ([]string, error) {
	name := f.platform.ArgsFrom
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
