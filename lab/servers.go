package main

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httputil"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/sys/unix"
)

const (
	goProxyPort = "3000"
	// gitPort is the usual one, since Dagger drops any other from a module's address.
	gitPort = "443"
	// password opens every server of the lab; machines/hub.sh has it too.
	password = "lab-password-7f3a"
)

// startServers listens in the hub's network. What the servers dial, they dial from the host's.
func startServers(hub string) error {
	failed := make(chan error)
	go func() {
		// Never unlocked: the thread has left the host's network, and ends with this goroutine.
		runtime.LockOSThread()
		failed <- listenIn("/proc/" + hub + "/ns/net")
	}()
	return <-failed
}

func listenIn(namespace string) error {
	ns, err := os.Open(namespace)
	if err != nil {
		return err
	}
	defer ns.Close()
	if err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	for port, handler := range map[string]http.HandlerFunc{proxyPort: forward, goProxyPort: goModules, gitPort: gitOverHTTP} {
		listener, err := net.Listen("tcp", hubAddress+":"+port)
		if err != nil {
			return err
		}
		go func() {
			if port == gitPort {
				log.Fatal(http.ServeTLS(listener, handler, keysDir+"/server.crt", keysDir+"/server.key"))
			}
			log.Fatal(http.Serve(listener, handler))
		}()
	}
	return nil
}

// forward is the proxy for apt and pip: named hosts, on the web's two ports.
func forward(w http.ResponseWriter, r *http.Request) {
	host, port := r.URL.Hostname(), r.URL.Port()
	if net.ParseIP(host) != nil || !strings.Contains(host, ".") || port != "" && port != "80" && port != "443" {
		http.Error(w, "the lab's proxy is for package registries", http.StatusForbidden)
		return
	}
	if r.Method != http.MethodConnect {
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}).ServeHTTP(w, r)
		return
	}
	far, err := net.Dial("tcp", r.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// Loading a module asks for these two without a version that a proxy must know.
var pinnedAnswers = map[string]string{
	"/dagger.io/dagger/@v/1309520660f6a5b35ef97b4fbe151e32a06a8dc5.info": `{"Version":"` + daggerVersion + `"}`,
	"/github.com/dagger/querybuilder/@v/list":                            "",
	"/github.com/dagger/querybuilder/@latest":                            `{"Version":"v0.0.0-20260402040506-574a5e81cb59"}`,
}

// goModules is a Go proxy that serves exact versions through the host's go command and its cache.
func goModules(w http.ResponseWriter, r *http.Request) {
	if answer, ok := pinnedAnswers[r.URL.Path]; ok {
		_, _ = io.WriteString(w, answer)
		return
	}
	escaped, file, _ := strings.Cut(r.URL.Path[1:], "/@v/")
	kind := path.Ext(file)
	version := strings.TrimSuffix(file, kind)
	name, err := module.UnescapePath(escaped)
	if err != nil || module.Check(name, version) != nil {
		http.NotFound(w, r)
		return
	}
	args := []string{"list", "-m", "-json", name + "@" + version}
	if kind == ".zip" {
		args = []string{"mod", "download", "-json", name + "@" + version}
	}
	var found struct{ GoMod, Zip string }
	out, err := exec.Command("go", args...).Output()
	if err != nil || json.Unmarshal(out, &found) != nil {
		http.NotFound(w, r)
		return
	}
	http.ServeFile(w, r, strings.TrimSuffix(found.GoMod, ".mod")+kind)
}

// gitOverHTTP serves the repositories in run/git. Only those under public/ can be read without the password.
func gitOverHTTP(w http.ResponseWriter, r *http.Request) {
	env := []string{"GIT_PROJECT_ROOT=" + runDir + "/git", "GIT_HTTP_EXPORT_ALL=1",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=uploadpack.allowFilter", "GIT_CONFIG_VALUE_0=true"}
	if user, given, _ := r.BasicAuth(); given == password {
		env = append(env, "REMOTE_USER="+user)
	} else if !strings.HasPrefix(r.URL.Path, "/public/") {
		w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
		http.Error(w, "wrong password", http.StatusUnauthorized)
		return
	}
	// CGI refuses a chunked body, which git's back end reads to its end all the same.
	r.TransferEncoding = nil
	(&cgi.Handler{Path: "/usr/bin/git", Args: []string{"http-backend"}, Env: env}).ServeHTTP(w, r)
}
