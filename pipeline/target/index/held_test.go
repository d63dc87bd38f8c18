package index_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site/sitetest"
)

// server is an index of the project kern, which takes uploads from the real script.
type server struct {
	t     *testing.T
	url   string
	files sync.Map
}

func newServer(t *testing.T) *server {
	t.Parallel()
	if err := exec.Command("python3", "-c", "import twine").Run(); err != nil {
		t.Skip("python3 has no twine; `make test` provides it:", err)
	}
	s := &server{t: t}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.url = listener.URL
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if file, header, err := r.FormFile("content"); err == nil {
		content, _ := io.ReadAll(file)
		s.files.Store(header.Filename, content)
	} else if content, held := s.files.Load(path.Base(r.URL.Path)); held {
		_, _ = w.Write(content.([]byte))
	} else {
		for name, content := range s.files.Range {
			fmt.Fprintf(w, `<a href="../../files/%s#sha256=%x">x</a>`, name, sha256.Sum256(content.([]byte)))
		}
	}
}

func (s *server) names() (names []string) {
	for name := range s.files.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

// holds puts a file there as another tool would.
func (s *server) holds(d wheel.Dist) {
	content, err := os.ReadFile(d.Path)
	expect.NoError(s.t, err)
	s.files.Store(d.File, content)
}

// host is an image that runs index.py on this machine, and agrees to all else.
type host struct {
	container.Container
	command container.Command
}

func (h host) With(container.Change) container.Container { return h }
func (host) Run(c container.Command) container.Container { return host{command: c} }

func (h host) Read(ctx context.Context, _ string) (string, error) {
	at := slices.Index(h.command.Args, container.ScriptDir+"index.py")
	if at < 0 {
		return "{}", nil
	}
	args := []string{"-B", "scripts/index.py"}
	for _, arg := range h.command.Args[at+1:] {
		if local, mounted := h.command.Mounts[arg]; mounted {
			arg = local
		}
		args = append(args, arg)
	}
	cmd := exec.CommandContext(ctx, "python3", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TWINE_PASSWORD=secret", "no_proxy=*"), os.Stderr
	for _, name := range slices.Sorted(maps.Keys(h.command.Env)) {
		cmd.Env = append(cmd.Env, name+"="+h.command.Env[name])
	}
	out, err := cmd.Output()
	return string(out), err
}

// open gives the index for version 1.0 of a commit, as a release if it has a tag.
func (s *server) open(commit, tag string, sdists ...wheel.Dist) (target.Target, build.Lane) {
	call := plantest.Nightly(fmt.Sprintf(`build = { image = "debian:12", python = "3.12" }
test.run = ["true"]
publish.index = { type = "pypi", url = %q, takes = ["nightlies", "releases"] }`, s.url))
	call.Facts.Version, call.Facts.Commit, call.Facts.Tag = "1.0", commit, tag
	p := call.Plan(s.t)
	lane := build.Lane{Request: build.Request{Lane: p.Lanes[0]}, Runtime: images.Image{Container: host{}}, Sdists: sdists}
	x, err := target.Means{
		Plan: p, Scratch: s.t.TempDir(), Secrets: config.Secrets{"PYPI_TOKEN": "secret"},
		Project: project.Project{Built: &project.Tree{Snapshot: func() (string, error) { return s.t.TempDir(), nil }}},
	}.Open(p.Targets[0], []build.Lane{lane})
	expect.NoError(s.t, err)
	return x, lane
}

// promote uploads the copy of a wheel that prints text, and the sdists.
func (s *server) promote(commit, tag, text string, sdists ...wheel.Dist) (target.Concluded, error) {
	x, lane := s.open(commit, tag, sdists...)
	marked, err := sitetest.Wheel(s.t, "kern", "1.0", text).Rewrite(s.t.TempDir(), wheel.Change{Commit: commit})
	expect.NoError(s.t, err)
	staged := target.Staged{Result: build.Result{Lane: lane}, Receipt: append(sdists, marked.Dist)}
	return x.Conclude(s.t.Context(), []target.Staged{staged}, gate.Verdict{Verdict: sitetest.Promote})
}

const wheelFile, sdistFile = "kern-1.0-py3-none-any.whl", "kern-1.0.tar.gz"

func TestAMovedTagIsRefusedBeforeTheCompileAndAtTheUpload(t *testing.T) {
	s, sdist := newServer(t), sitetest.Sdist(t, "kern", "1.0")
	_, err := s.promote("aaaaaaa", "v1.0", "first")
	expect.NoError(t, err)

	x, _ := s.open("bbbbbbb", "v1.0")
	_, err = x.Check(t.Context())
	expect.Error(t, err, wheelFile+" from commit aaaaaaa", "tag a new version")
	_, err = s.promote("bbbbbbb", "v1.0", "first", sdist)
	expect.Error(t, err, "from commit aaaaaaa")
	expect.List(t, s.names(), wheelFile)

	done, err := s.promote("aaaaaaa", "v1.0", "rebuilt", sdist)
	expect.Same(t, []any{err, done.Promoted, len(done.Warnings)}, []any{nil, true, 1})
	expect.List(t, s.names(), wheelFile, sdistFile)
}

func TestANightlyIsPromotedOnlyIfUsersGetIt(t *testing.T) {
	s := newServer(t)
	for _, night := range []struct {
		commit, text, note string
		promoted           bool
	}{
		{"aaaaaaa", "first", "uploaded", true},
		{"aaaaaaa", "first", "was already there", true},
		{"aaaaaaa", "rebuilt", "an earlier build of this commit", false},
		{"bbbbbbb", "fix", "from commit aaaaaaa; the first stays and is what users get: the next date", false},
	} {
		done, err := s.promote(night.commit, "", night.text)
		expect.NoError(t, err)
		expect.Same(t, []bool{done.Promoted, len(done.Install) > 0}, []bool{night.promoted, night.promoted})
		expect.Contains(t, strings.Join(done.Notes, "\n"), night.note)
	}
}

func TestAFileThatNamesNoCommitMustHaveTheRunsContent(t *testing.T) {
	s, sdist := newServer(t), sitetest.Sdist(t, "kern", "1.0")
	s.holds(sitetest.Wheel(t, "kern", "1.0", "first").Dist)
	s.holds(sitetest.Wheel(t, "kern", "0.9", "older").Dist)
	x, _ := s.open("aaaaaaa", "v1.0", sdist)
	_, err := x.Check(t.Context())
	expect.NoError(t, err)

	_, err = s.promote("bbbbbbb", "v1.0", "fix", sdist)
	expect.Error(t, err, wheelFile+", which is not known to be of this commit")
	expect.Same(t, len(s.names()), 2)
	done, err := s.promote("aaaaaaa", "v1.0", "first", sdist)
	expect.Same(t, []any{err, done.Promoted, len(s.names())}, []any{nil, true, 3})
}

func TestAnotherSdistIsRefusedBeforeTheCompile(t *testing.T) {
	s := newServer(t)
	s.holds(sitetest.Sdist(t, "kern", "1.0"))
	x, _ := s.open("bbbbbbb", "v1.0", sitetest.Sdist(t, "kern", "1.0"))
	_, err := x.Check(t.Context())
	expect.Error(t, err, sdistFile+", which is not known")
}
