package site

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Store holds a site's files under slash-separated paths. Its methods may be
// called at once, and what they change shows in the next List or Get.
type Store interface {
	// List returns the files at any depth below a folder, given with its last
	// slash or as "" for the top.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Get returns a small file, never a wheel, or an error that is fs.ErrNotExist.
	Get(ctx context.Context, path string) ([]byte, error)
	// Put adds or replaces a file. Readers see all of it or none.
	Put(ctx context.Context, path string, content io.Reader, size int64) error
	// Delete removes a file, if it is there.
	Delete(ctx context.Context, path string) error
}

// Entry is a file in a Store.
type Entry struct {
	Path string
	// Size is 0 if the store cannot tell.
	Size int64
}

// partial starts the name of a file that a folder store has not finished.
const partial = ".nightwheel-partial-"

// Folder returns the store that is a local folder, which need not exist yet.
func Folder(dir string) Store { return folder(dir) }

type folder string

func (f folder) local(name string) string {
	return filepath.Join(string(f), filepath.FromSlash(name))
}

func (f folder) List(_ context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	err := fs.WalkDir(os.DirFS(string(f)), path.Clean(prefix), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			entries = append(entries, Entry{Path: name})
		}
		return unlessAbsent(err)
	})
	return entries, err
}

func (f folder) Get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(f.local(name))
}

func (f folder) Put(_ context.Context, name string, content io.Reader, _ int64) error {
	temp, err := createIn(f.local(path.Dir(name)))
	if err != nil {
		return err
	}
	_, err = io.Copy(temp, content)
	if err = errors.Join(err, temp.Chmod(0o644), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), f.local(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// createIn tries more than once, since another writer may remove the folder while it is empty.
func createIn(dir string) (temp *os.File, err error) {
	for range 10 {
		if err = os.MkdirAll(dir, 0o755); err == nil {
			temp, err = os.CreateTemp(dir, partial)
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return temp, err
}

func (f folder) Delete(_ context.Context, name string) error {
	if err := unlessAbsent(os.Remove(f.local(name))); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && os.Remove(f.local(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// list returns the paths below a folder of the channel, relative to the channel.
func (s Site) list(ctx context.Context, dir string) (map[string]bool, error) {
	entries, err := s.Store.List(ctx, s.path(dir))
	paths := make(map[string]bool, len(entries))
	for _, entry := range entries {
		paths[strings.TrimPrefix(entry.Path, s.path(""))] = true
	}
	return paths, err
}

func (s Site) put(ctx context.Context, name string, content []byte) error {
	return s.Store.Put(ctx, s.path(name), bytes.NewReader(content), int64(len(content)))
}

// path turns a path in the channel into a path in the store.
func (s Site) path(name string) string { return s.Channel + "/" + name }
