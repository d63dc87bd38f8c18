package adapter

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"nightwheel/internal/dagger"
)

// Site is a local copy of a site that the caller brought. Its wheels
// stay in the engine, and an empty file stands in for each.
type Site struct {
	original *dagger.Directory
	dir      string
	wheels   []string
}

// CopySite makes such a copy in dir.
func CopySite(ctx context.Context, original *dagger.Directory, dir string) (*Site, error) {
	const pattern = "**/*.whl"
	if err := Export(ctx, original.Filter(dagger.DirectoryFilterOpts{Exclude: []string{pattern}}), dir); err != nil {
		return nil, err
	}
	wheels, err := original.Glob(ctx, pattern)
	for _, name := range wheels {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
	}
	return &Site{original, dir, wheels}, err
}

// Fill puts the real wheel at that path in the place of its stand-in.
func (s *Site) Fill(ctx context.Context, path string) error {
	_, err := s.original.File(path).Export(ctx, filepath.Join(s.dir, path))
	return err
}

// Directory is the site as the copy has it now, with the real wheels for the stand-ins that are left.
// It is the last use of s.
func (s *Site) Directory() (*dagger.Directory, error) {
	var kept []string
	for _, name := range s.wheels {
		path := filepath.Join(s.dir, name)
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			kept = append(kept, Literally(name))
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
	if len(kept) == 0 {
		return Directory(s.dir), nil
	}
	return Directory(s.dir).WithDirectory("/", s.original, dagger.DirectoryWithDirectoryOpts{Include: kept}), nil
}
