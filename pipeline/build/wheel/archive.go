package wheel

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/klauspost/compress/flate"
)

// A wheel past one of these limits is refused. PyTorch has some 12,000 entries.
const (
	// MaxEntries limits the files and folders in a wheel.
	MaxEntries = 200_000
	// MaxListing limits the bytes of the zip's directory, and of RECORD.
	MaxListing = 64 << 20
	// MaxMetadata limits the bytes of METADATA.
	MaxMetadata = 16 << 20

	maxWheelFile = 16 << 10
)

// archive is an open wheel whose layout is sound and whose content is not yet checked.
type archive struct {
	file     *os.File
	name     fileName
	entries  []*zip.File
	byPath   map[string]*zip.File
	distInfo string

	metadata, wheel headers
	record          map[string]recorded
	// compiled and kernelSource are known once the content is checked.
	compiled     []string
	kernelSource string
}

func openArchive(path string) (*archive, error) {
	name, err := parseFileName(filepath.Base(path))
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	a := &archive{file: file, name: name, byPath: map[string]*zip.File{}}
	for _, step := range []func() error{a.list, a.checkLayout, a.readDistInfo} {
		if err := step(); err != nil {
			a.close()
			return nil, err
		}
	}
	return a, nil
}

// close has no error to give, as the file was only read.
func (a *archive) close() { _ = a.file.Close() }

func (a *archive) list() error {
	info, err := a.file.Stat()
	if err != nil {
		return err
	}
	// archive/zip loads the whole directory before its entries can be counted.
	metered := &meteredReader{a.file, MaxListing}
	reader, err := zip.NewReader(metered, info.Size())
	if err != nil {
		return fmt.Errorf("cannot list it: %w", err)
	}
	metered.left = math.MaxInt64
	if len(reader.File) > MaxEntries {
		return fmt.Errorf("it has %d entries, and the limit is %d; pack small files together", len(reader.File), MaxEntries)
	}
	reader.RegisterDecompressor(zip.Deflate, inflate)
	a.entries = reader.File
	return nil
}

// inflate is faster than the standard library's.
func inflate(packed io.Reader) io.ReadCloser { return flate.NewReader(packed) }

type meteredReader struct {
	file io.ReaderAt
	left int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, fmt.Errorf("its directory is over the limit of %d bytes; pack small files together", MaxListing)
	}
	return m.file.ReadAt(p, offset)
}

func (a *archive) checkLayout() error {
	folders := map[string]string{}
	for _, entry := range a.entries {
		path := strings.TrimSuffix(entry.Name, "/")
		if !fs.ValidPath(path) || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
			return fmt.Errorf("the path %q is not safe to unpack", entry.Name)
		}
		if a.byPath[path] != nil {
			return fmt.Errorf("the path %q is in it twice", path)
		}
		a.byPath[path] = entry

		folder, kind := ownFolder(entry.Name)
		if kind == "" || folders[kind] == folder {
			continue
		}
		if other := folders[kind]; other != "" {
			return fmt.Errorf("it has both %s and %s; clean the build folder", other, folder)
		}
		stem := strings.TrimSuffix(folder, kind)
		if dash := strings.LastIndex(stem, "-"); dash < 0 || !a.name.is(stem[:dash], stem[dash+1:]) {
			return fmt.Errorf("the folder %s does not match the file name; "+
				"set name and version in the build, not by renaming the file", folder)
		}
		folders[kind] = folder
	}
	if a.distInfo = folders[".dist-info"]; a.distInfo == "" {
		return errors.New("it has no .dist-info folder")
	}
	return nil
}

// ownFolder returns the top-level .dist-info or .data folder that holds path,
// and which of the two it is. Both are empty for any other path.
func ownFolder(path string) (folder, kind string) {
	folder, _, inside := strings.Cut(path, "/")
	if kind := filepath.Ext(folder); inside && (kind == ".dist-info" || kind == ".data") {
		return folder, kind
	}
	return "", ""
}

func (a *archive) readDistInfo() error {
	metadata, errMetadata := a.read("METADATA", MaxMetadata)
	wheel, errWheel := a.read("WHEEL", maxWheelFile)
	record, err := a.read("RECORD", MaxListing)
	if err := errors.Join(errMetadata, errWheel, err); err != nil {
		return err
	}
	a.metadata, a.wheel = parseHeaders(metadata), parseHeaders(wheel)
	a.record, err = parseRecord(record)
	return err
}

// read returns a file of the .dist-info folder.
func (a *archive) read(name string, limit uint64) (string, error) {
	entry := a.byPath[a.distInfo+"/"+name]
	if entry == nil || isFolder(entry) {
		return "", fmt.Errorf("it has no %s/%s", a.distInfo, name)
	}
	if entry.UncompressedSize64 > limit {
		return "", fmt.Errorf("its %s has %d bytes, and the limit is %d", name, entry.UncompressedSize64, limit)
	}
	var text strings.Builder
	err := unpack(&text, entry)
	return text.String(), err
}

// unpack relies on archive/zip to fail on more bytes than the entry declares.
func unpack(to io.Writer, entry *zip.File) error {
	content, err := entry.Open()
	if err == nil {
		_, err = io.Copy(to, content)
		err = errors.Join(err, content.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot unpack %s: %w", entry.Name, err)
	}
	return nil
}

func isFolder(entry *zip.File) bool { return strings.HasSuffix(entry.Name, "/") }
