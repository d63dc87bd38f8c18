// Package store says what a place for files must do, and makes one of a local folder.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Store holds files under slash-separated paths. Its methods may be
// called at once, and what they change shows in the next List or Get.
type Store interface {
	// List returns the files at any depth below a folder, given with its last
	// slash or as "" for the top.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Get returns a small file, or an error that is fs.ErrNotExist.
	Get(ctx context.Context, path string) ([]byte, error)
	// Open reads a file of any size.
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	// Put adds or replaces a file. Readers see all of it or none.
	Put(ctx context.Context, path string, content io.Reader, size int64) error
	// Delete removes a file, if it is there.
	Delete(ctx context.Context, path string) error
}

// Preloader is a Store that gets many files faster together than one by one.
type Preloader interface {
	Preload(ctx context.Context, paths []string) error
}

// GetAll reads files of a folder, less those that have gone since they were listed.
func GetAll(ctx context.Context, store Store, dir string, names []string) (map[string][]byte, error) {
	if many, is := store.(Preloader); is {
		var paths []string
		for _, name := range names {
			paths = append(paths, dir+name)
		}
		if err := many.Preload(ctx, paths); err != nil {
			return nil, fmt.Errorf("read the site: %w", err)
		}
	}
	var mu sync.Mutex
	contents := make(map[string][]byte, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, name := range names {
		group.Go(func() error {
			content, err := store.Get(ctx, dir+name)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				contents[name] = content
			}
			return unlessAbsent(err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("read the site: %w", err)
	}
	return contents, nil
}

// Entry is a file in a Store.
type Entry struct {
	Path string
	// Size is 0 if the store cannot tell.
	Size int64
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
