// The lab is a small network of machines, each a set of namespaces, that gives
// tests a real Dagger engine, GPU-less test hosts and servers to publish to.
// It needs no container registry. Start it through lab/run.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dagger/dagger/engine/distconsts"
)

const (
	home = distconsts.Home
	// runDir is emptied at every start; the rest of home is a cache.
	runDir = home + "/run"

	hubAddress = "10.203.0.1"
	proxyPort  = "3128"
)

// proxyEnv is the only way out. Docker Hub is kept off it, so that an image
// which the lab lacks fails at once instead of being asked of a public service.
var proxyEnv = []string{
	"HTTP_PROXY=http://" + hubAddress + ":" + proxyPort,
	"HTTPS_PROXY=http://" + hubAddress + ":" + proxyPort,
	"NO_PROXY=localhost,127.0.0.1,.docker.io,10.0.0.0/8," + hubAddress,
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("lab: ")
	if err := dispatch(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func dispatch(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: lab/run COMMAND... | lab/run --down")
	}
	if args[0] == "--serve" {
		return serve()
	}

	// The lock ends with this process, or at its exec.
	lock, err := os.Open(home)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if args[0] == "--down" {
		return down()
	}
	if err := up(); err != nil {
		return err
	}
	return enter(args)
}

// enter replaces this process with the command, on the hub's network.
func enter(command []string) error {
	hub, err := os.ReadFile(pidFile("hub"))
	if err != nil {
		return err
	}
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"nsenter", "--net", "--target", string(hub), "env"}, proxyEnv, []string{
		fmt.Sprintf("PATH=%s/path:%s", home, os.Getenv("PATH")),
		"NIGHTWHEEL_LAB=" + home,
		"_EXPERIMENTAL_DAGGER_RUNNER_HOST=" + distconsts.DefaultEngineSockAddr,
		"_EXPERIMENTAL_DAGGER_CLI_BIN=" + home + "/path/dagger", // or the Go client would download one
		"DO_NOT_TRACK=1", "DAGGER_NO_NAG=1", "DAGGER_NO_UPDATE_CHECK=1",
	}, command)
	return syscall.Exec(nsenter, args, os.Environ())
}

func pidFile(machine string) string { return filepath.Join(runDir, machine+".pid") }

// transcript gets all that the programs print.
var transcript = io.Discard

// run runs a program, and shows its output only if it fails.
func run(name string, args ...string) error {
	var out bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stdout = io.MultiWriter(&out, transcript)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, out.Bytes()[max(0, out.Len()-4000):])
	}
	return nil
}
