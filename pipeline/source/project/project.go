// Package project gives a run the project's files: the checkout that holds the config, and the one that is built.
package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/source"
)

// Project is the checkouts of a run. Mostly they are one.
type Project struct {
	Config, Built *Tree
	// Dir is the folder of Built that holds pyproject.toml.
	Dir string
}

// Tree is a checkout.
type Tree struct {
	*source.Checkout
	// Snapshot gives a folder of the tracked files, with a .git that keeps the cache warm. It is made on first use.
	Snapshot func() (string, error)
	// fetched is false for the caller's own checkout.
	fetched bool
	// spared are the changed files that the snapshot has as they were.
	spared []string
}

// NewTree makes its snapshot beside the checkout.
func NewTree(ctx context.Context, c *source.Checkout) *Tree {
	return &Tree{Checkout: c, Snapshot: sync.OnceValues(func() (string, error) {
		return c.Dir + "-snapshot", c.Snapshot(ctx, c.Dir+"-snapshot")
	})}
}

// Request says what is to be built.
type Request struct {
	Source config.Source
	// Token opens Source.Repo, and CIRef is the full name of the ref that CI runs on.
	Token, CIRef string
	// Commit and Branch are those of wheels that were built before, if the call brought some.
	Commit, Branch string
}

// Open reads the caller's checkout in dir, and resolves once what gets built.
// Another repository or ref is fetched beside it.
func Open(ctx context.Context, dir string, r Request) (Project, error) {
	s := r.Source
	elsewhere := s.Repo != "" || s.Ref != "" || s.Follow != ""
	needed := s.Submodules
	if elsewhere {
		needed = []string{}
	}
	own, err := source.Open(ctx, dir, needed)
	if err != nil {
		return Project{}, err
	}
	// CI often checks out a detached HEAD, and knows better.
	if branch, isBranch := strings.CutPrefix(r.CIRef, "refs/heads/"); isBranch {
		own.Branch = branch
	} else if r.CIRef != "" {
		own.Branch = ""
	} else if !elsewhere && r.Commit == own.Commit {
		// Whoever checks out the wheels' commit leaves their branch.
		own.Branch = cmp.Or(own.Branch, r.Branch)
	}
	tree := NewTree(ctx, own)
	p := Project{Config: tree, Built: tree, Dir: s.Dir}

	if elsewhere {
		remote := source.Remote{
			URL: cmp.Or(s.Repo, dir), Token: r.Token, Ref: s.Ref, Follow: s.Follow, Submodules: s.Submodules,
		}
		if r.Commit != "" {
			remote.Ref, remote.Follow = r.Commit, ""
		}
		fetched, err := source.Fetch(ctx, remote, dir+"-fetched")
		if err != nil {
			return Project{}, err
		}
		if r.Commit != "" {
			fetched.Branch = r.Branch
		}
		p.Built = NewTree(ctx, fetched)
		p.Built.fetched = true
	}
	if r.Commit != "" && r.Commit != p.Built.Commit {
		return Project{}, fmt.Errorf("the wheels are of commit %.7s, but the source is at %.7s: "+
			"check out the wheels' commit, or add --ref %[1]s", r.Commit, p.Built.Commit)
	}
	return p, nil
}

// Locate gives a file's path from the top of its checkout, if the project's folder or a checkout has it.
func (p Project) Locate(file string) (string, bool) {
	for _, place := range [][2]string{{p.Built.Dir, p.Dir}, {p.Built.Dir, ""}, {p.Config.Dir, ""}} {
		name := filepath.Join(place[1], file)
		if _, err := fs.Stat(os.DirFS(place[0]), name); err == nil {
			return name, true
		}
	}
	return "", false
}

// Alias stands in for a name that only the build will tell. It is the same every night, and no other project's.
func (p Project) Alias(ctx context.Context) (string, error) {
	repository, err := source.Identity(ctx, p.Built.Dir)
	return fmt.Sprintf("project-%.6x", sha256.Sum256([]byte(repository+"\n"+p.Dir))), err
}
