package source

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nightwheel/pipeline/sys/git"
)

// A project is a real repository, and the user who works in it.
type project struct {
	*testing.T
	dir string
}

func (p project) git(args ...string) string {
	p.Helper()
	env := git.Config(map[string]string{"user.name": "test", "user.email": "test@example.com", "protocol.file.allow": "always"})
	output, err := git.Repo{Dir: p.dir, Env: append(env, "GIT_COMMITTER_DATE=2026-12-24T18:00:00+02:00")}.Run(p.Context(), args...)
	p.must(err)
	return output
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) in(name string) project { return project{p.T, p.path(name)} }

func (p project) write(name, content string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(content), 0o644))
}

func (p project) read(name string) string {
	p.Helper()
	content, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(content)
}

func (p project) commit(message string) string {
	p.Helper()
	p.git("add", "--all")
	p.git("commit", "--allow-empty", "--message", message)
	return p.git("rev-parse", "HEAD")
}

func (p project) clone(options ...string) project {
	p.Helper()
	clone := project{p.T, filepath.Join(p.TempDir(), "my clóne")}
	p.git(slices.Concat([]string{"clone"}, options, []string{"file://" + p.dir, clone.dir})...)
	return clone
}

func (p project) open(submodules []string) *Checkout {
	p.Helper()
	checkout, err := Open(p.Context(), p.dir, submodules)
	p.must(err)
	return checkout
}

func (p project) snapshot(submodules []string) project {
	p.Helper()
	snapshot := project{p.T, filepath.Join(p.TempDir(), "snapshot")}
	p.must(p.open(submodules).Snapshot(p.Context(), snapshot.dir))
	return snapshot
}

// newProject has the tag v1.0.0 and one commit after it, on main.
func newProject(t *testing.T, initOptions ...string) project {
	t.Helper()
	p := project{t, t.TempDir()}
	p.git(append([]string{"init", "--initial-branch=main"}, initOptions...)...)
	p.write("lib.py", "one")
	p.commit("first")
	p.git("tag", "--annotate", "--message=release", "v1.0.0")
	p.write("lib.py", "two")
	p.commit("second")
	return p
}

// newSuperproject has the submodules docs, third/log and third/log/fmt.
func newSuperproject(t *testing.T) project {
	t.Helper()
	p, log, leaf := newProject(t), newProject(t), newProject(t)
	log.git("submodule", "add", leaf.dir, "fmt")
	log.commit("add fmt")
	p.git("submodule", "add", "--name", "logging", log.dir, "third/log")
	p.git("submodule", "add", leaf.dir, "docs")
	p.git("submodule", "update", "--init", "--recursive")
	p.commit("add submodules")
	return p
}
