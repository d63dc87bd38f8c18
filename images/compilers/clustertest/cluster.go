// Package clustertest runs a real sccache-dist cluster for a test.
package clustertest

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// Programs is the folder in which lab/compilers installs sccache and sccache-dist.
const Programs = "/var/cache/nightwheel-lab/compilers/wheels/bin"

// Token is what the scheduler asks of its clients.
const Token = "token-of-the-tests-cluster"

// Cluster is a scheduler with two workers. It ends with its test.
type Cluster struct {
	Scheduler Node
	Workers   []Node
}

// Node is one of its processes.
type Node struct {
	*os.Process
	Address string
	// Builds is the folder in which a worker has one for each job that it is running.
	Builds string
}

// URL is the scheduler's.
func (c Cluster) URL() string { return "http://" + c.Scheduler.Address }

const schedulerConfig = `public_addr = %q
client_auth = { type = "token", token = %q }
server_auth = { type = "token", token = "for-workers" }
`

const workerConfig = `public_addr = %q
scheduler_url = %q
cache_dir = %q
builder = { type = "overlay", build_dir = %q, bwrap_path = "/usr/bin/bwrap" }
scheduler_auth = { type = "token", token = "for-workers" }
`

// Start runs one on that address of this machine, and waits until the scheduler knows both workers.
func Start(t *testing.T, host string) (c Cluster) {
	if _, err := os.Stat(Programs + "/sccache-dist"); err != nil {
		t.Skip("needs sccache-dist: run make test, or lab/compilers")
	}
	c.Scheduler.Address = FreeAddress(t, host)
	c.Scheduler.Process = start(t, "scheduler", fmt.Sprintf(schedulerConfig, c.Scheduler.Address, Token))
	c.await(t, 0)
	for range 2 {
		dir := t.TempDir()
		worker := Node{Address: FreeAddress(t, host), Builds: dir + "/work/builds"}
		worker.Process = start(t, "server", fmt.Sprintf(workerConfig, worker.Address, c.URL(), dir, dir+"/work"))
		c.Workers = append(c.Workers, worker)
	}
	c.await(t, len(c.Workers))
	return c
}

// FreeAddress gives one at which nothing listens.
func FreeAddress(t *testing.T, host string) string {
	listener, err := net.Listen("tcp", host+":0")
	expect.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func start(t *testing.T, role, config string) *os.Process {
	path := filepath.Join(t.TempDir(), "config.toml")
	expect.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	cmd := exec.Command(Programs+"/sccache-dist", role, "--config", path)
	cmd.Env, cmd.Stderr = []string{"SCCACHE_NO_DAEMON=1", "SCCACHE_LOG=error"}, t.Output()
	// A worker mounts a file system for each job.
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // the test may have done so
		_ = cmd.Wait()
	})
	return cmd.Process
}

func (c Cluster) await(t *testing.T, workers int) {
	request, err := http.NewRequest(http.MethodGet, c.URL()+"/api/v1/scheduler/status", nil)
	expect.NoError(t, err)
	request.Header.Set("Accept", "application/json")
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	for began := time.Now(); time.Since(began) < 2*time.Minute; time.Sleep(100 * time.Millisecond) {
		response, err := client.Do(request)
		if err != nil {
			continue
		}
		var status struct {
			Workers int `json:"num_servers"`
		}
		expect.NoError(t, json.NewDecoder(response.Body).Decode(&status))
		expect.NoError(t, response.Body.Close())
		if status.Workers == workers {
			return
		}
	}
	t.Fatalf("the scheduler has not come up with %d workers", workers)
}
