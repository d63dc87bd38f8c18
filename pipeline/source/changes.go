package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/git"
)

// changes are the ways in which a tree's tracked files differ from its commit.
type changes struct {
	edited  []string
	deleted map[string]bool // those of edited that are gone
	lfs     []string        // not edited: the content that the commit's git-lfs pointer stands for
}

// compare finds the tree's changes. It uses an index of its own, because the times and the assume-unchanged
// and skip-worktree flags in the user's can hide an edit that would be built.
func (t *tree) compare(ctx context.Context) (changes, error) {
	scratch, err := os.MkdirTemp("", "index")
	if err != nil {
		return changes{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	settings, err := t.plainSettings(ctx)
	if err != nil {
		return changes{}, err
	}
	repo := t.git
	repo.Env = slices.Concat(repo.Env, git.Config(settings), []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")})
	if err := writeIndex(ctx, repo, t.entries); err != nil {
		return changes{}, err
	}
	if _, err := repo.Run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return changes{}, err
	}
	diff, err := repo.Run(ctx, "diff-index", "-z", "--ignore-submodules=dirty", "HEAD", "--")
	if err != nil {
		return changes{}, err
	}

	found := changes{deleted: map[string]bool{}}
	for record := range slices.Chunk(split(diff, "\x00"), 2) {
		facts, name := strings.Fields(record[0]), record[1]
		oldMode, newMode, oldObject, status := facts[0][1:], facts[1], facts[2], facts[4]
		switch {
		case status == "D" && slices.Contains(t.absent, name): // copies can lose an empty folder
		case status == "M" && oldMode == newMode && strings.HasPrefix(newMode, "100") && t.holdsLFSObject(ctx, name, oldObject):
			found.lfs = append(found.lfs, name)
		default:
			found.edited = append(found.edited, name)
			found.deleted[name] = status == "D"
		}
	}
	return found, nil
}

// plainSettings turn off what would keep git from looking at the files as they are. That includes filters,
// whose programs are on the user's machine and not here.
func (t *tree) plainSettings(ctx context.Context) (map[string]string, error) {
	keys, err := t.git.Run(ctx, "config", "-z", "--list", "--name-only")
	if err != nil {
		return nil, err
	}
	settings := map[string]string{"core.ignoreStat": "false", "core.sparseCheckout": "false", "core.splitIndex": "false"}
	for _, key := range split(keys, "\x00") {
		if strings.HasPrefix(key, "filter.") {
			settings[key] = "" // no program, and false for "required"
		}
	}
	return settings, nil
}

// holdsLFSObject reports whether a blob is a git-lfs pointer to the content of a file. What cannot be read is not.
func (t *tree) holdsLFSObject(ctx context.Context, name, blob string) bool {
	pointer, err := t.git.Run(ctx, "cat-file", "blob", blob)
	if err != nil || !strings.HasPrefix(pointer, "version https://git-lfs.github.com/spec/") {
		return false
	}
	file, err := os.Open(filepath.Join(t.git.Dir, name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && strings.Contains(pointer, fmt.Sprintf("\noid sha256:%x\n", hash.Sum(nil)))
}
