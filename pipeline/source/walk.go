package source

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Walk is a clone of its own that goes from commit to commit.
type Walk struct {
	clone  *clone
	remote Remote
}

// NewWalk starts one in dir, an empty or new folder. The remote's Ref and Follow play no part.
func NewWalk(ctx context.Context, remote Remote, dir string) (*Walk, error) {
	c, err := newClone(ctx, remote, dir)
	return &Walk{c, remote}, err
}

// Resolve fetches what a user's ref stands for, which may end as HEAD~20 does.
func (w *Walk) Resolve(ctx context.Context, ref string) (string, error) {
	name := ref
	if i := strings.IndexAny(ref, "~^"); i > 0 {
		name = ref[:i]
	}
	commit, _, err := w.clone.resolve(ctx, name)
	if err != nil {
		return "", err
	}
	if commit, err = w.clone.commit(ctx, commit+ref[len(name):]); err != nil {
		return "", fmt.Errorf("there is no commit %s: "+
			"check it, and that the checkout has its history (git fetch --unshallow)", ref)
	}
	return commit, nil
}

// Fork is the last commit that both descend from.
func (w *Walk) Fork(ctx context.Context, a, b string) (string, error) {
	commit, err := w.clone.git.Run(ctx, "merge-base", a, b)
	if err != nil {
		return "", fmt.Errorf("%.7s and %.7s have no history in common: "+
			"check them, and that the checkout has its history (git fetch --unshallow)", a, b)
	}
	return commit, nil
}

// Between lists the commits that bad has and no good one has, bad among them. Those that halve them best come first.
func (w *Walk) Between(ctx context.Context, good []string, bad string) (commits []string, _ error) {
	listing, err := w.clone.git.Run(ctx, append([]string{"rev-list", "--bisect-all", bad, "--not"}, good...)...)
	for _, line := range split(listing, "\n") {
		commits = append(commits, strings.Fields(line)[0])
	}
	return commits, err
}

// Describe gives a commit's subject and its author.
func (w *Walk) Describe(ctx context.Context, commit string) (subject, author string) {
	// Resolve has fetched it
	text, _ := w.clone.git.Run(ctx, "log", "--max-count=1", "--format=%aN <%aE>%n%s", commit, "--")
	author, subject, _ = strings.Cut(text, "\n")
	return subject, author
}

// Visit checks out a commit with its submodules.
// The clone moves to dir, since the engine reads each path only once in a call.
func (w *Walk) Visit(ctx context.Context, commit, dir string) (*Checkout, error) {
	if err := os.Rename(w.clone.git.Dir, dir); err != nil {
		return nil, err
	}
	w.clone.git.Dir = dir
	for _, command := range [][]string{
		{"checkout", "--quiet", "--force", "--detach", commit},
		{"clean", "-ffdxq"},
		{"submodule", "--quiet", "sync", "--recursive"},
	} {
		if _, err := w.clone.git.Run(ctx, command...); err != nil {
			return nil, err
		}
	}
	if err := w.clone.fetchSubmodules(ctx, w.remote.Submodules); err != nil {
		return nil, err
	}
	// An older commit need not have every submodule that the config names.
	return Open(ctx, dir, []string{})
}
