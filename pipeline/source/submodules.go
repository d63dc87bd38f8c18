package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"nightwheel/pipeline/sys/git"
	"nightwheel/pipeline/sys/stall"
)

func (c *clone) fetchSubmodules(ctx context.Context, wanted []string) error {
	if err := fetchSubmodules(ctx, c.git, c.from, wanted); err != nil {
		return stall.Blame(fmt.Errorf("cannot fetch a submodule, "+
			"so check source.token, or list only those that the build needs in source.submodules: %w", err))
	}
	return nil
}

// fetchSubmodules fetches the submodules at the wanted paths and those that lead to them; for nil, all.
// It takes them one by one, to know whose server it is that stalls. from is where repo was fetched from.
func fetchSubmodules(ctx context.Context, repo git.Repo, from string, wanted []string) error {
	entries, err := readIndex(ctx, repo)
	if err != nil {
		return err
	}
	for _, e := range entries {
		below := within(e.path, wanted)
		if !e.isSubmodule() || wanted != nil && below == nil {
			continue
		}
		if repo.Remote, err = initSubmodule(ctx, repo, e.path); err != nil {
			return err
		}
		lender := filepath.Join(from, e.path)
		if err := updateSubmodule(ctx, repo, e.path, lender); err != nil {
			return err
		}
		if err := fetchSubmodules(ctx, git.Repo{Dir: filepath.Join(repo.Dir, e.path), Env: repo.Env}, lender, below); err != nil {
			return err
		}
	}
	return nil
}

// updateSubmodule first asks the caller's own checkout of it, if lender is one, which needs no network and no key.
func updateSubmodule(ctx context.Context, repo git.Repo, path, lender string) error {
	update := []string{"submodule", "--quiet", "update", "--checkout", "--force", "--", ":(literal)" + path}
	if _, err := os.Stat(filepath.Join(lender, ".git")); err == nil && filepath.IsAbs(lender) {
		borrow := []string{"-c", "protocol.file.allow=always", "-c", "url." + lender + ".insteadOf=" + repo.Remote}
		if _, err := repo.Run(ctx, append(borrow, update...)...); err == nil {
			return nil
		}
	}
	_, err := repo.Run(ctx, update...)
	return err
}

// initSubmodule registers the submodule at a path, and returns its address in full.
func initSubmodule(ctx context.Context, repo git.Repo, path string) (string, error) {
	if _, err := repo.Run(ctx, "submodule", "--quiet", "init", "--", ":(literal)"+path); err != nil {
		return "", err
	}
	keys, err := repo.Run(ctx,
		"config", "--file=.gitmodules", "--name-only", "--fixed-value", "--get-regexp", `^submodule\..*\.path$`, path)
	if err != nil {
		return "", err
	}
	last := keys[strings.LastIndex(keys, "\n")+1:] // of two entries for one path, git goes by the last
	return repo.Run(ctx, "config", "--get", strings.TrimSuffix(last, "path")+"url")
}
