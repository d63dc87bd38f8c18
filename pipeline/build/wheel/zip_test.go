package wheel

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// writeOdd writes a sample as an unusual tool might: edit changes each header, and the archive has a comment.
func (s *sample) writeOdd(t *testing.T, edit func(*zip.FileHeader)) string {
	t.Helper()
	var data bytes.Buffer
	out := zip.NewWriter(&data)
	for _, f := range s.files {
		size := uint64(len(f.content))
		header := &zip.FileHeader{Name: f.path, CRC32: crc32.ChecksumIEEE([]byte(f.content)), CompressedSize64: size, UncompressedSize64: size}
		edit(header)
		w, err := out.CreateRaw(header)
		expect.NoError(t, err)
		_, err = io.WriteString(w, f.content)
		expect.NoError(t, err)
	}
	expect.NoError(t, out.SetComment("packed by hand"))
	expect.NoError(t, out.Close())
	path := filepath.Join(t.TempDir(), s.name)
	expect.NoError(t, os.WriteFile(path, append(data.Bytes(), "trailing data"...), 0o644))
	return path
}

// rewritten leaves the content unchecked, so that an entry may claim any size.
func rewritten(t *testing.T, path string) ([]byte, *zip.Reader) {
	t.Helper()
	path, err := (&Wheel{Dist: Dist{Path: path, Name: "demo", Version: "1"}}).rewrite(t.TempDir(), Change{})
	expect.NoError(t, err)
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	expect.NoError(t, err)
	return data, archive
}

func TestRewriteLeavesOutWhatPyPIRefusesInAZip(t *testing.T) {
	s := newSample("demo", "1", "py3-none-any", "", file{"é.py", "x"})
	data, archive := rewritten(t, s.writeOdd(t, func(h *zip.FileHeader) {
		h.Comment, h.Flags, h.Extra = "by hand", dataDescriptor, []byte("up\x00\x00up\x00\x00")
	}))
	expect.Lacks(t, string(data), "by hand", "trailing data", "PK\x07\x08", "up\x00\x00")
	for _, entry := range archive.File {
		expect.Equal(t, "flags of "+entry.Name, entry.Flags, map[string]uint16{"é.py": utf8Name}[entry.Name])
	}
}

func TestAnEntryOver4GiBStatesItsSizesBeforeItsContent(t *testing.T) {
	const name, content, size = "kernels.bin", "deflated", 5 << 30
	s := newSample("demo", "1", "py3-none-any", "", file{name, content})
	data, archive := rewritten(t, s.writeOdd(t, func(h *zip.FileHeader) {
		if h.Name == name {
			h.Method, h.Flags, h.UncompressedSize64 = zip.Deflate, dataDescriptor, size
		}
	}))

	type localHeader struct {
		Packed, Unpacked        uint32
		NameLength, ExtraLength uint16
		Name                    [len(name)]byte
		ExtraID, FieldLength    uint16
		Unpacked64, Packed64    uint64
	}
	const sizesAt = 18
	var got localHeader
	_, err := binary.Decode(data[sizesAt:], binary.LittleEndian, &got)
	expect.NoError(t, err)
	expect.Same(t, got, localHeader{math.MaxUint32, math.MaxUint32, uint16(len(name)), 20, [len(name)]byte([]byte(name)), 1, 16, size, uint64(len(content))})

	entry := archive.File[0]
	expect.Same(t, []uint64{uint64(entry.Flags), entry.UncompressedSize64, entry.CompressedSize64}, []uint64{0, size, uint64(len(content))})
	expect.Equal(t, "bytes of the directory's one zip64 field", len(entry.Extra), 28)
}

// Rewrite copies content still compressed, so it relies on this.
func TestOpenRefusesCompressionThatPyPIRefuses(t *testing.T) {
	const bzip2 = 12
	_, err := Open(demo().writeOdd(t, func(h *zip.FileHeader) {
		if h.Name == "demo/__init__.py" {
			h.Method = bzip2
		}
	}))
	expect.Error(t, err, "demo/__init__.py", "unsupported compression")
}
