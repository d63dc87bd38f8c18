package wheel

import (
	"fmt"
	"io/fs"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// Diff returns the sorted paths of the files that are in only one of the
// wheels, or differ in content or mode. Order, times and compression do not
// count, nor does the content of RECORD, which only repeats the rest.
func Diff(a, b *Wheel) ([]string, error) {
	inA, err := a.fingerprints()
	if err != nil {
		return nil, err
	}
	inB, err := b.fingerprints()
	if err != nil {
		return nil, err
	}
	var paths []string
	for path, file := range inA {
		if other, ok := inB[path]; !ok || other != file {
			paths = append(paths, path)
		}
		delete(inB, path)
	}
	for path := range inB {
		paths = append(paths, path)
	}
	return sortedSet(paths), nil
}

// Lacks returns the sorted paths of the other's files that this wheel has not, apart from metadata.
func (w *Wheel) Lacks(other *Wheel) (paths []string, _ error) {
	own, err := w.contents()
	if err != nil {
		return nil, err
	}
	theirs, err := other.contents()
	for path := range theirs {
		if !own[path] {
			paths = append(paths, path)
		}
	}
	return sortedSet(paths), err
}

// contents leaves the version out of the .data folder's name.
func (w *Wheel) contents() (map[string]bool, error) {
	files, err := w.fingerprints()
	paths := map[string]bool{}
	for path := range files {
		if folder, kind := ownFolder(path); kind != ".dist-info" {
			paths[kind+strings.TrimPrefix(path, words.When(kind != "", folder))] = true
		}
	}
	return paths, err
}

type fingerprint struct {
	// hash is RECORD's, which Open has checked.
	hash string
	mode fs.FileMode
}

func (w *Wheel) fingerprints() (map[string]fingerprint, error) {
	a, err := openArchive(w.Path)
	if err != nil {
		return nil, fmt.Errorf("wheel %s: %w", w.File, err)
	}
	defer a.close()

	files := map[string]fingerprint{}
	for _, entry := range a.entries {
		if !isFolder(entry) {
			files[entry.Name] = fingerprint{a.record[entry.Name].hash, entry.Mode()}
		}
	}
	return files, nil
}
