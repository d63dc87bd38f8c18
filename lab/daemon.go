package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const (
	logFile = home + "/lab.log"
	// readyFile holds the fingerprint of the build that the running lab came from.
	readyFile = runDir + "/ready"
)

// up builds what is missing and starts the daemon, unless this very build of it runs.
func up() error {
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	tools, _ := os.ReadFile(home + "/tools/installed") // the hub starts a server of theirs
	fingerprint := []byte(hash(string(self) + string(tools)))
	if ready, _ := os.ReadFile(readyFile); daemon() != 0 && bytes.Equal(ready, fingerprint) {
		return nil
	}
	if err := down(); err != nil {
		return err
	}
	if err := build(); err != nil {
		return err
	}
	began := time.Now()
	if err := start(); err != nil {
		return fmt.Errorf("%w; see %s and the logs in %s", err, logFile, runDir)
	}
	log.Print("started the engine, the nodes and the servers in ", since(began))
	return os.WriteFile(readyFile, fingerprint, 0o644)
}

func start() error {
	if err := os.MkdirAll(runDir, 0o755); err != nil {
		return err
	}
	out, err := os.Create(logFile)
	if err != nil {
		return err
	}
	defer out.Close()
	cmd := exec.Command(home+"/bin/lab", "--serve")
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := os.WriteFile(pidFile("daemon"), []byte(strconv.Itoa(cmd.Process.Pid)), 0o644); err != nil {
		return err
	}
	for _, m := range machines {
		// An engine that finds its cache invalid deletes all of it before it listens.
		await(20*time.Minute, func() bool { return m.ready() || daemon() == 0 })
		if !m.ready() {
			return fmt.Errorf("%s did not come up", m.name)
		}
	}
	return nil
}

// down ends the daemon. Its machines die with it, and with them their
// namespaces and mounts, of which the host holds none.
func down() error {
	if pid := daemon(); pid != 0 {
		if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
			return err
		}
		if !await(time.Minute, func() bool { return daemon() == 0 }) {
			return errors.New("the lab's daemon does not stop")
		}
	}
	return os.RemoveAll(runDir)
}

// daemon gives the daemon's process id, or 0. A pid file outlives its process,
// so the id counts only while it still names our program.
func daemon() int {
	text, _ := os.ReadFile(pidFile("daemon"))
	args, _ := os.ReadFile("/proc/" + string(text) + "/cmdline")
	if string(args) != home+"/bin/lab\x00--serve\x00" {
		return 0
	}
	pid, _ := strconv.Atoi(string(text))
	return pid
}

func await(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		if done() {
			return true
		}
	}
	return false
}
