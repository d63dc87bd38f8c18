package audit

import (
	"bufio"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/zstd"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/gpucode"
)

// readBundles reads clang's offload bundles, of which a library has one for each file of HIP.
func readBundles(r *io.SectionReader) (code gpucode.Library, _ error) {
	for at := skipZeros(r, 0); at < r.Size(); at = skipZeros(r, at) {
		rest, read := io.NewSectionReader(r, at, r.Size()-at), readPlainBundle
		if startsWith(rest, wheel.CompressedBundleMagic) {
			read = readCompressedBundle
		}
		targets, size, err := read(rest)
		if err == nil {
			_, err = part(r, at, size)
		}
		if err != nil {
			return code, err
		}
		code.Code = gpucode.Union(code.Code, targets)
		at += int64(size)
	}
	return code, nil
}

func readPlainBundle(r *io.SectionReader) (gpucode.Set, uint64, error) {
	return readListing(bufio.NewReader(r))
}

// readListing reads the start of a bundle, and gives the size of the whole.
func readListing(r io.Reader) (targets gpucode.Set, size uint64, _ error) {
	const maxEntries, maxName, maxSize = 1000, 1000, 1 << 40
	var h struct {
		Magic   [len(wheel.BundleMagic)]byte
		Entries uint64
	}
	if err := binary.Read(r, binary.LittleEndian, &h); err != nil {
		return nil, 0, fmt.Errorf("an offload bundle is damaged: %w", err)
	}
	if string(h.Magic[:]) != wheel.BundleMagic || h.Entries == 0 || h.Entries > maxEntries {
		return nil, 0, errors.New("it holds something other than an offload bundle")
	}
	size = uint64(binary.Size(h))
	for range h.Entries {
		var e struct{ Offset, Size, NameSize uint64 }
		if binary.Read(r, binary.LittleEndian, &e) != nil || e.NameSize > maxName || max(e.Offset, e.Size) > maxSize {
			return nil, 0, errors.New("the list of an offload bundle is damaged")
		}
		name := make([]byte, e.NameSize)
		if _, err := io.ReadFull(r, name); err != nil {
			return nil, 0, errCutShort
		}
		size = max(size, e.Offset+e.Size)
		if strings.HasPrefix(string(name), "host-") || e.Size == 0 {
			continue
		}
		target := targetIn(string(name))
		if target == "" {
			return nil, 0, fmt.Errorf("an offload bundle has the unknown target %q", name)
		}
		targets = append(targets, target)
	}
	return targets, size, nil
}

var targetName = regexp.MustCompile(`-(gfx[\w:+-]+|amdgcnspirv)`)

// targetIn finds gfx90a:xnack+ in hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+, or nothing.
func targetIn(name string) gpucode.Arch {
	if m := targetName.FindStringSubmatch(name); m != nil && gpucode.Arch(m[1]).Vendor() != "" {
		return gpucode.Arch(m[1])
	}
	return ""
}

// readCompressedBundle unpacks only the bundle's list, since the whole may be hundreds of megabytes.
func readCompressedBundle(r *io.SectionReader) (gpucode.Set, uint64, error) {
	var h struct {
		_               [4]byte
		Version, Method uint16
		Size            uint64
	}
	if err := readAt(r, 0, &h); err != nil {
		return nil, 0, err
	}
	var headerSize uint64
	switch h.Version {
	case 1:
		headerSize, h.Size = 20, uint64(nextBundle(r))
	case 2:
		headerSize, h.Size = 24, uint64(uint32(h.Size))
	case 3:
		headerSize = 32
	default:
		return nil, 0, fmt.Errorf("a compressed offload bundle has the unknown version %d", h.Version)
	}
	packed, err := part(r, int64(headerSize), h.Size-headerSize)
	if err != nil {
		return nil, 0, err
	}
	var raw io.ReadCloser
	switch h.Method {
	case 0:
		raw, err = zlib.NewReader(packed)
	case 1:
		raw, err = startOfZstd(packed)
	default:
		return nil, 0, fmt.Errorf("an offload bundle is compressed by the unknown method %d", h.Method)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("an offload bundle is damaged: %w", err)
	}
	defer func() { _ = raw.Close() }()
	targets, _, err := readListing(raw)
	return targets, h.Size, err
}

// nextBundle finds the end of a bundle that does not state its size. Each starts on a page of its own.
func nextBundle(r *io.SectionReader) int64 {
	const page = 4096
	for at := int64(page); at < r.Size(); at += page {
		rest := io.NewSectionReader(r, at, page)
		if startsWith(rest, wheel.CompressedBundleMagic) || startsWith(rest, wheel.BundleMagic) {
			return at
		}
	}
	return r.Size()
}

// startOfZstd gives the frame a small window. Its own is as large as its content, and its start refers to little.
func startOfZstd(packed *io.SectionReader) (io.ReadCloser, error) {
	const frameWith1MB = "\x28\xb5\x2f\xfd\x00\x50"
	var frame zstd.Header
	if err := frame.Decode(head(packed, zstd.HeaderMaxSize)); err != nil {
		return nil, err
	}
	blocks := io.NewSectionReader(packed, int64(frame.HeaderSize), packed.Size())
	stream := io.MultiReader(strings.NewReader(frameWith1MB), blocks)
	decoder, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// amdProcessors go by the low byte of a code object's flags, as LLVM's guide to the AMDGPU back end lists them.
var amdProcessors = map[uint32]string{
	0x22: "700", 0x23: "701", 0x24: "702", 0x28: "801", 0x29: "802", 0x2a: "803", 0x2b: "810",
	0x2c: "900", 0x2d: "902", 0x2e: "904", 0x2f: "906", 0x30: "908", 0x31: "909", 0x3f: "90a", 0x32: "90c",
	0x40: "940", 0x4b: "941", 0x4c: "942", 0x4f: "950", 0x33: "1010", 0x34: "1011", 0x35: "1012", 0x42: "1013",
	0x36: "1030", 0x37: "1031", 0x38: "1032", 0x39: "1033", 0x3e: "1034", 0x3d: "1035", 0x45: "1036",
	0x41: "1100", 0x46: "1101", 0x47: "1102", 0x44: "1103", 0x43: "1150", 0x4a: "1151", 0x55: "1152", 0x58: "1153",
	0x48: "1200", 0x4e: "1201", 0x49: "1250", 0x5a: "1251", 0x51: "9-generic", 0x5f: "9-4-generic",
	0x52: "10-1-generic", 0x53: "10-3-generic", 0x54: "11-generic", 0x59: "12-generic",
}

// readCodeObject reads a file of AMD's machine code by itself.
func readCodeObject(o object) (code gpucode.Library, _ error) {
	flags := o.flags
	target := gpucode.Arch("gfx" + amdProcessors[flags&0xff])
	if version4 := uint8(2); o.ABIVersion >= version4 {
		target += map[uint32]gpucode.Arch{0x800: ":sramecc-", 0xc00: ":sramecc+"}[flags&0xc00]
		target += map[uint32]gpucode.Arch{0x200: ":xnack-", 0x300: ":xnack+"}[flags&0x300]
	}
	if target.Vendor() == "" { // a compiler's own notes name a processor that is newer than the table
		target = targetIn(string(o.startOf(".note")))
	}
	switch {
	case target == "":
		return code, fmt.Errorf("it is code for the unknown AMD processor %#x", flags&0xff)
	case o.Type == elf.ET_REL:
		code.Relocatable = gpucode.Set{target}
	default:
		code.Code = gpucode.Set{target}
	}
	return code, nil
}
