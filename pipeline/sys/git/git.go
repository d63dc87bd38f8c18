// Package git runs the git program so that it behaves the same on every machine: it asks nothing, reads no
// user or system config, and starts no hook, monitor or housekeeping.
package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"nightwheel/pipeline/sys/stall"
)

// Repo is a place to run git.
type Repo struct {
	// Dir is the folder that git starts in.
	Dir string
	// Env is added to git's environment. It can hold one result of Config, Auth or HostAuth.
	Env []string
	// Remote is the address that the commands may speak to. With it, a command is stopped if the remote stalls.
	Remote string
}

// settings are arguments, which leaves GIT_CONFIG_COUNT to Repo.Env.
var settings = []string{
	"-c", "safe.directory=*",
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
}

var isolation = []string{
	"HOME=" + os.DevNull,
	"XDG_CONFIG_HOME=" + os.DevNull,
	"GIT_CONFIG_NOSYSTEM=1",
	"GIT_ATTR_NOSYSTEM=1",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_TERMINAL_PROMPT=0",
	"GIT_ASKPASS=",
	"GIT_SSH_COMMAND=ssh -o BatchMode=yes",
	"LC_ALL=C",
}

func (r Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_SSL_")
	})
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, args)...)
	cmd.Dir = r.Dir
	cmd.Env = slices.Concat(inherited, isolation, r.Env)
	// Git's helpers would outlive it, so they are stopped as one group. SIGTERM lets git remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run returns a git command's output, less the last newline. The error has what git said.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Feed is Run with text for the command's standard input.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var watch stall.Watch
	if r.Remote != "" {
		ctx, watch = stall.Start(ctx, r.Remote)
		defer watch.Stop()
	}
	var stdout, stderr bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err := cmd.Start()
	if err == nil {
		if r.Remote != "" {
			go reportActivity(ctx, cmd.Process.Pid, watch)
		}
		err = cmd.Wait()
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		return "", stall.Blame(fmt.Errorf("git %s: %s (%w)", subcommand(args), bytes.TrimSpace(stderr.Bytes()), err))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// subcommand names a command in errors without its arguments, which can be long or hold an address.
func subcommand(args []string) string {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") && (i == 0 || args[i-1] != "-c") {
			return arg
		}
	}
	return strings.Join(args, " ")
}
