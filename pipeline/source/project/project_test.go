package project

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/git"
)

// commit writes files, given as paths and contents in turn, into a repository that it makes if need be.
func commit(t *testing.T, dir string, files ...string) string {
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, []byte(pair[1]), 0o644))
	}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Change"}} {
		_, err := git.Repo{Dir: dir}.Run(t.Context(), args...)
		expect.NoError(t, err)
	}
	return dir
}

func open(t *testing.T, dir string, s config.Source) Project {
	copied := t.TempDir() + "/source"
	expect.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	p, err := Open(t.Context(), copied, Request{Source: s})
	expect.NoError(t, err)
	return p
}

func TestAnAliasLastsAndIsNoOtherProjects(t *testing.T) {
	alias := func(dir string, s config.Source) string {
		name, err := open(t, dir, s).Alias(t.Context())
		expect.NoError(t, err)
		return name
	}
	ours := commit(t, t.TempDir(), "setup.py", "ours")
	first := alias(ours, config.Source{Dir: "."})
	commit(t, ours, "setup.py", "changed")
	expect.Same(t, alias(ours, config.Source{Dir: "."}), first)
	expect.Same(t, alias(ours, config.Source{Dir: ".", Ref: "HEAD"}), first)
	expect.Lacks(t, alias(ours, config.Source{Dir: "plugin"})+alias(commit(t, t.TempDir(), "setup.py", "theirs"), config.Source{Dir: "."}), first)
}

func TestInputsFollowWhatTheConfigsCheckoutAddsToAnotherRepository(t *testing.T) {
	source := config.Source{Dir: ".", Repo: commit(t, t.TempDir(), "tests/built.py", "")}
	suite := config.Suite{Sources: []string{"tests", "ci"}, Requires: []string{"-r ci.txt"}}
	own := commit(t, t.TempDir(), "ci/check.py", "assert False", "ci.txt", "six")
	first := open(t, own, source).Inputs(suite)
	expect.List(t, first.Requirements, "six")
	expect.Same(t, len(first.Sources), 1)

	expect.Same(t, open(t, commit(t, own, "README", ""), source).Inputs(suite), first)
	expect.Lacks(t, open(t, commit(t, own, "ci/check.py", ""), source).Inputs(suite).Sources[0], first.Sources[0])
}
