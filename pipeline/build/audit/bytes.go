package audit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
)

// maxHead is how much is read of a file or a section whose start tells all that is wanted.
const maxHead = 64 << 10

var errCutShort = errors.New("it is cut short")

// readAt fills a header of fixed size.
func readAt(r *io.SectionReader, at int64, header any) error {
	if binary.Read(io.NewSectionReader(r, at, r.Size()-at), binary.LittleEndian, header) != nil {
		return errCutShort
	}
	return nil
}

// part checks a size that a file claims.
func part(r *io.SectionReader, at int64, size uint64) (*io.SectionReader, error) {
	if at < 0 || at > r.Size() || size > uint64(r.Size()-at) {
		return nil, errCutShort
	}
	return io.NewSectionReader(r, at, int64(size)), nil
}

func head(r io.ReaderAt, size int64) []byte {
	start, _ := io.ReadAll(io.NewSectionReader(r, 0, size))
	return start
}

func startsWith(r io.ReaderAt, magic string) bool { return string(head(r, int64(len(magic)))) == magic }

// object is an ELF file with the fields that debug/elf drops or refuses.
type object struct {
	*elf.File
	version, flags uint32
}

// openELF hides the version of a cubin from debug/elf, since NVIDIA has kept that of its toolkit there.
func openELF(r *io.SectionReader) (object, error) {
	var h elf.Header64
	if err := readAt(r, 0, &h); err != nil {
		return object{}, err
	}
	var content io.ReaderAt = r
	if elf.Machine(h.Machine) == elf.EM_CUDA {
		content = currentVersion{r}
	}
	file, err := elf.NewFile(content)
	return object{file, h.Version, h.Flags}, err
}

type currentVersion struct{ io.ReaderAt }

func (c currentVersion) ReadAt(p []byte, at int64) (int, error) {
	const field = 20
	n, err := c.ReaderAt.ReadAt(p, at)
	if at <= field && at+int64(n) >= field+4 {
		binary.LittleEndian.PutUint32(p[field-at:], uint32(elf.EV_CURRENT))
	}
	return n, err
}

// startOf is empty if there is no such section.
func (o object) startOf(section string) []byte {
	s := o.Section(section)
	if s == nil {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(s.Open(), maxHead))
	return start
}

// skipZeros passes over the padding that a linker puts between the parts of a section.
func skipZeros(r *io.SectionReader, at int64) int64 {
	var chunk [512]byte
	for {
		n, _ := r.ReadAt(chunk[:], at)
		rest := bytes.TrimLeft(chunk[:n], "\x00")
		at += int64(n - len(rest))
		if len(rest) > 0 || n == 0 {
			return at
		}
	}
}
