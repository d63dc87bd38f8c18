package adapter

import (
	"context"
	"os"
	"strings"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/source"
)

// ReadWorkspace reads the caller's repository without what git ignores, such
// as a large .venv. That filter also drops tracked files which match
// .gitignore, so a second read brings those back.
func ReadWorkspace(ctx context.Context, ws *dagger.Workspace) (*dagger.Directory, error) {
	checkout := ws.Directory("/", dagger.WorkspaceDirectoryOpts{Gitignore: true})
	present, err := checkout.Glob(ctx, "**")
	if err != nil {
		return nil, err
	}
	have := make(map[string]bool, len(present))
	for _, path := range present {
		have[strings.TrimSuffix(path, "/")] = true
	}

	withIndexes := checkout
	if !have[".git/index"] {
		// A pattern such as .* has matched .git itself.
		withIndexes = ws.Directory("/", dagger.WorkspaceDirectoryOpts{Include: []string{".git"}})
	}
	indexes, err := os.MkdirTemp(Workdir, "index")
	if err != nil {
		return nil, err
	}
	if _, err := withIndexes.Filter(dagger.DirectoryFilterOpts{Include: source.IndexFiles}).Export(ctx, indexes); err != nil {
		return nil, err
	}
	tracked, err := source.Tracked(ctx, indexes)
	if err != nil {
		return nil, err
	}

	// A pattern such as *.pack or logs/ in .gitignore must not reach into .git either.
	dropped := []string{".git"}
	for _, path := range tracked {
		if !have[path] {
			dropped = append(dropped, literally(path))
		}
	}
	return checkout.WithDirectory("/", ws.Directory("/", dagger.WorkspaceDirectoryOpts{Include: dropped})), nil
}
