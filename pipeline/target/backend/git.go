// Package backend holds the places where a site can lie: a git branch and a bucket.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"nightwheel/pipeline/sys/git"
	"nightwheel/pipeline/sys/retry"
	"nightwheel/pipeline/sys/stall"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
)

// GitOptions name a branch that holds a site.
type GitOptions struct {
	// Repo is the repository's HTTPS address.
	Repo, Branch string
	// Prefix is the folder that holds the channel.
	Prefix      string
	User, Token string
	// Dir is a scratch folder for this host alone.
	Dir string
	// RewriteHistory takes pruned wheels out of the branch's history.
	RewriteHistory bool
	// MaxFileSize and MaxSiteSize are in bytes; 0 is no limit.
	MaxFileSize, MaxSiteSize int64
}

// NewGit returns the host that is a branch. It does not connect yet.
func NewGit(o GitOptions) store.Host {
	env := append(git.Auth(o.User, o.Token),
		// A command that wants a blob we lack has to fail: the blob may be a wheel.
		"GIT_NO_LAZY_FETCH=1",
		"GIT_AUTHOR_NAME=nightwheel", "GIT_AUTHOR_EMAIL=nightwheel@invalid",
		"GIT_COMMITTER_NAME=nightwheel", "GIT_COMMITTER_EMAIL=nightwheel@invalid")
	o.Prefix = folderPrefix(o.Prefix)
	return &branch{
		GitOptions: o,
		repo:       git.Repo{Dir: filepath.Join(o.Dir, "repo"), Env: env, Remote: o.Repo},
		ref:        "refs/heads/" + o.Branch,
	}
}

// branch works in a bare clone that has commits and trees, but only the blobs that were asked for.
type branch struct {
	GitOptions
	repo git.Repo
	ref  string

	turn    sync.Mutex
	breaker stall.Breaker
	ready   bool
	// tip is the commit last fetched or pushed, or "" if the branch does not exist.
	tip string
}

// attempts is how many races an update may lose. Each loss is another writer's win.
const attempts = 20

func (b *branch) Check(ctx context.Context) error {
	return b.inTurn(ctx, func() error {
		commit, err := b.emptyCommit(ctx)
		if err != nil {
			return err
		}
		// A dry run still logs in to the service that takes pushes.
		if err := b.push(ctx, "--dry-run", "+"+commit+":"+scaffoldRef); err != nil {
			return fmt.Errorf("cannot push to %s: %w: "+
				"check the address, and that the token may write the repository's contents", b.Repo, err)
		}
		return nil
	})
}

func (b *branch) View(ctx context.Context, read func(store.Store) error) error {
	return b.inTurn(ctx, func() error {
		if err := b.fetch(ctx); err != nil {
			return err
		}
		return b.withTree(ctx, func(t *tree) error { return read(t) })
	})
}

func (b *branch) Update(ctx context.Context, message string, change func(store.Store) error) error {
	return b.inTurn(ctx, func() error {
		var refused error
		return retry.Do(ctx, attempts, func(try int) error {
			base := b.tip
			// A push is worth repeating only if another writer has moved the branch.
			if err := b.fetch(ctx); err != nil || try > 1 && b.tip == base {
				return errors.Join(refused, err)
			}
			var pushErr error
			err := b.withTree(ctx, func(t *tree) error {
				if err := change(t); err != nil {
					return err
				}
				if err := b.checkSiteSize(ctx, t); err != nil {
					return err
				}
				commit, err := t.commit(ctx, message)
				if commit != "" {
					pushErr = b.land(ctx, commit, b.RewriteHistory && t.droppedWheel)
				}
				return err
			})
			if err != nil || pushErr == nil || stall.Caused(pushErr) {
				return cmp.Or(err, pushErr)
			}
			refused = fmt.Errorf("cannot push to %s of %s: %w", b.Branch, b.Repo, pushErr)
			return retry.After(rand.N(time.Duration(try)*200*time.Millisecond), refused)
		})
	})
}

// inTurn runs work alone in the clone, which it makes on first use.
func (b *branch) inTurn(ctx context.Context, work func() error) error {
	b.turn.Lock()
	defer b.turn.Unlock()
	if err := b.breaker.Err(); err != nil {
		return err
	}
	if !b.ready {
		if err := os.MkdirAll(b.repo.Dir, 0o755); err != nil {
			return err
		}
		if _, err := b.repo.Run(ctx, "check-ref-format", b.ref); err != nil {
			return fmt.Errorf("%q cannot name a branch: %w", b.Branch, err)
		}
		for _, args := range [][]string{
			{"init", "--quiet", "--bare", "--template="},
			{"config", "--", "remote.origin.url", b.Repo},
		} {
			if _, err := b.repo.Run(ctx, args...); err != nil {
				return err
			}
		}
		b.ready = true
	}
	err := work()
	b.breaker.Note(err)
	return stall.Blame(err)
}

// fetch brings the branch's newest commit, without its blobs.
func (b *branch) fetch(ctx context.Context) error {
	heads, err := b.repo.Run(ctx, "ls-remote", "origin", b.ref)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w: check the address and the token", b.Repo, err)
	}
	switch {
	case !strings.Contains(heads+"\n", "\t"+b.ref+"\n"):
		b.tip = ""
	case !strings.Contains(heads+"\n", b.tip+"\t"+b.ref+"\n") || b.tip == "":
		if _, err = b.repo.Run(ctx,
			"fetch", "--quiet", "--no-tags", "--filter=blob:none", "--depth=1", "origin", b.ref); err == nil {
			b.tip, err = b.repo.Run(ctx, "rev-parse", "FETCH_HEAD")
		}
	}
	return err
}

// land makes a child of the tip the branch's new tip, unless another writer has moved it.
func (b *branch) land(ctx context.Context, commit string, rewrite bool) (err error) {
	if rewrite {
		commit, err = b.pushWithoutPruned(ctx, commit)
	} else {
		err = b.push(ctx, commit+":"+b.ref)
	}
	if err == nil {
		b.tip = commit
	}
	return err
}

// push needs no blob that the remote has: it makes no deltas against them, and
// looks for them in whole trees, not only under the paths that changed.
func (b *branch) push(ctx context.Context, args ...string) error {
	command := []string{
		"-c", "pack.window=0", "-c", "pack.useSparse=false", "-c", streamLarge,
		"push", "--quiet", "origin",
	}
	_, err := b.repo.Run(ctx, append(command, args...)...)
	return err
}

func (b *branch) emptyCommit(ctx context.Context, parents ...string) (string, error) {
	empty, err := b.repo.Run(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return b.commitTree(ctx, empty, "Scaffold", parents...)
}

func (b *branch) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return b.repo.Feed(ctx, message+"\n", args...)
}

// checkSiteSize refuses a new wheel that takes the site past its limit. Git cannot
// tell the size of a blob that it has not fetched, so sizes come from each channel's records.
func (b *branch) checkSiteSize(ctx context.Context, t *tree) error {
	if b.MaxSiteSize == 0 || !t.addedWheel {
		return nil
	}
	entries, err := t.List(ctx, "")
	if err != nil {
		return err
	}
	var total int64
	channels := map[string]map[string]int64{}
	for _, entry := range entries {
		var recorded int64
		if entry.Size == 0 && site.IsWheelFile(entry.Path) {
			channel := path.Dir(path.Dir(path.Dir(entry.Path)))
			if channels[channel] == nil {
				if channels[channel], err = (site.Site{Store: t, Channel: channel}).Sizes(ctx); err != nil {
					return err
				}
			}
			recorded = channels[channel][entry.Path]
		}
		total += cmp.Or(entry.Size, recorded)
	}
	if total > b.MaxSiteSize {
		return fmt.Errorf("the site on %s would hold %s, over the limit of %s: "+
			"lower site.keep-days, publish to an s3 target, or raise max-site-size if the host takes more",
			b.Branch, units.BytesSize(float64(total)), units.BytesSize(float64(b.MaxSiteSize)))
	}
	return nil
}
