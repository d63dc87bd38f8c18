package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// What lab/machines sets up.
const (
	hub      = "10.203.0.1"
	node1    = "10.203.0.11" // podman, and Slurm's controller
	node2    = "10.203.0.12" // podman and docker
	password = "lab-password-7f3a"
)

// Pieces of a platform's config. Docker's preset would lift memlock, which the lab may not.
const (
	overSSH   = "ssh = { user = \"root\", known-hosts = \"known_hosts\" }\n"
	onPodman  = "runtime = \"podman\"\n" + overSSH
	onDocker  = "runtime = \"docker\"\nulimits = { memlock = 65536 }\nnodes = [\"" + node2 + "\"]\n" + overSSH
	firstNode = "nodes = [\"" + node1 + "\"]\n"
	bothNodes = "nodes = [{ host = \"" + node1 + "\", ifname = \"eth0\" }, { host = \"" + node2 + "\" }]\n"
)

// onNodes is the sample, with what it needs to log in to the lab's nodes.
func onNodes(t *testing.T, config string, files ...string) *project {
	known := fmt.Sprintf("%s %s%s %s", node1, readFile(t, lab+"/keys/node1.pub"), node2, readFile(t, lab+"/keys/node2.pub"))
	p := sample(t, config, append(files, "known_hosts", known, "tests/ring.py", standIn(t, "ring.py"))...)
	p.secret("SSH_KEY", readFile(t, lab+"/keys/client"))
	return p
}

func standIn(t *testing.T, name string) string {
	return readFile(t, module+"/testdata/stand-ins/"+name)
}

// on runs a shell command on one of the lab's machines, whatever the state of its network.
func on(t *testing.T, machine, command string) string {
	t.Helper()
	return output(t, "nsenter", "--all", "--target", readFile(t, lab+"/run/"+machine+".pid"), "sh", "-c", command)
}

// containers lists those on both nodes, running or not.
func containers(t *testing.T) string {
	const list = " ps --all --format '{{.Names}}'"
	return on(t, "node1", "podman"+list) + on(t, "node2", "podman"+list+"; docker"+list)
}

// sharedDir is a folder that the nodes see under the same path.
func sharedDir(t *testing.T) string {
	dir, err := os.MkdirTemp(lab+"/run", "shared")
	expect.NoError(t, err)
	expect.NoError(t, os.Chmod(dir, 0o755))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// gpuTools is a mount that gives containers on the nodes stand-ins for the vendors' tools.
func gpuTools(t *testing.T) string {
	dir := sharedDir(t)
	for _, name := range []string{"rocm-smi", "nvidia-smi"} {
		expect.NoError(t, os.WriteFile(dir+"/"+name, []byte(standIn(t, "gpu-smi")), 0o755))
	}
	return fmt.Sprintf("%q", dir+":/usr/local/sbin:ro")
}

// screen is what a call has shown so far.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// background is a call that is under way.
type background struct {
	*exec.Cmd
	said screen
}

// begin starts a call, and returns once the condition holds.
func (p *project) begin(until func() bool, args ...string) *background {
	p.Helper()
	b := &background{Cmd: p.command(args...)}
	b.Stdout, b.Stderr = &b.said, &b.said
	expect.NoError(p.T, b.Start())
	p.Cleanup(func() {
		_ = b.Process.Kill()
		if _ = b.Wait(); p.Failed() {
			p.Log(reply{stderr: b.said.String()})
		}
	})
	eventually(p.T, 5*time.Minute, "the call gets that far", until)
	return b
}

// awaitWords returns once the call has shown that text.
func (b *background) awaitWords(t *testing.T, text string) {
	t.Helper()
	eventually(t, 5*time.Minute, "the call says "+text, func() bool { return strings.Contains(b.said.String(), text) })
}

func appears(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

// unique is a name that no other test has used on the lab's servers.
func unique() string { return "t" + strings.ToLower(rand.Text()[:10]) }

// serve starts a server that the engine's containers can reach.
func serve(t *testing.T, handler http.HandlerFunc) string {
	listener, err := net.Listen("tcp", hub+":0")
	expect.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func labTransport(t *testing.T) *http.Transport {
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(readFile(t, lab+"/keys/ca.crt")))
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}
}

// get reads a page of one of the lab's servers, logged in if the address says so.
func get(t *testing.T, url string) string {
	t.Helper()
	response, err := (&http.Client{Transport: labTransport(t)}).Get(url)
	expect.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	return string(body)
}

// gitServer makes a repository on the lab's git server, and gives its folder and its address.
// Anyone can read one whose name starts with public/.
func gitServer(t *testing.T, name string) (dir, url string) {
	dir = lab + "/run/git/" + name + ".git"
	output(t, "git", "init", "--quiet", "--bare", "--initial-branch=main", dir)
	return dir, "https://" + hub + "/" + name + ".git"
}

// host pushes all of a project to a public repository of the lab.
func (p *project) host() (url string) {
	dir, url := gitServer(p.T, "public/"+unique())
	p.git("push", "--quiet", "--mirror", dir)
	return url
}

// eightGPUs adds stand-ins to those that both nodes have, for as long as the test runs.
func eightGPUs(t *testing.T) {
	const more = "$(seq -f /dev/dri/renderD%g 130 135) $(seq -f /dev/nvidia%g 7)"
	for _, node := range []string{"node1", "node2"} {
		on(t, node, "for device in "+more+"; do [ -e $device ] || mknod -m 666 $device c 1 3; done")
		t.Cleanup(func() { on(t, node, "rm -f "+more) })
	}
}
