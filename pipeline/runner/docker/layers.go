package docker

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// layersHeld names the files of a saved image that hold layers which a host has. A line of
// held lists one image's layers. A layer counts only on top of the same ones below it.
func layersHeld(saved *os.File, held string) (files []string, _ error) {
	var manifests [1]struct {
		Config string
		Layers []string
	}
	var config struct {
		RootFS struct {
			Layers []string `json:"diff_ids"`
		}
	}
	if err := readJSON(saved, "manifest.json", &manifests); err != nil {
		return nil, err
	}
	if err := readJSON(saved, manifests[0].Config, &config); err != nil {
		return nil, err
	}
	all, common := manifests[0].Layers, 0
	for line := range strings.Lines(held) {
		theirs, n := strings.Fields(line), 0
		for n < min(len(theirs), len(all)) && theirs[n] == config.RootFS.Layers[n] {
			n++
		}
		common = max(common, n)
	}
	// One file may be a lower layer and an upper one too.
	return slices.DeleteFunc(slices.Clone(all[:common]), func(file string) bool {
		return slices.Contains(all[common:], file)
	}), nil
}

func readJSON(saved *os.File, name string, value any) error {
	if _, err := saved.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for archive := tar.NewReader(saved); ; {
		if header, err := archive.Next(); err != nil {
			return fmt.Errorf("find %s in the saved image: %w", name, err)
		} else if header.Name == name {
			return json.NewDecoder(archive).Decode(value)
		}
	}
}

// copyWithout writes a saved image with those files empty, and counts the bytes of the others.
// docker and podman do not read a layer that they have.
func copyWithout(to io.Writer, saved *os.File, files []string) (size int64, _ error) {
	if _, err := saved.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	from, archive := tar.NewReader(saved), tar.NewWriter(to)
	for {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return size, archive.Close()
		} else if err != nil {
			return size, err
		}
		if slices.Contains(files, header.Name) {
			header.Size = 0
		}
		if err := archive.WriteHeader(header); err != nil {
			return size, err
		}
		if _, err := io.CopyN(archive, from, header.Size); err != nil {
			return size, err
		}
		size += header.Size
	}
}
