package audit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/sys/words"
)

// NVIDIA does not document these headers, so the tests hold them against cuobjdump.
type (
	fatbinHeader struct {
		Magic               [4]byte
		Version, HeaderSize uint16
		Size                uint64
	}
	fatbinEntry struct {
		Kind, _             uint16
		HeaderSize          uint32
		Size                uint64
		PackedSize, _       uint32
		Minor, Major        uint16
		Arch                uint32
		_, Flags            uint64
		Obfuscated, RawSize uint64
	}
)

// The kinds of entries, and their flags.
const (
	kindPTX, kindCubin, kindLTO = 1, 2, 8

	packedLZ4, packedZstd      = 0x2000, 0x8000
	archSpecific, familyOfArch = 0x100000, 0x200000
)

const (
	// zstdDriver is the first that unpacks such entries.
	zstdDriver = 550
	// maxCubin bounds the memory for one, and no cubin without kernels is larger than maxEmptyCubin.
	maxCubin, maxEmptyCubin = 32 << 20, 64 << 10
)

// readFatbins reads NVIDIA's fat binaries, of which a library has one for each file that nvcc compiled.
func readFatbins(r *io.SectionReader) (code gpucode.Library, _ error) {
	for at := skipZeros(r, 0); at < r.Size(); at = skipZeros(r, at) {
		var h fatbinHeader
		if err := readAt(r, at, &h); err != nil {
			return code, err
		}
		if string(h.Magic[:]) != wheel.FatbinMagic || h.Version != 1 || int(h.HeaderSize) < binary.Size(h) {
			return code, fmt.Errorf("no fat binary of a known version starts at byte %d", at)
		}
		at += int64(h.HeaderSize)
		entries, err := part(r, at, h.Size)
		if err == nil {
			err = readEntries(entries, &code)
		}
		if err != nil {
			return code, err
		}
		at += entries.Size()
	}
	return code.With(gpucode.Library{}), nil
}

func readEntries(r *io.SectionReader, code *gpucode.Library) error {
	for at := int64(0); at < r.Size(); {
		var e fatbinEntry
		if err := readAt(r, at, &e); err != nil {
			return err
		}
		if int(e.HeaderSize) < binary.Size(e) {
			return fmt.Errorf("an entry has a header of only %d bytes", e.HeaderSize)
		}
		at += int64(e.HeaderSize)
		payload, err := part(r, at, e.Size)
		if err == nil {
			err = e.addTo(code, payload)
		}
		if err != nil {
			return err
		}
		at += payload.Size()
	}
	return nil
}

func (e fatbinEntry) addTo(code *gpucode.Library, payload *io.SectionReader) error {
	prefix := map[uint16]string{kindPTX: "compute_", kindCubin: "sm_", kindLTO: "lto_"}[e.Kind]
	suffix := map[uint64]string{archSpecific: "a", familyOfArch: "f"}[e.Flags&(archSpecific|familyOfArch)]
	arch := gpucode.Arch(fmt.Sprint(prefix, e.Arch, suffix))
	if arch.Vendor() == "" {
		return fmt.Errorf("an entry is of the unknown kind %d, for architecture %d", e.Kind, e.Arch)
	}
	driver := 0
	if e.Flags&packedZstd != 0 {
		driver = zstdDriver
	}
	known := slices.Contains(code.Code, arch)
	switch e.Kind {
	case kindPTX:
		code.PTXDriver = max(code.PTXDriver, driver, gpucode.DriverForPTX(int(e.Major), int(e.Minor)))
	case kindCubin:
		// The first cubin names the toolkit. A later one is unpacked only to see whether it has kernels.
		size, first := max(e.Size, e.RawSize), code.Driver == 0
		code.Driver = max(code.Driver, driver)
		if known || e.Obfuscated != 0 || size > maxCubin || size > maxEmptyCubin && !first {
			break
		}
		cubin, err := e.unpack(payload)
		if err != nil {
			return fmt.Errorf("its code for %s is damaged: %w", arch, err)
		}
		code.Driver = max(code.Driver, cubinDriver(cubin))
		if !hasKernels(cubin) {
			code.Empty = gpucode.Union(code.Empty, gpucode.Set{arch})
			return nil
		}
	}
	if !known {
		code.Code = append(code.Code, arch)
	}
	return nil
}

func (e fatbinEntry) unpack(payload *io.SectionReader) (object, error) {
	if e.Flags&(packedLZ4|packedZstd) == 0 {
		return openELF(payload)
	}
	unpack := unpackLZ4
	if e.Flags&packedZstd != 0 {
		unpack = unpackZstd
	}
	raw, err := unpack(head(payload, int64(e.PackedSize)), int(e.RawSize))
	if err != nil {
		return object{}, err
	}
	return openELF(io.NewSectionReader(bytes.NewReader(raw), 0, int64(len(raw))))
}

func unpackZstd(packed []byte, size int) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(packed, make([]byte, 0, size))
}

// unpackLZ4 goes by way of S2, whose package the module has already.
func unpackLZ4(packed []byte, size int) ([]byte, error) {
	block := binary.AppendUvarint(make([]byte, 0, 2*len(packed)+size/64+64), uint64(size))
	block, _, err := new(s2.LZ4Converter).ConvertBlock(block, packed)
	if err != nil {
		return nil, err
	}
	return s2.Decode(nil, block)
}

func hasKernels(cubin object) bool {
	return slices.ContainsFunc(cubin.Sections, func(s *elf.Section) bool { return s.Flags&elf.SHF_EXECINSTR != 0 })
}

// newCubins is the first version of the ELF ABI with the architecture in the second byte of the flags.
const newCubins = 8

var toolkitRelease = regexp.MustCompile(`release (\d+)\.`)

func cubinDriver(cubin object) int {
	if cubin.ABIVersion < newCubins {
		return gpucode.DriverForToolkit(int(cubin.version) / 10)
	}
	major := 12 // such cubins came with CUDA 12.8
	if m := toolkitRelease.FindSubmatch(cubin.startOf(".note.nv.tkinfo")); m != nil {
		major, _ = strconv.Atoi(string(m[1]))
	}
	return gpucode.DriverForToolkit(major)
}

// readCubin reads a file of machine code by itself. Its header does not tell sm_100f from sm_100, which run alike.
func readCubin(cubin object) (code gpucode.Library, _ error) {
	const oldSpecific, newSpecific, specificAttribute = 0x800, 0x8, "\x02\x09\x01\x00"
	flags := cubin.flags
	number, specific := flags&0xff, flags&oldSpecific != 0
	if cubin.ABIVersion >= newCubins {
		number = flags >> 8 & 0xff
		specific = flags&newSpecific != 0 || bytes.HasPrefix(cubin.startOf(".nv.compat"), []byte(specificAttribute))
	}
	arch := gpucode.Arch(fmt.Sprint("sm_", number, words.When(specific, "a")))
	switch code.Driver = cubinDriver(cubin); {
	case arch.Vendor() == "":
		return code, fmt.Errorf("it is a cubin with the unknown flags %#x", flags)
	case cubin.Type == elf.ET_REL:
		code.Relocatable = gpucode.Set{arch}
	case hasKernels(cubin):
		code.Code = gpucode.Set{arch}
	default:
		code.Empty = gpucode.Set{arch}
	}
	return code, nil
}

var ptxHeader = regexp.MustCompile(`(?m)^\s*\.version\s+(\d+)\.(\d+)\s(?s:.*?)^\s*\.target\s+sm_(\d{2,3}[af]?)\b`)

// readPTX finds nothing in a fragment that other PTX includes.
func readPTX(r *io.SectionReader) (code gpucode.Library) {
	if m := ptxHeader.FindStringSubmatch(string(head(r, maxHead))); m != nil {
		major, _ := strconv.Atoi(m[1])
		minor, _ := strconv.Atoi(m[2])
		code.Code, code.PTXDriver = gpucode.Set{gpucode.Arch("compute_" + m[3])}, gpucode.DriverForPTX(major, minor)
	}
	return code
}
