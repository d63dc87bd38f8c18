package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/dagger/dagger/engine/distconsts"
	"golang.org/x/sync/errgroup"
)

//go:embed machines
var machineFiles embed.FS

// A machine has its own root, processes and network, and runs machines/ROLE.sh.
type machine struct{ name, role, address string }

// The hub comes first: it holds the bridge that the others plug into.
var machines = []machine{
	{"hub", "hub", hubAddress},
	{"engine", "engine", "10.203.0.2"},
	{"node1", "node", "10.203.0.11"},
	{"node2", "node", "10.203.0.12"},
}

func (m machine) ready() bool {
	_, err := os.Stat(filepath.Join(runDir, m.name+".ready"))
	return err == nil
}

// serve is the daemon. It stays on the host's network, for the proxies' sake,
// and ends when it is told to or when any machine does.
func serve() error {
	// The parent-death signal follows the thread that started the child.
	runtime.LockOSThread()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := os.CopyFS(runDir, machineFiles); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	var hub string
	for _, m := range machines {
		cmd, err := m.start(ctx)
		if err != nil {
			return fmt.Errorf("start %s: %w", m.name, err)
		}
		group.Go(func() error { return fmt.Errorf("%s ended: %w", m.name, cmd.Wait()) })

		pid := strconv.Itoa(cmd.Process.Pid)
		if err := os.WriteFile(pidFile(m.name), []byte(pid), 0o644); err != nil {
			return err
		}
		if hub == "" {
			hub = pid
		}
		if err := m.plug(hub, pid); err != nil {
			return err
		}
	}
	if err := startServers(hub); err != nil {
		return err
	}
	return group.Wait()
}

func (m machine) start(ctx context.Context) (*exec.Cmd, error) {
	sdk, err := os.ReadFile(sdkDigestFile)
	if err != nil {
		return nil, err
	}
	out, err := os.Create(filepath.Join(runDir, m.name+".log"))
	if err != nil {
		return nil, err
	}
	defer out.Close()

	cmd := exec.CommandContext(ctx, "bash", runDir+"/machines/boot.sh", m.name, m.role)
	cmd.Stdout, cmd.Stderr = out, out
	// An engine that is killed throws its whole cache away at the next start.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 50*time.Second
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LAB=" + home, "HUB=" + hubAddress}
	if m.role == "engine" {
		cmd.Env = slices.Concat(cmd.Env, proxyEnv, []string{
			distconsts.GoSDKManifestDigestEnvName + "=" + string(sdk),
			"_DAGGER_ENGINE_SYSTEMENV_GOPROXY=http://" + hubAddress + ":" + goProxyPort,
		})
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	return cmd, cmd.Start()
}

// plug gives the machine an eth0 on the hub's bridge. In the hub, eth0 is the
// bridge itself, and each machine's link bears its name.
func (m machine) plug(hub, pid string) error {
	type command struct {
		in   string
		args []string
	}
	commands := []command{{hub, []string{"link", "add", "eth0", "address", "02:00:0a:cb:00:01", "type", "bridge"}}}
	if pid != hub {
		commands = []command{{hub, []string{"link", "add", m.name, "up", "master", "eth0", "type", "veth", "peer", "eth0", "netns", pid}}}
	}
	commands = append(commands,
		command{pid, []string{"address", "add", m.address + "/24", "dev", "eth0"}},
		command{pid, []string{"link", "set", "lo", "up"}},
		command{pid, []string{"link", "set", "eth0", "up"}},
	)
	for _, c := range commands {
		if err := run("nsenter", append([]string{"--net", "--target", c.in, "ip"}, c.args...)...); err != nil {
			return fmt.Errorf("plug in %s: %w", m.name, err)
		}
	}
	return nil
}
