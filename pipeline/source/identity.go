package source

import (
	"bytes"
	"context"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// Identity tells the repository in dir from others, and is the same from night to night and from clone to clone:
// the address of its origin without credentials, else its first commit. For a shallow clone that has no such
// origin, that is the first commit it holds.
func Identity(ctx context.Context, dir string) (string, error) {
	repo, _, err := openRepository(dir, ".")
	if err != nil {
		return "", err
	}
	origin, err := repo.Run(ctx, "config", "--default=", "--get", "remote.origin.url")
	if err != nil {
		return "", err
	}
	if address := hostAndPath(origin); address != "" {
		return address, nil
	}
	// First parents lead to one root, which stays the same when another history is merged in.
	return repo.Run(ctx, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
}

// PathOf gives the path at which the checkout in dir tracks a file of that name and text, or else the bare name.
// Dagger tells no more than those two of a file that the caller names.
func PathOf(ctx context.Context, dir, name string, text []byte) (string, error) {
	repo, _, err := openRepository(dir, ".")
	if err != nil {
		return "", err
	}
	tracked, err := repo.Run(ctx, "ls-files", "-z")
	for file := range strings.SplitSeq(tracked, "\x00") {
		if path.Base(file) != name {
			continue
		}
		if own, _ := os.ReadFile(filepath.Join(dir, file)); bytes.Equal(own, text) {
			return file, nil
		}
	}
	return name, err
}

// scpStyle matches git's short form of an ssh address, [USER@]HOST:PATH.
var scpStyle = regexp.MustCompile(`^([^/:]+):/?([^/])`)

// hostAndPath returns what the https and ssh addresses of a repository share, such as github.com/team/lib.
// For a folder it returns "".
func hostAndPath(origin string) string {
	address, err := url.Parse(scpStyle.ReplaceAllString(origin, "ssh://$1/$2"))
	if err != nil || address.Host == "" || address.Scheme == "file" {
		return ""
	}
	return strings.ToLower(address.Host) + strings.TrimSuffix(strings.TrimRight(address.Path, "/"), ".git")
}
