package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/git"
)

// Snapshot writes what gets built to dest, an empty or new folder on the checkout's file system: the tracked
// files as they stand, as hard links, with a new .git for the top and for each submodule.
//
// The bytes of each .git depend only on HEAD, the tags and the index's entries, so that everyday use of git
// does not defeat the build cache. It has every commit and tag, but the files of HEAD alone, and no branch,
// remote or credential.
func (c *Checkout) Snapshot(ctx context.Context, dest string) error {
	dest, err := filepath.Abs(dest)
	if err != nil {
		return err
	}
	for _, t := range c.trees {
		dir := filepath.Join(dest, t.path)
		if err := t.linkFiles(dir); err != nil {
			return fmt.Errorf("taking a snapshot of the source: %w", err)
		}
		if err := t.writeRepository(ctx, dir); err != nil {
			return fmt.Errorf("taking a snapshot of %s: %w", filepath.Join(t.path, ".git"), err)
		}
	}
	return nil
}

func (t *tree) linkFiles(dest string) error {
	if err := os.MkdirAll(dest, 0o755); err != nil {
		return err
	}
	for i, e := range t.entries {
		from, to := filepath.Join(t.git.Dir, e.path), filepath.Join(dest, e.path)
		var err error
		switch {
		case i > 0 && t.entries[i-1].path == e.path: // another side of a merge conflict
		case t.changes.deleted[e.path]:
		case e.isSubmodule():
			err = os.MkdirAll(to, 0o755)
		default:
			err = link(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// link gives a file a second name, and the permissions that git records, whatever the user's umask was.
func link(from, to string) error {
	info, err := os.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // added to the index, then removed: no change from the commit
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	if info.Mode()&0o100 != 0 {
		return os.Chmod(to, 0o755)
	}
	return os.Chmod(to, 0o644)
}

func (t *tree) writeRepository(ctx context.Context, dest string) error {
	repo, gitDir := git.Repo{Dir: dest}, filepath.Join(dest, ".git")
	format, err := t.git.Run(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	if _, err := repo.Run(ctx, "init", "--template=", "--object-format="+format); err != nil {
		return err
	}
	objects, err := t.neededObjects(ctx)
	if err != nil {
		return err
	}
	// The new repository packs the old one's objects, so the user's settings have no say. Without deltas or
	// reuse, neither has the way in which the objects were stored.
	packer := git.Repo{Dir: dest, Env: []string{"GIT_OBJECT_DIRECTORY=" + filepath.Join(t.gitDir, "objects")}}
	if _, err := packer.Feed(ctx, lines(objects), "pack-objects", "--quiet", "--window=0", "--no-reuse-object",
		"--threads=1", "--compression=1", filepath.Join(gitDir, "objects", "pack", "pack")); err != nil {
		return err
	}
	if err := t.writeRefs(ctx, gitDir, objects); err != nil {
		return err
	}
	if err := writeIndex(ctx, repo, t.entries); err != nil {
		return err
	}
	if _, err := repo.Feed(ctx, strings.Join(t.changes.converted, "\x00"),
		"update-index", "--assume-unchanged", "-z", "--stdin"); err != nil {
		return err
	}
	return t.activateSubmodules(ctx, repo)
}

// neededObjects lists, in order, the history of HEAD and the tags, and the files of HEAD and the index.
func (t *tree) neededObjects(ctx context.Context) ([]string, error) {
	history, err := t.git.Run(ctx, "rev-list", "--objects", "--no-object-names", "--filter=tree:0",
		"--missing=allow-any", "--tags", "HEAD", "--") // a partial clone lacks the old trees that the filter drops
	if err != nil {
		return nil, err
	}
	files, err := t.git.Run(ctx, "rev-list", "--objects", "--no-object-names", "HEAD^{tree}", "--")
	if err != nil {
		return nil, err
	}
	objects := slices.Concat(split(history, "\n"), split(files, "\n"))
	for _, e := range t.entries {
		if !e.isSubmodule() {
			objects = append(objects, e.object)
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects), nil
}

// writeRefs writes a detached HEAD, the tags, and where a shallow clone's history ends among the objects.
func (t *tree) writeRefs(ctx context.Context, gitDir string, objects []string) error {
	tags, err := t.git.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return err
	}
	shallow, err := os.ReadFile(filepath.Join(t.gitDir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ends := slices.DeleteFunc(strings.Fields(string(shallow)), func(commit string) bool {
		_, kept := slices.BinarySearch(objects, commit)
		return !kept
	})
	slices.Sort(ends)
	for name, items := range map[string][]string{"HEAD": {t.commit}, "packed-refs": split(tags, "\n"), "shallow": ends} {
		if len(items) == 0 {
			continue
		}
		if err := os.WriteFile(filepath.Join(gitDir, name), []byte(lines(items)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// activateSubmodules leaves a build's own "git submodule update --init" with nothing to fetch.
func (t *tree) activateSubmodules(ctx context.Context, repo git.Repo) error {
	active := []string{"."}
	for _, name := range t.absent {
		active = append(active, ":(exclude,literal)"+name)
	}
	for _, pathspec := range active {
		if _, err := repo.Run(ctx, "config", "--add", "submodule.active", pathspec); err != nil {
			return err
		}
	}
	return nil
}

func lines(items []string) string {
	return strings.Join(items, "\n") + "\n"
}
