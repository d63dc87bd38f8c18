package wheel

import (
	"fmt"
	"io/fs"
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
