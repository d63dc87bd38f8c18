package source

import (
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const token = "s3cret-token"

// serve offers the test's repositories to those who give the password, if there is one.
// Any other password is an error.
func serve(t *testing.T, password string) string {
	t.Helper()
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(t.TempDir()), "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, got, given := r.BasicAuth()
		if given && got != password {
			t.Errorf("the server got another server's password %q", got)
		}
		if got != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (p project) on(server string) string { return server + "/" + filepath.Base(p.dir) }

func (p project) fetch(remote Remote) *Checkout {
	p.Helper()
	checkout, err := Fetch(p.Context(), remote, filepath.Join(p.TempDir(), "new"))
	p.must(err)
	return checkout
}

// addSubmodule commits sub as a submodule whose address is url.
func (p project) addSubmodule(name string, sub project, url string) {
	p.git("submodule", "add", sub.dir, name)
	p.git("config", "--file=.gitmodules", "submodule."+name+".url", url)
	p.commit("add " + name)
}

func TestFetchEveryKindOfRef(t *testing.T) {
	p := newProject(t)
	release, main := p.git("rev-parse", "HEAD~"), p.git("rev-parse", "HEAD")
	p.git("switch", "--create", "release/1")
	branch := p.commit("on a branch")
	p.git("switch", "--detach")
	pull := p.commit("in a pull request")
	p.git("update-ref", "refs/pull/7/head", pull)
	p.git("switch", "main")
	url := p.on(serve(t, token))

	for ref, want := range map[string][]string{
		"":                     {main, "main"},
		"release/1":            {branch, "release/1"},
		"refs/heads/release/1": {branch, "release/1"},
		"v1.0.0":               {release, ""},
		"refs/pull/7/head":     {pull, ""},
		release:                {release, ""},
		branch[:9]:             {branch, ""},
	} {
		c := p.fetch(Remote{URL: url, Token: token, Ref: ref})
		expect.List(t, []string{c.Commit, c.Branch}, want...)
		expect.List(t, c.Tags, "v1.0.0")
		if _, err := c.Distance(t.Context(), "v1.0.0"); err != nil || c.Dirty {
			t.Errorf("ref %q: dirty is %v, and Distance gave %v", ref, c.Dirty, err)
		}
	}
}

func TestFetchRefusals(t *testing.T) {
	url := newProject(t).on(serve(t, token))
	for _, ref := range []string{"missing", "--upload-pack=false", "main:refs/heads/other", "ma*", "main~1"} {
		_, err := Fetch(t.Context(), Remote{URL: url, Token: token, Ref: ref}, t.TempDir())
		expect.Error(t, err, `no branch, tag or commit "`+ref+`"`, "source.ref")
	}
	for want, remote := range map[string]Remote{
		"source.token":             {URL: url},
		"name a secret":            {URL: strings.Replace(url, "://", "://ci:"+token+"@", 1)},
		"source.repo":              {URL: "--upload-pack=false"},
		"source.ref":               {URL: url, Token: token, Ref: strings.Repeat("a", 40)},
		"full hash":                {URL: url, Token: token, Ref: "aaaaaaaa"},
		"not a regular expression": {URL: url, Token: token, Follow: "("},
		"finds no commit hash":     {URL: url, Token: token, Follow: "second"},
	} {
		_, err := Fetch(t.Context(), remote, t.TempDir())
		expect.Error(t, err, want)
		if err != nil && strings.Contains(err.Error(), token) {
			t.Errorf("the token is in %q", err)
		}
	}
}

func TestFollowTheCommitThatAMessageNames(t *testing.T) {
	p := newProject(t)
	yesterday, today := p.git("rev-parse", "HEAD"), p.commit("third")
	p.commit("not yet in a nightly")
	p.git("switch", "--orphan", "nightly")
	p.commit("2026-12-24 nightly release (" + yesterday + ")")
	remote := Remote{URL: p.on(serve(t, "")), Ref: "nightly", Follow: `[0-9a-f]{40}`}
	c := p.fetch(remote)
	expect.List(t, []string{c.Commit, c.Previous}, yesterday, "")

	p.commit("2026-12-25 nightly release (" + today + ")")
	remote.Follow = `\(([0-9a-f]{40})\)$`
	c = p.fetch(remote)
	expect.List(t, []string{c.Commit, c.Previous, c.Branch}, today, yesterday, "nightly")
}

func TestTheTokenOpensSubmodulesOnItsOwnHostAlone(t *testing.T) {
	home, public, private := serve(t, token), serve(t, ""), serve(t, "another")
	p, log, leaf := newProject(t), newProject(t), newProject(t)
	log.addSubmodule("fmt", leaf, leaf.on(public))
	p.addSubmodule("log", log, log.on(".."))

	fetched := project{t, p.fetch(Remote{URL: p.on(home), Token: token}).Dir}
	expect.List(t, []string{fetched.read("log/fmt/lib.py")}, "two")
	p.must(fs.WalkDir(os.DirFS(fetched.dir), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && strings.Contains(fetched.read(name), token) {
			t.Errorf("the token is in %s", name)
		}
		return err
	}))

	p.addSubmodule("closed", leaf, leaf.on(private))
	_, err := Fetch(t.Context(), Remote{URL: p.on(home), Token: token}, t.TempDir())
	expect.Error(t, err, "closed", "source.submodules")
	fetched = project{t, p.fetch(Remote{URL: p.on(home), Token: token, Submodules: []string{"log/fmt"}}).Dir}
	expect.List(t, []string{fetched.read("log/fmt/lib.py")}, "two")
}

func TestFetchAnotherRefOfALocalCheckout(t *testing.T) {
	upstream, log := newProject(t), newProject(t)
	upstream.git("switch", "--create", "next")
	upstream.addSubmodule("log", log, log.on(".."))
	next := upstream.git("rev-parse", "HEAD")
	upstream.git("switch", "main")
	origin := upstream.on(serve(t, token))

	for _, p := range []project{upstream.clone(), upstream.clone("--depth=1", "--no-single-branch")} {
		p.git("remote", "set-url", "origin", strings.Replace(origin, "://", "://ci:expired@", 1))
		p.write("lib.py", "edited")
		for _, ref := range []string{"next", "origin/next"} {
			c := p.fetch(Remote{URL: p.dir, Token: token, Ref: ref})
			fetched := project{t, c.Dir}
			expect.List(t, []string{c.Commit, c.Branch, fetched.read("lib.py"), fetched.read("log/lib.py")}, next, "next", "two", "two")
		}
	}
}

func TestCheckoutOfAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give files away")
	}
	p := newProject(t)
	p.must(filepath.WalkDir(p.dir, func(name string, _ fs.DirEntry, _ error) error { return os.Lchown(name, 4321, 4321) }))
	expect.List(t, []string{p.snapshot(nil).git("show", "HEAD:lib.py"), p.fetch(Remote{URL: p.dir}).Branch}, "two", "main")
}
