package stream

import (
	"archive/tar"
	"bufio"
	"cmp"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

const outVerb = "export"

// Out adds to a local folder the one that the program finds at the path from.
func Out(from, local string, run Run) error {
	if err := os.MkdirAll(local, 0o755); err != nil {
		return err
	}
	return converse(run, []string{outVerb, from}, func(conn net.Conn) error { return unpack(conn, local) })
}

func sendFolder(to io.Writer, dir string) error {
	buffer := bufio.NewWriterSize(to, bufferSize)
	archive := tar.NewWriter(buffer)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !isPlain(entry) {
			return err
		}
		header, err := headerOf(path, "."+path[len(dir):])
		if err != nil {
			return err
		}
		return add(archive, header, path)
	})
	return cmp.Or(err, archive.Close(), buffer.Flush())
}
