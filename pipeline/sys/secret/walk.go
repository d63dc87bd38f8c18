package secret

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip" // it inflates faster than the standard one
)

const (
	// These end the walk through an archive that holds itself, or unpacks without end.
	maxDepth, maxRatio, baseRoom = 16, 100, 16 << 30
	// maxInMemory is the size up to which a zip file inside another is not written to disk.
	maxInMemory = 1 << 20
)

// walk goes through one file, and all that is packed into it.
//
// What only looks like an archive is no error, since packages ship broken ones for their tests.
// It is searched as far as it unpacks, and as the bytes that it is.
type walk struct {
	*Scanner
	// room is how much more may be unpacked.
	room int64
	// readers has one for each depth.
	readers [maxDepth]*bufio.Reader
	// onEntry, if set, hears of each entry of the outermost tar file.
	onEntry func(*tar.Header)
}

func (s *Scanner) newWalk(size int64) *walk { return &walk{Scanner: s, room: baseRoom + maxRatio*size} }

// top is the only place where an error in reading counts.
func (w *walk) top(name string, content *io.SectionReader) error {
	path, source := []string{name}, &checkedReader{from: content}
	whole := io.NewSectionReader(source, 0, content.Size())
	err := w.stream(path, 0, whole, whole)
	if fault := cmp.Or(source.err, w.outOfRoom()); err == nil && fault != nil {
		return fmt.Errorf("%s cannot be searched for secrets: %w", name, fault)
	}
	return err
}

func (w *walk) outOfRoom() error {
	if w.room >= 0 {
		return nil
	}
	return fmt.Errorf("it unpacks to more than %d times its size; leave out the archive in it that does", maxRatio)
}

// checkedReader keeps an error that the decoders above it would pass off as damage.
type checkedReader struct {
	from *io.SectionReader
	err  error
}

func (r *checkedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.from.ReadAt(p, offset)
	if err != nil && n < len(p) && offset+int64(n) < r.from.Size() {
		r.err = err
	}
	return n, err
}

// metered ends a stream once the walk has no more room.
type metered struct {
	io.Reader
	room *int64
}

func (m metered) Read(p []byte) (int, error) {
	if *m.room < 0 {
		return 0, io.EOF
	}
	n, err := m.Reader.Read(p)
	*m.room -= int64(n)
	return n, err
}

// stream searches what a reader gives, and what that unpacks to. whole is the same content, if it can be read twice.
func (w *walk) stream(path []string, depth int, content io.Reader, whole *io.SectionReader) error {
	if depth == maxDepth {
		return fmt.Errorf("%s cannot be searched for secrets: it packs %s more than %d deep; leave that out",
			path[0], path[len(path)-1], maxDepth)
	}
	if w.readers[depth] == nil {
		w.readers[depth] = bufio.NewReaderSize(nil, chunkSize)
	}
	raw, reader := w.newSearch(), w.readers[depth]
	reader.Reset(io.TeeReader(metered{content, &w.room}, raw))

	err := w.unpack(path, depth+1, reader, whole)
	if err == nil {
		_, _ = reader.WriteTo(discard{})
	}
	// A file inside comes first, as it says more.
	return cmp.Or(err, raw.close().in(path))
}

// discard lacks the ReadFrom of io.Discard, which reads in small pieces.
type discard struct{}

func (discard) Write(p []byte) (int, error) { return len(p), nil }

func (w *walk) unpack(path []string, depth int, reader *bufio.Reader, whole *io.SectionReader) error {
	head, _ := reader.Peek(headSize)
	switch {
	case isTar(head):
		return w.tar(path, depth, reader)
	case isZip(head) && whole != nil:
		return w.zip(path, depth, whole)
	case isZip(head):
		return w.spoolZip(path, depth, reader)
	}
	plain := decompress(reader, head)
	if plain == nil {
		return nil
	}
	defer plain.Close()
	return w.stream(path, depth, plain, nil)
}

func (w *walk) tar(path []string, depth int, content io.Reader) error {
	for archive := tar.NewReader(content); ; {
		entry, _ := archive.Next()
		if entry == nil {
			return nil
		}
		if w.onEntry != nil && len(path) == 1 {
			w.onEntry(entry)
		}
		labels := append(slices.Collect(maps.Values(entry.PAXRecords)), entry.Name, entry.Linkname)
		if err := w.member(append(path, entry.Name), depth, labels, archive); err != nil {
			return err
		}
	}
}

func (w *walk) zip(path []string, depth int, content *io.SectionReader) error {
	archive, _ := zip.NewReader(content, content.Size())
	if archive == nil {
		return nil
	}
	addZipMethods(archive)
	for _, entry := range archive.File {
		file, err := entry.Open()
		if err != nil {
			file = io.NopCloser(strings.NewReader(""))
		}
		err = w.member(append(path, entry.Name), depth, []string{entry.Name, entry.Comment}, file)
		if _ = file.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) member(path []string, depth int, labels []string, content io.Reader) error {
	if found := w.find([]byte(strings.Join(labels, "\x00"))); found != "" {
		return found.in(append(path[:len(path)-1:len(path)-1], "the name of "+path[len(path)-1]))
	}
	return w.stream(path, depth, content, nil)
}

// spoolZip makes a copy, as a zip file is read from its end.
func (w *walk) spoolZip(path []string, depth int, content io.Reader) error {
	start, _ := io.ReadAll(io.LimitReader(content, maxInMemory))
	if len(start) < maxInMemory {
		return w.zip(path, depth, io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start))))
	}
	file, err := os.CreateTemp(w.scratch, "zip")
	if err != nil {
		return fmt.Errorf("%s cannot be searched for secrets: %w", path[0], err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, io.MultiReader(bytes.NewReader(start), untilError{content}))
	if err != nil {
		return fmt.Errorf("%s cannot be searched for secrets: %w", path[0], err)
	}
	return w.zip(path, depth, io.NewSectionReader(file, 0, size))
}

// untilError takes damage for the end, so that a copy fails only in its writing.
type untilError struct{ io.Reader }

func (r untilError) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		return n, io.EOF
	}
	return n, nil
}
