package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Partial starts the name of a file that a folder store has not finished.
const Partial = ".nightwheel-partial-"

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

func (f folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(f.local(name))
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
			temp, err = os.CreateTemp(dir, Partial)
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
