package secret

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
)

// Image looks in the settings, the history and the layers of an image that lies in a file, as docker saves it.
// A layer keeps a file that a later one deletes, so each is searched by itself.
//
// It goes from the top down, and stops at a layer whose only file is first: those below are the base's.
// If first is empty, it searches them all.
func (s *Scanner) Image(saved, first string) error {
	if s == nil {
		return nil
	}
	file, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer file.Close()
	settings, layers, err := readImage(file)
	if err != nil {
		return fmt.Errorf("the image cannot be searched for secrets: %w", err)
	}
	if err := s.Section("the image's settings or history", settings); err != nil {
		return err
	}
	for i, layer := range slices.Backward(layers) {
		w, firsts, others := s.newWalk(layer.Size()), 0, 0
		w.onEntry = func(entry *tar.Header) {
			if path.Join("/", entry.Name) == first {
				firsts++
			} else if entry.Typeflag != tar.TypeDir {
				others++
			}
		}
		if err := w.top(fmt.Sprintf("layer %d of the image", i+1), layer); err != nil || firsts > 0 && others == 0 {
			return err
		}
	}
	return nil
}

func readImage(file *os.File) (settings *io.SectionReader, layers []*io.SectionReader, _ error) {
	files, err := indexTar(file)
	if err != nil {
		return nil, nil, err
	}
	var manifests [1]struct {
		Config string
		Layers []string
	}
	if files["manifest.json"] == nil {
		return nil, nil, errors.New("it has no manifest.json")
	}
	if err := json.NewDecoder(files["manifest.json"]).Decode(&manifests); err != nil {
		return nil, nil, err
	}
	var parts []*io.SectionReader
	for _, name := range append([]string{manifests[0].Config}, manifests[0].Layers...) {
		if files[name] == nil {
			return nil, nil, fmt.Errorf("it lacks %q, which its manifest names", name)
		}
		parts = append(parts, files[name])
	}
	return parts[0], parts[1:], nil
}

func indexTar(file *os.File) (map[string]*io.SectionReader, error) {
	files := map[string]*io.SectionReader{}
	for archive := tar.NewReader(file); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		if entry.Typeflag == tar.TypeReg {
			files[path.Clean(entry.Name)] = io.NewSectionReader(file, offset, entry.Size)
		}
	}
}
