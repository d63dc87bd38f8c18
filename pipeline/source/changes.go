package source

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/git"
)

// changes are the ways in which a tree's tracked files differ from its commit.
type changes struct {
	edited  []string
	deleted map[string]bool // those of edited that are gone
	// converted are not edited: they hold what the commit's git-lfs pointer stands for, or its text with CRLF.
	converted []string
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
	repo.Env = slices.Concat(repo.Env, []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")})
	if err := writeIndex(ctx, withSettings(repo, settings), t.entries); err != nil {
		return changes{}, err
	}
	all, err := diffHead(ctx, withSettings(repo, settings))
	left := all
	if err == nil && len(all) > 0 && !t.setsAutoCRLF(ctx) {
		// The user's global config, which is not here, may have had git write CRLF.
		settings["core.autocrlf"] = "input"
		left, err = diffHead(ctx, withSettings(repo, settings))
	}
	if err != nil {
		return changes{}, err
	}

	found := changes{deleted: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch d, differs := left[name]; {
		case d.status == "D" && slices.Contains(t.absent, name): // copies can lose an empty folder
		case !differs,
			d.status == "M" && d.oldMode == d.newMode && strings.HasPrefix(d.newMode, "100") &&
				t.holdsLFSObject(ctx, name, d.oldObject):
			found.converted = append(found.converted, name)
		default:
			found.edited = append(found.edited, name)
			found.deleted[name] = d.status == "D"
		}
	}
	return found, nil
}

func withSettings(repo git.Repo, settings map[string]string) git.Repo {
	repo.Env = slices.Concat(repo.Env, git.Config(settings))
	return repo
}

func (t *tree) setsAutoCRLF(ctx context.Context) bool {
	_, err := t.git.Run(ctx, "config", "--local", "--get", "core.autocrlf")
	return err == nil
}

// A difference is how one path differs from HEAD.
type difference struct {
	oldMode, newMode, oldObject, status string
}

func diffHead(ctx context.Context, repo git.Repo) (map[string]difference, error) {
	if _, err := repo.Run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return nil, err
	}
	diff, err := repo.Run(ctx, "diff-index", "-z", "--ignore-submodules=dirty", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	return parseDiff(diff)
}

// parseDiff reads git's raw format, by path.
func parseDiff(diff string) (map[string]difference, error) {
	found := map[string]difference{}
	for record := range slices.Chunk(split(diff, "\x00"), 2) {
		facts := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) != 2 || len(facts) != 5 || !isTreePath(record[1]) {
			return nil, fmt.Errorf("git lists the damaged change %q: clone the project again", record)
		}
		found[record[1]] = difference{oldMode: facts[0], newMode: facts[1], oldObject: facts[2], status: facts[4]}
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
