package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"nightwheel/images"
	"nightwheel/internal/dagger"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
)

// engine runs each rank as an exec, which calls back to this process. A
// service would not do: it has no exit code, and dies without warning.
type engine struct {
	*Shared
	platform config.Platform

	look    sync.Once
	machine machine
	lookErr error
}

func (e *engine) Check(ctx context.Context, _ []plan.Job, lanes []Image) []Finding {
	if len(lanes) == 0 {
		return []Finding{{OK, "the engine's machine; its devices are checked once there is an image to look from"}}
	}
	vendor, nodes, err := e.devices(ctx, lanes[0], e.platform.GPU)
	if _, skip := errors.AsType[job.Halt](err); skip {
		return []Finding{{Warning, err.Error() + ": suites that need one are skipped"}}
	} else if err != nil {
		return []Finding{{Problem, err.Error()}}
	}
	findings := []Finding{{OK, fmt.Sprintf("the engine's machine, with %d devices passed through", len(nodes))}}
	if vendor == "" && e.platform.GPU != "" && e.machine.nvidiaErr != nil {
		return append(findings, Finding{Warning, e.machine.nvidiaErr.Error()})
	} else if vendor == "" {
		return findings
	}
	return append(findings, countGPUs(ctx, "the engine's machine", vendor, Warning, func(ctx context.Context, args []string) ([]byte, int, error) {
		// env turns a missing tool into exit code 127.
		command := images.InLane(append([]string{"env"}, args...)...)
		ran, err := e.exec(lanes[0].With(images.Fresh(rand.Text())), vendor, nodes, command).Sync(ctx)
		if failed, ok := errors.AsType[*dagger.ExecError](err); ok {
			return []byte(failed.Stdout + failed.Stderr), failed.ExitCode, nil
		} else if err != nil {
			return nil, 0, err
		}
		out, err := ran.CombinedOutput(ctx)
		return []byte(out), 0, err
	}))
}

func (e *engine) Start(ctx context.Context, j plan.Job, image Image) (_ *Lease, err error) {
	vendor, nodes, err := e.devices(ctx, image, j.GPU)
	if err != nil {
		return nil, err
	}
	if vendor == "" && j.GPUs > 0 {
		return nil, job.Halt{Status: report.Skipped, Reason: "the engine has no GPU to give"}
	}

	var undo cleanUp
	defer undo.ifFailed(&err)
	if vendor != "" {
		_, release := e.pool.Take([]string{"the engine's GPUs"}, 1)
		undo.add(release)
	}
	lease := &Lease{GPU: vendor, Release: func() error { undo.run(); return nil }}
	for range j.Suite.Nodes {
		stream, err := e.startRank(ctx, image, vendor, nodes)
		if err != nil {
			return nil, err
		}
		undo.add(func() { stream.finish(windDown(j)) })
		lease.Containers = append(lease.Containers, job.Container{Host: "the engine", Stream: stream, Ulimits: e.platform.Ulimits})
	}
	return lease, nil
}

// exec is privileged only if the platform needs it: Dagger has no narrower way to allow a device.
func (e *engine) exec(c *dagger.Container, vendor string, nodes []deviceNode, command []string) *dagger.Container {
	if size := e.platform.ShmSize; size > 0 {
		c = c.WithMountedTemp("/dev/shm", dagger.ContainerWithMountedTempOpts{Size: int(size)})
	} else if vendor != "" {
		c = c.WithMountedTemp("/dev/shm") // the 64 MB of the default are too few for NCCL and RCCL
	}
	if vendor == config.NVIDIA {
		c = c.ExperimentalWithAllGPUs()
	}
	if len(nodes) > 0 {
		var args []string
		for _, node := range nodes {
			args = append(args, node[:]...)
		}
		c, command = c.With(images.Mount("mknod.sh")), images.Script("mknod.sh", slices.Concat(args, []string{"--"}, command)...)
	}
	return c.With(images.Throwaway(command, dagger.ContainerWithExecOpts{InsecureRootCapabilities: len(nodes) > 0 || e.platform.Privileged}))
}

// execStream is the connection from a rank's exec.
type execStream struct {
	net.Conn
	ended <-chan error
	kill  context.CancelFunc
}

func (e *engine) startRank(ctx context.Context, image Image, vendor string, nodes []deviceNode) (*execStream, error) {
	listener, err := Listen()
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	host, port, _ := net.SplitHostPort(listener.Addr().String())

	// The ticket tells our rank from any other container on the engine, and no cache has seen it.
	ticket := rand.Text()
	exec := e.exec(image.WithEnvVariable("NIGHTWHEEL_TICKET", ticket), vendor, nodes, images.Supervisor(host, port))
	ctx, kill := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		_, err := exec.Sync(ctx)
		ended <- err
		_ = listener.Close()
	}()

	for {
		conn, err := listener.Accept()
		if err != nil {
			kill()
			return nil, fmt.Errorf("the container did not start: %w", cmp.Or(images.Explain(<-ended), err))
		}
		shown := make([]byte, len(ticket))
		_ = conn.SetReadDeadline(time.Now().Add(e.platform.LinkTimeout))
		if _, err := io.ReadFull(conn, shown); err == nil && string(shown) == ticket {
			return &execStream{conn, ended, kill}, conn.SetReadDeadline(time.Time{})
		}
		_ = conn.Close()
	}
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

// Listen opens a port of this process that the engine's containers can reach.
func Listen() (net.Listener, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && !network.IP.IsLoopback() {
			return net.Listen("tcp", network.IP.String()+":0")
		}
	}
	return nil, errors.New("the module has no address on the engine's network")
}
