package source

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var commitHash = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

// resolve fetches what a user's ref stands for. It returns the commit, and the branch if the ref is one.
func (c *clone) resolve(ctx context.Context, ref string) (commit, branch string, err error) {
	name, err := c.lookUp(ctx, ref)
	if err != nil {
		return "", "", err
	}
	if name == "" {
		if !commitHash.MatchString(ref) {
			return "", "", fmt.Errorf("%q has no branch, tag or commit %q: "+
				"check source.ref, and that a checkout was fetched whole (fetch-depth: 0)", c.from, ref)
		}
		commit, err = c.obtain(ctx, ref)
		return commit, "", err
	}
	const tip = "refs/nightwheel/tip"
	if err := c.fetch(ctx, "+"+name+":"+tip); err != nil {
		return "", "", err
	}
	for _, prefix := range []string{"refs/heads/", "refs/remotes/origin/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			branch = rest
		}
	}
	commit, err = c.commit(ctx, tip)
	return commit, branch, err
}

// lookUp returns the repository's full name for a ref, or "". Only a name that the repository itself gave
// goes on to be a refspec, so a user's text is never read as one.
func (c *clone) lookUp(ctx context.Context, ref string) (string, error) {
	candidates := []string{
		ref, "refs/heads/" + ref, "refs/tags/" + ref, "refs/remotes/origin/" + ref, "refs/remotes/" + ref,
	}
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		candidates = append(candidates, "refs/remotes/origin/"+branch)
	}
	listing, err := c.ask(ctx, []string{"ls-remote", "--symref"}, candidates...)
	if err != nil {
		return "", err
	}
	names := map[string]string{}
	for _, line := range slices.Backward(split(listing, "\n")) { // a symbolic ref's line comes first, and wins
		value, name, _ := strings.Cut(line, "\t")
		names[name] = name
		if target, ok := strings.CutPrefix(value, "ref: "); ok {
			names[name] = target
		}
	}
	for _, candidate := range candidates {
		if name, ok := names[candidate]; ok {
			return name, nil
		}
	}
	return "", nil
}

// obtain fetches the commit with a hash, and returns the hash in full.
func (c *clone) obtain(ctx context.Context, hash string) (string, error) {
	refspecs := []string{hash}
	if len(hash) < 40 { // a server cannot be asked for a short hash
		refspecs = []string{"refs/heads/*:refs/nightwheel/heads/*", "refs/remotes/*:refs/nightwheel/remotes/*"}
	}
	if err := c.fetch(ctx, refspecs...); err != nil {
		return "", err
	}
	commit, err := c.commit(ctx, hash)
	if err != nil {
		return "", fmt.Errorf("%q has no single commit %q, so give its full hash: %w", c.from, hash, err)
	}
	return commit, nil
}

func (c *clone) commit(ctx context.Context, revision string) (string, error) {
	return c.git.Run(ctx, "rev-parse", "--verify", revision+"^{commit}")
}

// follow fetches the commit that the message of tip names. previous is what the message before names, or "".
func (c *clone) follow(ctx context.Context, tip string, pattern *regexp.Regexp) (commit, previous string, err error) {
	log, err := c.git.Run(ctx, "log", "-z", "--max-count=2", "--first-parent", "--format=%B", tip, "--")
	if err != nil {
		return "", "", err
	}
	newest, before, _ := strings.Cut(strings.TrimSuffix(log, "\x00"), "\x00")
	hash := namedCommit(newest, pattern)
	if hash == "" {
		subject, _, _ := strings.Cut(newest, "\n")
		return "", "", fmt.Errorf("source.follow %q finds no commit hash in the message of %s (%q): "+
			"make its first group match the hash", pattern, tip, subject)
	}
	commit, err = c.obtain(ctx, hash)
	return commit, namedCommit(before, pattern), err
}

// namedCommit returns the hash that a pattern finds in a message, or "".
func namedCommit(message string, pattern *regexp.Regexp) string {
	match := pattern.FindStringSubmatch(strings.TrimSpace(message))
	group := min(1, pattern.NumSubexp())
	if match == nil || !commitHash.MatchString(match[group]) {
		return ""
	}
	return match[group]
}
