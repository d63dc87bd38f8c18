package stream

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const bufferSize = 1 << 20

// unpack adds to a folder what this program has packed. The tar of a small image would copy a few kilobytes at a time.
func unpack(from io.Reader, dir string) error {
	archive, buffer := tar.NewReader(bufio.NewReaderSize(from, bufferSize)), make([]byte, bufferSize)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		path := filepath.Join(dir, header.Name)
		switch err = create(path, header, archive, buffer); {
		case errors.Is(err, fs.ErrExist):
			err = cmp.Or(os.Remove(path), create(path, header, archive, buffer))
		case errors.Is(err, fs.ErrNotExist):
			err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), create(path, header, archive, buffer))
		}
		if err != nil {
			return err
		}
	}
}

// create never writes through a link that is already there.
func create(path string, header *tar.Header, content io.Reader, buffer []byte) error {
	mode := header.FileInfo().Mode()
	switch header.Typeflag {
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, path)
	case tar.TypeDir:
		return cmp.Or(os.MkdirAll(path, 0o755), os.Chmod(path, mode))
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer) // a file's own ReadFrom would ignore the buffer
	return cmp.Or(err, file.Chmod(mode), file.Close())
}
