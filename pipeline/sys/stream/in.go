package stream

import (
	"archive/tar"
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const (
	inVerb = "import"
	// mostLayers is well within what an overlay mount takes.
	mostLayers = 16
)

// Layer is a part of a local folder.
type Layer struct {
	dir   string
	names []string
}

// Split gives nothing for a folder with fewer entries than many. Of a larger one, each large subfolder is a layer,
// which the engine keeps while it is unchanged, as a vendored library mostly is. The last layer has the rest.
func Split(dir string, many int) (layers []Layer, err error) {
	count := 0
	if err := filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { count++; return err }); err != nil {
		return nil, err
	} else if count < many {
		return nil, nil
	}
	var walk func(folder string) ([]string, error)
	walk = func(folder string) (names []string, _ error) {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil {
			return nil, err
		}
		for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isPlain(e) }) {
			name := filepath.Join(folder, entry.Name())
			if names = append(names, name); !entry.IsDir() {
				continue
			}
			below, err := walk(name)
			if err != nil {
				return nil, err
			}
			if len(below) >= max(many, count/mostLayers) {
				layers = append(layers, Layer{dir, below})
			} else {
				names = append(names, below...)
			}
		}
		return names, nil
	}
	rest, err := walk(".")
	return append(layers, Layer{dir, rest}), err
}

// sending lets one layer go at a time, since the engine has one value for Variable in a whole call.
// Two programs would call the same port, and the second would wait there for ever.
var sending sync.Mutex

// In has the program add the layer to the folder at the path to. Its arguments hold a digest of the layer,
// so an engine that has run it before need not again.
func (l Layer) In(to string, run Run) error {
	hash := sha256.New()
	if err := l.write(hash); err != nil {
		return err
	}
	args := []string{inVerb, to, fmt.Sprintf("%x", hash.Sum(nil))}
	sending.Lock()
	defer sending.Unlock()
	var ran error
	err := converse(
		func(args []string, address string) error { ran = run(args, address); return ran },
		args, func(conn net.Conn) error { return l.write(conn) })
	if errors.Is(err, net.ErrClosed) {
		return ran // it has ended without a call
	}
	return err
}

// write leaves out times and owners, as Dagger's own digest of a folder does.
func (l Layer) write(to io.Writer) error {
	buffer := bufio.NewWriterSize(to, bufferSize)
	archive := tar.NewWriter(buffer)
	for _, name := range l.names {
		path := filepath.Join(l.dir, name)
		h, err := headerOf(path, name)
		if err != nil {
			return err
		}
		plain := &tar.Header{Typeflag: h.Typeflag, Name: name, Linkname: h.Linkname, Size: h.Size, Mode: h.Mode}
		if err := add(archive, plain, path); err != nil {
			return err
		}
	}
	return cmp.Or(archive.Close(), buffer.Flush())
}

// receiveLayer checks the digest, since the engine would keep a layer that was cut short between two files.
func receiveLayer(from io.Reader, dir, digest string) error {
	hash := sha256.New()
	if err := unpack(io.TeeReader(from, hash), dir); err != nil {
		return err
	} else if fmt.Sprintf("%x", hash.Sum(nil)) != digest {
		return errors.New("the folder was cut short, or has changed on its way")
	}
	return nil
}
