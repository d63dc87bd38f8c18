package source

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"nightwheel/pipeline/sys/git"
)

// An entry is one line of git's index, without the file's times and flags.
type entry struct {
	mode, object, stage, path string
}

func (e entry) isSubmodule() bool { return e.mode == "160000" }

func readIndex(ctx context.Context, repo git.Repo, options ...string) ([]entry, error) {
	listing, err := repo.Run(ctx, append([]string{"ls-files", "--stage", "-z"}, options...)...)
	if err != nil {
		return nil, err
	}
	return parseIndex(listing)
}

func parseIndex(listing string) ([]entry, error) {
	var entries []entry
	for _, line := range split(listing, "\x00") {
		facts, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(facts)
		if len(fields) != 3 || !isTreePath(name) {
			return nil, fmt.Errorf("git's index has the damaged entry %q: clone the project again", line)
		}
		entries = append(entries, entry{mode: fields[0], object: fields[1], stage: fields[2], path: name})
	}
	return entries, nil
}

// isTreePath reports whether a path lies below its tree. A submodule at "." would be entered for ever.
func isTreePath(name string) bool { return filepath.IsLocal(name) && filepath.Clean(name) != "." }

// writeIndex fills an empty index. With no times to go by, git then compares every file by its content.
func writeIndex(ctx context.Context, repo git.Repo, entries []entry) error {
	var listing strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&listing, "%s %s %s\t%s\x00", e.mode, e.object, e.stage, e.path)
	}
	_, err := repo.Feed(ctx, listing.String(), "update-index", "-z", "--index-info")
	return err
}
