package cache

import (
	"io"
	"path"
	"slices"
	"strings"
)

// File is one version of a file in a volume.
type File struct {
	Name string
	Size int64
	// Hash is empty for a file that never changes under its name.
	Hash string
}

// Volume is the engine's side of a cache. Its methods are called one at a time.
type Volume interface {
	// Receipts gives the files of those packs, by their sums, that the volume has in full.
	Receipts(sums []string) (map[string][]File, error)
	// KeepReceipt notes that it has a pack.
	KeepReceipt(sum string, files []File) error
	// Used gives the files that were written or read since it was opened, and All every file. The newest come first.
	Used() ([]File, error)
	All() ([]File, error)
	// Pack writes a tar file, and gives what is in it: a file may have changed or gone.
	Pack(files []File, to io.Writer) ([]File, error)
	// Unpack adds the files that the volume lacks, and gives what the tar file holds, or nothing if it is damaged.
	Unpack(from io.Reader) ([]File, error)
}

// newestWheels keeps three builds of each package, since pip does not mark a wheel as used.
func newestWheels(files []File) []File {
	builds, dropped := map[string]int{}, map[string]bool{}
	for _, file := range files {
		if folder, name := path.Split(file.Name); strings.HasSuffix(name, ".whl") {
			project, _, _ := strings.Cut(name, "-")
			builds[project]++
			dropped[folder] = builds[project] > 3
		}
	}
	return slices.DeleteFunc(files, func(file File) bool { return dropped[path.Dir(file.Name)+"/"] })
}

func bytesOf(files []File) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}
