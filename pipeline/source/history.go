package source

import (
	"context"
	"fmt"
	"strings"
)

// Since gives the short hash and subject of each commit that HEAD has and an earlier one has not, newest first, and the
// page that compares the two on the origin's host. A shallow clone may lack the commits, and a folder has no such page.
func (c *Checkout) Since(ctx context.Context, earlier string) (commits []string, link string) {
	if earlier == c.Commit || !commitHash.MatchString(earlier) {
		return nil, ""
	}
	repo := c.trees[0].git
	if log, err := repo.Run(ctx, "log", "--max-count=1000", "--format=%h %s", earlier+".."+c.Commit, "--"); err == nil {
		commits = split(log, "\n")
	}
	origin, _ := repo.Run(ctx, "config", "--default=", "--get", "remote.origin.url")
	if address := hostAndPath(origin); address != "" {
		if host, path, _ := strings.Cut(address, "/"); strings.HasPrefix(origin, "ssh:") {
			name, _, _ := strings.Cut(host, ":") // that port is not the web's
			address = name + "/" + path
		}
		link = fmt.Sprintf("https://%s/compare/%.12s...%.12s", address, earlier, c.Commit)
	}
	return commits, link
}

// Lacks reports whether a commit is known not to be among HEAD's. A shallow clone knows that only of a descendant.
func (c *Checkout) Lacks(ctx context.Context, other string) bool {
	if other == c.Commit || !commitHash.MatchString(other) {
		return false
	}
	isAncestor := func(older, newer string) bool {
		_, err := c.trees[0].git.Run(ctx, "merge-base", "--is-ancestor", older, newer)
		return err == nil
	}
	if c.Shallow(ctx) {
		return isAncestor(c.Commit, other)
	}
	return !isAncestor(other, c.Commit)
}
