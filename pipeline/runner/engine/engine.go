// Package engine runs jobs on the engine's own machine. A platform gets it when it has no other runner's keys.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/sys/container"
)

// engine runs each rank as an exec, which calls back to this process. A
// service would not do: it has no exit code, and dies without warning.
type engine struct {
	*runner.Shared
	platform config.Platform

	look    sync.Once
	machine machine
	lookErr error
}

// Open gives the runner of a platform.
func Open(platform config.Platform, shared *runner.Shared) runner.Runner {
	return &engine{Shared: shared, platform: platform}
}

func (e *engine) Check(ctx context.Context, jobs []plan.Job, lanes []runner.Image) (findings []runner.Finding) {
	var native []runner.Image
	for _, lane := range lanes {
		switch {
		case !container.Foreign(lane.Arch):
			native = append(native, lane)
		case slices.ContainsFunc(jobs, func(j plan.Job) bool { return j.ID.Lane == lane.Lane && j.GPUs > 0 && j.Decisive() }):
			findings = append(findings, runner.Problem.Says("%s; test it on a platform of such machines, and leave it out of platforms.%s.lanes", emulated(lane), e.platform.Name))
		default:
			findings = append(findings, runner.Warning.Says("%s", emulated(lane)))
		}
	}
	return append(findings, e.checkDevices(ctx, native)...)
}

func emulated(lane runner.Image) string {
	return fmt.Sprintf("the engine emulates %s for lane %s, which so gets no GPU", lane.Arch, lane.Lane)
}

func (e *engine) checkDevices(ctx context.Context, lanes []runner.Image) []runner.Finding {
	if len(lanes) == 0 {
		return []runner.Finding{runner.OK.Says("the engine's machine; its devices are checked once there is an image to look from")}
	}
	q, err := e.devices(ctx, lanes[0], e.platform.GPU)
	if _, skip := errors.AsType[job.Halt](err); skip {
		return []runner.Finding{runner.Warning.Says("%v: suites that need one are skipped", err)}
	} else if err != nil {
		return []runner.Finding{runner.Problem.Says("%v", err)}
	}
	findings := []runner.Finding{runner.OK.Says("the engine's machine, with %d devices passed through", len(q.nodes))}
	if q.vendor == "" && e.platform.GPU != "" && e.machine.nvidiaErr != nil {
		return append(findings, runner.Warning.Says("%v", e.machine.nvidiaErr))
	} else if q.vendor == "" {
		return findings
	}
	return append(findings, runner.CountGPUs(ctx, "the engine's machine", q.vendor, nil, e.exec(lanes[0], q)))
}

// exec runs each command anew, in a container with that equipment.
func (e *engine) exec(image runner.Image, q equipment) gpu.Exec {
	return func(ctx context.Context, args []string) ([]byte, int, error) {
		// env turns a missing tool into exit code 127.
		command := images.Command(append([]string{"env"}, args...)...)
		out, err := image.With(container.Fresh(rand.Text())).Run(e.equip(command, q)).Output(ctx)
		if failed, ok := errors.AsType[*container.Failure](err); ok {
			return []byte(failed.Stdout + failed.Stderr), failed.Code, nil
		}
		return []byte(out), 0, err
	}
}

func (e *engine) Start(ctx context.Context, j plan.Job, image runner.Image) (_ *runner.Lease, err error) {
	var q equipment
	if !container.Foreign(image.Arch) {
		q, err = e.devices(ctx, image, j.GPU)
	} else if j.GPUs > 0 {
		err = job.Halt{Status: record.Skipped, Reason: emulated(image)}
	}
	if err != nil {
		return nil, err
	}
	if q.vendor == "" && j.GPUs > 0 {
		why := cmp.Or(e.machine.nvidiaErr, errors.New("the engine has no GPU to give"))
		return nil, job.Halt{Status: record.Skipped, Reason: why.Error()}
	}

	var undo runner.CleanUp
	defer undo.IfFailed(&err)
	if q.vendor != "" {
		_, release := e.Pool.Take([]string{"the engine's GPUs"}, 1)
		undo.Add(release)
	}
	lease := &runner.Lease{GPU: q.vendor, Release: undo.Run}
	for range j.Suite.Nodes {
		stream, err := e.startRank(ctx, image, q)
		if err != nil {
			return nil, err
		}
		undo.Add(func() { stream.finish(runner.WindDown(j)) })
		rank := job.Container{Host: "the engine", Stream: stream, Allotted: len(q.allotted), Ulimits: e.platform.Ulimits}
		lease.Containers = append(lease.Containers, rank)
	}
	return lease, nil
}

// equip is privileged only if the platform needs it: Dagger has no narrower way to allow a device.
func (e *engine) equip(c container.Command, q equipment) container.Command {
	// The 64 MB of the default are too few for NCCL and RCCL.
	if size := e.platform.ShmSize; size > 0 || q.vendor != "" {
		c.Temps = map[string]int64{"/dev/shm": int64(size)}
	}
	if q.vendor == config.NVIDIA {
		if c.NVIDIA = q.allotted; c.NVIDIA == nil {
			c.NVIDIA = []string{"all"}
		}
	}
	c.Privileged = len(q.nodes) > 0 || e.platform.Privileged
	if len(q.nodes) > 0 {
		var args []string
		for _, node := range q.nodes {
			args = append(args, node[:]...)
		}
		c = makeDevices.Around(c, append(args, "--")...)
	}
	return images.Throwaway.Around(c)
}

// execStream is the connection from a rank's exec.
type execStream struct {
	net.Conn
	ended <-chan error
	kill  context.CancelFunc
}

func (e *engine) startRank(ctx context.Context, image runner.Image, q equipment) (*execStream, error) {
	callback, err := container.NewCallback()
	if err != nil {
		return nil, err
	}
	defer callback.Close()

	// No cache has seen the ticket, so the rank always runs.
	supervisor := images.Supervisor(callback.Host, callback.Port)
	supervisor.Env = map[string]string{"NIGHTWHEEL_TICKET": callback.Ticket}
	ctx, kill := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		ended <- image.Run(e.equip(supervisor, q)).Sync(ctx)
		callback.Close()
	}()

	conn, err := callback.Accept(e.platform.LinkTimeout)
	if err != nil {
		kill()
		return nil, fmt.Errorf("the container did not start: %w", cmp.Or(<-ended, err))
	}
	return &execStream{conn, ended, kill}, nil
}

// finish hangs up, and kills the exec only if it does not end by itself.
func (s *execStream) finish(limit time.Duration) {
	defer s.kill()
	_ = s.Close()
	select {
	case <-s.ended:
	case <-time.After(limit):
	}
}
