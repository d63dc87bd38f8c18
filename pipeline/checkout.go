package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/source"
)

// checkOut resolves, once, what gets built.
func (p *Pipeline) checkOut(ctx context.Context, s config.Source, opts config.Options) error {
	remote := source.Remote{URL: cmp.Or(s.Repo, p.path("home")), Token: p.token(s.Token), Ref: s.Ref, Follow: s.Follow, Submodules: s.Submodules}
	if opts.Ref != "" {
		remote.Ref, remote.Follow = opts.Ref, ""
	}
	elsewhere := s.Repo != "" || remote.Ref != "" || remote.Follow != ""
	needed := s.Submodules
	if elsewhere {
		needed = []string{}
	}
	home, err := source.Open(ctx, p.path("home"), needed)
	if err != nil {
		return err
	}
	// CI often checks out a detached HEAD, and knows better.
	if branch, isBranch := strings.CutPrefix(opts.CI.Ref, "refs/heads/"); isBranch {
		home.Branch = branch
	} else if opts.CI.Ref != "" {
		home.Branch = ""
	}
	p.home = newTree(ctx, home)
	p.built = p.home

	if elsewhere {
		if p.earlier != nil {
			remote.Ref, remote.Follow = p.earlier.Commit, ""
		}
		fetched, err := source.Fetch(ctx, remote, p.path("fetched"))
		if err != nil {
			return err
		}
		if p.earlier != nil {
			fetched.Branch = p.earlier.Branch
		}
		p.built = newTree(ctx, fetched)
	}
	if p.earlier != nil && p.earlier.Commit != p.built.Commit {
		return fmt.Errorf("the wheels are of commit %.7s, but the source is at %.7s: check out the wheels' commit", p.earlier.Commit, p.built.Commit)
	}
	return nil
}

func newTree(ctx context.Context, c *source.Checkout) *tree {
	return &tree{c, sync.OnceValues(func() (string, error) {
		return c.Dir + "-snapshot", c.Snapshot(ctx, c.Dir+"-snapshot")
	})}
}
