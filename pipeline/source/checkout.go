// Package source reads a project's git checkout, or fetches one, and makes the snapshot of it that gets built.
//
// It works on private, disposable copies: it trusts no file's time or owner, and may write to them.
package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Checkout is what git knows about a working tree.
type Checkout struct {
	// Dir is the top folder.
	Dir string
	// Commit is the full hash of HEAD.
	Commit string
	// CommitTime is its committer date, in UTC.
	CommitTime time.Time
	// Branch is empty for a detached HEAD.
	Branch string
	// Tags are all of the repository's tags, whether or not HEAD descends from them.
	Tags []string
	// Dirty says that Edited is not empty.
	Dirty bool
	// Edited are the tracked paths that differ from their commit, in submodules too.
	Edited []string
	// Untracked are the paths that git neither tracks nor ignores. A whole folder ends in a slash.
	Untracked []string
	// Pointers are the tracked files that Git LFS has not filled with their content. Each path has the pointer's text.
	Pointers map[string]string
	// Unfetched are the submodules that are needed, and are not there.
	Unfetched []string
	// Previous is the commit that Remote.Follow found in the message before the newest, if any.
	Previous string

	// trees has the top first, then the submodules that are present, each after its parent.
	trees []*tree
	// copying makes the copy of WithoutCredentials, and keeps its error.
	copying struct {
		sync.Once
		err error
	}
}

// Open reads the checkout in dir. The submodules at the given paths are needed; nil means all, at any depth.
func Open(ctx context.Context, dir string, submodules []string) (*Checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	trees, err := readTrees(ctx, dir, ".")
	if err != nil {
		return nil, err
	}
	top := trees[0]
	c := &Checkout{Dir: dir, Commit: top.commit, CommitTime: top.commitTime, Pointers: map[string]string{}, trees: trees}
	if c.Unfetched, err = unfetched(trees, submodules); err != nil {
		return nil, err
	}
	if c.Branch, err = top.git.Run(ctx, "branch", "--show-current"); err != nil {
		return nil, err
	}
	tags, err := top.git.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags")
	if err != nil {
		return nil, err
	}
	c.Tags = split(tags, "\n")
	for _, t := range trees {
		if t.changes, err = t.compare(ctx); err != nil {
			return nil, err
		}
		untracked, err := t.git.Run(ctx,
			"ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
		if err != nil {
			return nil, err
		}
		if err := t.findPointers(ctx, c.Pointers); err != nil {
			return nil, err
		}
		c.Edited = append(c.Edited, t.fromTop(t.changes.edited)...)
		c.Untracked = append(c.Untracked, t.fromTop(split(untracked, "\x00"))...)
	}
	c.Dirty = len(c.Edited) > 0
	return c, nil
}

// Tracks is whether git tracks a file at that path from the top.
func (c *Checkout) Tracks(name string) bool {
	return slices.ContainsFunc(c.trees, func(t *tree) bool {
		own := strings.TrimPrefix(name, t.path+"/")
		return path.Join(t.path, own) == name && !t.changes.deleted[own] &&
			slices.ContainsFunc(t.entries, func(e entry) bool { return e.path == own })
	})
}

// OwnTags lists the tags that name Commit.
func (c *Checkout) OwnTags(ctx context.Context) ([]string, error) {
	tags, err := c.trees[0].git.Run(ctx,
		"for-each-ref", "--format=%(refname:lstrip=2)", "--points-at="+c.Commit, "refs/tags")
	return split(tags, "\n"), err
}

// Shallow is whether the clone lacks some of its history, and so perhaps its tags.
func (c *Checkout) Shallow(ctx context.Context) bool {
	answer, _ := c.trees[0].git.Run(ctx, "rev-parse", "--is-shallow-repository") // Open has shown that git works here
	return answer == "true"
}

// Distance counts the commits that HEAD has and the tag has not; for "", all that HEAD has.
func (c *Checkout) Distance(ctx context.Context, tag string) (int, error) {
	repo := c.trees[0].git
	if c.Shallow(ctx) {
		return 0, errors.New("{distance} cannot be counted in a shallow clone: " +
			"run git fetch --unshallow, or set fetch-depth: 0 for actions/checkout")
	}
	commits := c.Commit
	if tag != "" {
		commits = "refs/tags/" + tag + ".." + c.Commit
	}
	count, err := repo.Run(ctx, "rev-list", "--count", commits, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// CheckSubmodules refuses a checkout that lacks one that is needed.
func (c *Checkout) CheckSubmodules() error {
	if len(c.Unfetched) == 0 {
		return nil
	}
	return fmt.Errorf("the submodules %q were not fetched: run git submodule update --init --recursive "+
		"(submodules: recursive for actions/checkout), or list only those that the build needs in source.submodules",
		c.Unfetched)
}

func unfetched(trees []*tree, required []string) ([]string, error) {
	var known, missing []string
	for _, t := range trees[1:] {
		known = append(known, t.path)
	}
	for _, t := range trees {
		for _, absent := range t.fromTop(t.absent) {
			known = append(known, absent)
			if required == nil || len(within(absent, required)) > 0 {
				missing = append(missing, absent)
			}
		}
	}
	if len(missing) > 0 {
		return missing, nil // what is required may lie within them
	}
	for _, name := range required {
		if !slices.Contains(known, path.Clean(name)) {
			return nil, fmt.Errorf("source.submodules has %q, which is not the path of a submodule: choose from %q", name, known)
		}
	}
	return nil, nil
}

// within returns those of the paths that are dir or lie in it, relative to dir.
func within(dir string, paths []string) []string {
	var inside []string
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(path.Clean(p)+"/", dir+"/"); ok {
			inside = append(inside, path.Clean(rest))
		}
	}
	return inside
}

// split cuts git's output into its items.
func split(output, terminator string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(output, terminator), terminator)
}
