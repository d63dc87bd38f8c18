package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"nightwheel/pipeline/sys/git"
	"nightwheel/pipeline/sys/stall"
)

// Remote names a commit of another repository, or another commit of this one.
type Remote struct {
	// URL is the repository's address, or the folder of a checkout.
	URL string
	// Token is the password for URL's host; for a folder, for the host of its origin. No other host gets it.
	Token string
	// Ref is a branch, a tag, a commit, or a full name such as refs/pull/1/head. Empty means HEAD.
	Ref string
	// Follow is a regular expression whose first group, or else whole match, finds the commit to build in
	// the message of Ref's newest commit.
	Follow string
	// Submodules are the paths of those to fetch; nil means all, at any depth.
	Submodules []string
}

// tokenUser is the name that GitHub asks for with a token. GitLab and Gitea take any.
const tokenUser = "x-access-token"

// Fetch checks out a remote commit in dir, an empty or new folder, with its history, all tags and its
// submodules. The Branch of the result is the one that Ref names, if any.
func Fetch(ctx context.Context, remote Remote, dir string) (*Checkout, error) {
	follow, err := regexp.Compile(remote.Follow)
	if err != nil {
		return nil, fmt.Errorf("source.follow %q is not a regular expression: %w", remote.Follow, err)
	}
	c, err := newClone(ctx, remote, dir)
	if err != nil {
		return nil, err
	}
	commit, branch, err := c.resolve(ctx, cmp.Or(remote.Ref, "HEAD"))
	if err != nil {
		return nil, err
	}
	var previous string
	if remote.Follow != "" {
		if commit, previous, err = c.follow(ctx, commit, follow); err != nil {
			return nil, err
		}
	}
	if _, err := c.git.Run(ctx, "checkout", "--quiet", "--detach", commit); err != nil {
		return nil, err
	}
	if err := c.fetchSubmodules(ctx, remote.Submodules); err != nil {
		return nil, err
	}
	checkout, err := Open(ctx, dir, remote.Submodules)
	if err != nil {
		return nil, err
	}
	checkout.Branch, checkout.Previous = branch, previous
	return checkout, nil
}

// A clone is a new repository, and the place that it is filled from.
type clone struct {
	git       git.Repo
	from      string
	transport []string // options for the commands that speak to from
}

// userInfo finds the name and password in a web address, even in one that does not parse.
var userInfo = regexp.MustCompile(`(?i)^(https?://)[^/]*@`)

func newClone(ctx context.Context, remote Remote, dir string) (*clone, error) {
	if userInfo.MatchString(remote.URL) {
		return nil, errors.New("source.repo has a user name or password in it: " +
			"remove that, and name a secret in source.token")
	}
	c := &clone{git: git.Repo{Dir: dir, Remote: remote.URL}, from: remote.URL}
	origin := remote.URL // what the relative addresses of submodules start from
	if info, err := os.Stat(remote.URL); err == nil && info.IsDir() {
		if c.from, err = filepath.Abs(remote.URL); err != nil {
			return nil, err
		}
		if origin, err = (git.Repo{Dir: c.from}).Run(ctx,
			"config", "--default", c.from, "--get", "remote.origin.url"); err != nil {
			return nil, err
		}
		origin = userInfo.ReplaceAllString(origin, "$1")
		// Git does not hand its settings on to the serving side, which refuses another user's folder.
		c.transport = []string{"--upload-pack=git -c 'safe.directory=*' upload-pack"}
	}
	if server, err := url.Parse(origin); err == nil && server.Host != "" && remote.Token != "" {
		c.git.Env = git.HostAuth(server, tokenUser, remote.Token)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if _, err := c.git.Run(ctx, "init", "--template="); err != nil {
		return nil, err
	}
	_, err := c.git.Run(ctx, "config", "--", "remote.origin.url", origin)
	return c, err
}

// ask runs a git command whose operands are the repository and some refs.
func (c *clone) ask(ctx context.Context, command []string, refs ...string) (string, error) {
	output, err := c.git.Run(ctx, slices.Concat(command, c.transport, []string{"--", c.from}, refs)...)
	if err != nil {
		return "", stall.Blame(fmt.Errorf("cannot fetch from %q, so check source.repo, source.ref and source.token: %w",
			c.from, err))
	}
	return output, nil
}

func (c *clone) fetch(ctx context.Context, refspecs ...string) error {
	_, err := c.ask(ctx, []string{"fetch", "--quiet", "--tags", "--update-shallow", "--no-recurse-submodules"},
		refspecs...)
	return err
}
