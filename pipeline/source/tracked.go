package source

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/git"
)

// IndexFiles are the patterns of all that Tracked reads of a checkout.
var IndexFiles = []string{
	"**/.git/index", "**/.git/sharedindex.*", "**/.git/config",
	"**/.git/modules/**/index", "**/.git/modules/**/sharedindex.*", "**/.git/modules/**/config",
}

// Tracked lists the tracked files of a checkout and its submodules, sorted and relative to the top, from a
// folder that needs to hold only its IndexFiles. With no index it returns nil.
func Tracked(ctx context.Context, dir string) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	gitDirs, err := findIndexes(ctx, dir)
	if err != nil {
		return nil, err
	}
	var files []string
	// Going by the indexes leaves out repositories that merely lie in the checkout.
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		for _, gitDir := range gitDirs[filepath.Join(dir, queue[0])] {
			entries, err := readLoneIndex(ctx, gitDir)
			if err != nil {
				return nil, err
			}
			for _, e := range entries {
				switch name := path.Join(queue[0], e.path); {
				case e.isSubmodule():
					queue = append(queue, name)
				case !strings.HasSuffix(e.path, "/"): // a folder that a sparse checkout leaves out
					files = append(files, name)
				}
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// findIndexes maps each working tree to the git folders that claim it: more than one after a submodule is renamed.
func findIndexes(ctx context.Context, dir string) (map[string][]string, error) {
	gitDirs := map[string][]string{}
	err := filepath.WalkDir(dir, func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || file.Name() != "index" {
			return err
		}
		gitDir, workTree := filepath.Dir(name), ".."
		if filepath.Base(gitDir) != ".git" {
			if workTree, err = setting(ctx, gitDir, "core.worktree", ""); err != nil || workTree == "" {
				return err
			}
		}
		workTree = filepath.Join(gitDir, workTree)
		gitDirs[workTree] = append(gitDirs[workTree], gitDir)
		return nil
	})
	return gitDirs, err
}

// setting reads the config file of a git folder that need not be whole.
func setting(ctx context.Context, gitDir, key, fallback string) (string, error) {
	nowhere := git.Repo{Env: []string{"GIT_DIR=" + os.DevNull}}
	return nowhere.Run(ctx, "config", "--file", filepath.Join(gitDir, "config"), "--default", fallback, "--get", key)
}

// readLoneIndex reads an index that has no repository around it, by lending it an empty one.
func readLoneIndex(ctx context.Context, gitDir string) ([]entry, error) {
	scratch, err := os.MkdirTemp("", "index")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	format, err := setting(ctx, gitDir, "extensions.objectFormat", "sha1")
	if err != nil {
		return nil, err
	}
	repo := git.Repo{Dir: scratch}
	if _, err := repo.Run(ctx, "init", "--template=", "--object-format="+format); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(gitDir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if name := file.Name(); name == "index" || strings.HasPrefix(name, "sharedindex.") {
			if err := os.Symlink(filepath.Join(gitDir, name), filepath.Join(scratch, ".git", name)); err != nil {
				return nil, err
			}
		}
	}
	return readIndex(ctx, repo, "--sparse")
}
