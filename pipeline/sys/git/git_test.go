package git

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestErrorHasGitsWordsButNotItsArguments(t *testing.T) {
	_, err := Repo{Dir: t.TempDir()}.Run(t.Context(), "-c", "user.name=private", "log")
	if err == nil || !strings.HasPrefix(err.Error(), "git log: fatal: not a git repository") || strings.Contains(err.Error(), "private") {
		t.Errorf("got %v", err)
	}
}

func TestTheMachinesSettingsAndHooksHaveNoSay(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_DIR", home)
	repo := Repo{Dir: dir, Env: Config(map[string]string{"user.name": "test", "user.email": "test@example.com"})}
	run := func(args ...string) string {
		t.Helper()
		output, err := repo.Run(t.Context(), args...)
		if err != nil {
			t.Fatal(err)
		}
		return output
	}
	run("init")
	for name, content := range map[string]string{
		filepath.Join(home, ".gitconfig"):           "[format]\npretty = %H\n",
		filepath.Join(dir, ".git/hooks/pre-commit"): "#!/bin/sh\nexit 1\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	run("commit", "--allow-empty", "--message=first")
	if got := run("log"); !strings.HasSuffix(got, "    first") {
		t.Errorf("log = %q", got)
	}
}

func TestRedirectsDoNotCarryTheToken(t *testing.T) {
	const token = `s3cret %s "$HOME"`
	for name, auth := range map[string]func(*url.URL) []string{
		"Auth":     func(*url.URL) []string { return Auth("ci", token) },
		"HostAuth": func(server *url.URL) []string { return HostAuth(server, "ci", token) },
	} {
		t.Run(name, func(t *testing.T) {
			challenge := func(w http.ResponseWriter) {
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
			}
			other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "" {
					t.Error("the other server got the token")
				}
				challenge(w)
			}))
			defer other.Close()
			var opened atomic.Bool
			home := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch user, password, _ := r.BasicAuth(); {
				case strings.HasPrefix(r.URL.Path, "/moved"):
					http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
				case user == "ci" && password == token:
					opened.Store(true)
				default:
					challenge(w)
				}
			}))
			defer home.Close()

			repo := Repo{Dir: t.TempDir(), Env: auth(&url.URL{Scheme: "http", Host: home.Listener.Addr().String()})}
			if _, err := repo.Run(t.Context(), "ls-remote", home.URL+"/here"); err != nil || !opened.Load() {
				t.Errorf("the token did not open its own server: %v", err)
			}
			if _, err := repo.Run(t.Context(), "ls-remote", home.URL+"/moved"); err == nil || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("after a redirect: got %v", err)
			}
		})
	}
}
