package wheel

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Change is what Rewrite does to a wheel. What is left empty stays as it is.
type Change struct {
	Name, Version string
	// Platform is one platform tag, or several joined by dots.
	Platform string
	// Siblings maps the normalised names of the wheels that were built together
	// to their new names. A requirement on one of them follows its new name and,
	// if it pins the old version, the new version.
	Siblings map[string]string
	// Kin are the normalised names of packages that get the new version in other lanes, with other variants perhaps.
	// A pin on one of them follows its public part.
	Kin []string
	// Commit is noted in WHEEL, where it tells a later run what an index holds.
	Commit string
	// Requires takes the place of the wheel's own, line for line.
	Requires []string
}

const commitField = "Nightwheel-Commit"

// Rewrite writes the changed wheel into dir, and checks it. Only the names of
// its own folders, METADATA, WHEEL and RECORD change; all else is copied still
// compressed. The same wheel and change give the same bytes.
func (w *Wheel) Rewrite(dir string, change Change) (*Wheel, error) {
	path, err := w.rewrite(dir, change)
	if err != nil {
		return nil, fmt.Errorf("rewrite %s: %w", w.File, err)
	}
	return Open(path)
}

func (w *Wheel) rewrite(dir string, change Change) (string, error) {
	a, err := openArchive(w.Path)
	if err != nil {
		return "", err
	}
	defer a.close()

	name, err := change.apply(a.name)
	if err != nil {
		return "", err
	}
	a.metadata.set("Name", cmp.Or(change.Name, w.Name))
	a.metadata.set("Version", cmp.Or(change.Version, w.Version))
	a.metadata.set("Requires-Dist", w.requiresAfter(change)...)
	if change.Platform != "" {
		a.wheel.set("Tag", expandTags(name.tag())...)
	}
	if change.Commit != "" {
		a.wheel.set(commitField)
		a.wheel.fields = slices.Insert(a.wheel.fields, 1, commitField+": "+change.Commit+"\n")
	}
	path := filepath.Join(dir, name.String())
	return path, replaceFile(path, func(file io.Writer) error { return a.write(file, name.stem()) })
}

func (c Change) apply(old fileName) (fileName, error) {
	name := old
	if c.Name != "" {
		if !validProject.MatchString(c.Name) {
			return name, fmt.Errorf("%q is not a project name; use letters and digits, with . _ or - between them", c.Name)
		}
		name.project = strings.ReplaceAll(Normalize(c.Name), "-", "_")
	}
	name.version = cmp.Or(c.Version, old.version)
	name.platform = cmp.Or(c.Platform, old.platform)
	if parsed, err := parseFileName(name.String()); err != nil || parsed != name {
		return name, fmt.Errorf("version %q and platform %q make no wheel name; "+
			"use a normalised PEP 440 version and a tag such as manylinux_2_28_x86_64", name.version, name.platform)
	}
	return name, nil
}

// replaceFile leaves at path all that write wrote, or nothing new.
func replaceFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Chmod(0o644), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// write copies the archive with its own folders named after stem, its headers
// as they now stand and a new RECORD, which comes last and voids any signature.
func (a *archive) write(file io.Writer, stem string) error {
	edited := map[string][]byte{
		a.distInfo + "/METADATA": a.metadata.bytes(),
		a.distInfo + "/WHEEL":    a.wheel.bytes(),
	}
	oldRecord := a.byPath[a.distInfo+"/RECORD"]
	out := zip.NewWriter(file)
	var rows [][]string
	for _, entry := range a.entries {
		if entry == oldRecord || a.isSignature(entry) {
			continue
		}
		header, row := movedHeader(entry, stem), a.record[entry.Name]
		var err error
		if content, ok := edited[entry.Name]; ok {
			sum := sha256.Sum256(content)
			row = recorded{digest("sha256", sum[:]), strconv.Itoa(len(content))}
			err = store(out, header, content)
		} else {
			err = copyRaw(out, header, entry)
		}
		if err != nil {
			return err
		}
		if !isFolder(entry) {
			rows = append(rows, []string{header.Name, row.hash, row.size})
		}
	}

	header := movedHeader(oldRecord, stem)
	var record bytes.Buffer
	if err := csv.NewWriter(&record).WriteAll(append(rows, []string{header.Name, "", ""})); err != nil {
		return err
	}
	return errors.Join(store(out, header, record.Bytes()), out.Close())
}

// The zip flags that put an entry's sizes after its content, and that mark its name as UTF-8.
const dataDescriptor, utf8Name = 0x8, 0x800

func movedHeader(entry *zip.File, stem string) *zip.FileHeader {
	header := entry.FileHeader
	if folder, kind := ownFolder(entry.Name); kind != "" {
		header.Name = stem + kind + strings.TrimPrefix(entry.Name, folder)
	}
	// The extra field holds the entry's zip64 offset in the old file. PyPI refuses comments and data descriptors.
	header.Extra, header.Comment = nil, ""
	header.Flags &^= dataDescriptor
	// Without the flag, Python reads another name than RECORD has, and PyPI refuses the wheel.
	if utf8.RuneCountInString(header.Name) < len(header.Name) {
		header.Flags |= utf8Name
	}
	if isFolder(entry) {
		header.Method, header.CompressedSize64 = zip.Store, 0
	}
	return &header
}

func copyRaw(out *zip.Writer, header *zip.FileHeader, entry *zip.File) error {
	from, err := entry.OpenRaw()
	if err != nil {
		return err
	}
	to, err := createRaw(out, header)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, int64(header.CompressedSize64))
	return err
}

// createRaw also states sizes of 4 GiB and more before the content, which archive/zip does only in the directory.
func createRaw(out *zip.Writer, header *zip.FileHeader) (io.Writer, error) {
	if max(header.CompressedSize64, header.UncompressedSize64) < math.MaxUint32 {
		return out.CreateRaw(header)
	}
	const zip64Version, zip64Field = 45, "\x01\x00\x10\x00" // the field's ID is 1, and its length 16
	header.ReaderVersion = zip64Version
	local := *header
	local.Extra = binary.LittleEndian.AppendUint64([]byte(zip64Field), header.UncompressedSize64)
	local.Extra = binary.LittleEndian.AppendUint64(local.Extra, header.CompressedSize64)
	local.CompressedSize64, local.UncompressedSize64 = math.MaxUint32, math.MaxUint32
	to, err := out.CreateRaw(&local)
	// The writer keeps the pointer, and makes the directory's entry from it.
	local = *header
	return to, err
}

// store does not compress, so that the bytes do not depend on the version of Go.
func store(out *zip.Writer, header *zip.FileHeader, content []byte) error {
	header.Method, header.CRC32 = zip.Store, crc32.ChecksumIEEE(content)
	header.CompressedSize64, header.UncompressedSize64 = uint64(len(content)), uint64(len(content))
	to, err := out.CreateRaw(header)
	if err != nil {
		return err
	}
	_, err = to.Write(content)
	return err
}
