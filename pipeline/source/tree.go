package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"nightwheel/pipeline/sys/git"
)

// A tree is the working tree of one repository: the top one, or a submodule.
type tree struct {
	git        git.Repo
	gitDir     string
	path       string // from the top, which is "."
	commit     string
	commitTime time.Time
	entries    []entry  // the index, with each submodule at the commit that it has checked out
	absent     []string // submodules that were not fetched
	changes    changes
}

// readTrees returns the tree at a path below top, followed by its submodules at any depth.
func readTrees(ctx context.Context, top, at string) ([]*tree, error) {
	t, err := readTree(ctx, top, at)
	if err != nil {
		return nil, err
	}
	trees := []*tree{t}
	for i, e := range t.entries {
		if !e.isSubmodule() {
			continue
		}
		below, err := readTrees(ctx, top, path.Join(at, e.path))
		switch {
		case errors.Is(err, errNoRepository):
			t.absent = append(t.absent, e.path)
		case err != nil:
			return nil, fmt.Errorf("submodule %q: %w", e.path, err)
		default:
			t.entries[i].object = below[0].commit
			trees = append(trees, below...)
		}
	}
	return trees, nil
}

func openRepository(top, at string) (_ git.Repo, gitDir string, err error) {
	gitDir, err = findGitDir(top, at)
	dir := filepath.Join(top, at)
	return git.Repo{Dir: dir, Env: []string{
		"GIT_DIR=" + gitDir,
		"GIT_WORK_TREE=" + dir,
		"GIT_ALLOW_PROTOCOL=none", // a partial clone would fetch what it lacks
	}}, gitDir, err
}

func readTree(ctx context.Context, top, at string) (*tree, error) {
	repo, gitDir, err := openRepository(top, at)
	if err != nil {
		return nil, err
	}
	t := &tree{path: at, gitDir: gitDir, git: repo}
	head, err := t.git.Run(ctx, "rev-list", "--max-count=1", "--timestamp", "--ignore-missing", "HEAD", "--")
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkout, so use a fresh git clone: %w", err)
	}
	if head == "" {
		return nil, errors.New("the checkout has no commit: " +
			"commit the project's files, or use a git clone that holds its own objects")
	}
	var seconds int64
	if _, err := fmt.Sscan(head, &seconds, &t.commit); err != nil {
		return nil, fmt.Errorf("reading HEAD from %q: %w", head, err)
	}
	t.commitTime = time.Unix(seconds, 0).UTC()
	t.entries, err = readIndex(ctx, t.git)
	return t, err
}

var errNoRepository = errors.New("the source has no .git: " +
	"point --source at the top of a git clone, or run git init and commit the project")

// findGitDir returns the repository of the working tree at a path below top. It must lie below top as well,
// since nothing else of the user's disk was copied.
func findGitDir(top, at string) (string, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()

	dotGit := filepath.Join(at, ".git")
	info, err := root.Stat(dotGit)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errNoRepository
	case err != nil:
		return "", fmt.Errorf("cannot read .git, so use a plain git clone: %w", err)
	case info.IsDir():
		return filepath.Join(top, dotGit), nil
	}
	pointer, err := root.ReadFile(dotGit)
	if err != nil {
		return "", err
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:"))
	gitDir := filepath.Join(at, target)
	if filepath.IsAbs(target) || !filepath.IsLocal(gitDir) {
		return "", fmt.Errorf(".git points outside the source, at %q, as in a git worktree or a submodule: "+
			"use a clone of its own (git clone --recurse-submodules . ../clone)", target)
	}
	switch info, err := root.Stat(gitDir); {
	case errors.Is(err, fs.ErrNotExist):
		return "", errNoRepository
	case err != nil || !info.IsDir() || target == "":
		return "", fmt.Errorf(".git points at %q, which is no folder of the source: use a fresh git clone", target)
	}
	return filepath.Join(top, gitDir), nil
}

// fromTop makes the tree's own paths relative to the top.
func (t *tree) fromTop(paths []string) []string {
	if t.path == "." {
		return paths
	}
	var full []string
	for _, p := range paths {
		full = append(full, t.path+"/"+p)
	}
	return full
}
