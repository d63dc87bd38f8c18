package pipeline

import (
	"context"
	"maps"
	"os"
	"slices"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/scaffold"
)

// Scaffold gives the files with which a project starts to use nightwheel.
func Scaffold(ctx context.Context, source *dagger.Directory) (*dagger.Directory, error) {
	checkout, err := os.MkdirTemp(workdir, "checkout")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(checkout)
	if _, err := source.WithoutDirectory(".git").Export(ctx, checkout); err != nil {
		return nil, err
	}
	files, err := scaffold.Files(os.DirFS(checkout))
	if err != nil {
		return nil, err
	}
	dir := dag.Directory()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		dir = dir.WithNewFile(name, files[name])
	}
	return dir, nil
}
