package audit

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/gpucode"
)

// file is what one compiled file of a wheel holds.
type file struct {
	path  string
	gpu   gpucode.Library
	debug int64
	// loose is set for GPU code that is no part of a library.
	loose bool
	// offloads is set if it has kernels of OpenMP or SYCL, whose architectures are not read.
	offloads bool
	// unreadable says why the rest is incomplete.
	unreadable string
	linked
}

// readFile gives what it could read, even with an error.
func readFile(name string, r *io.SectionReader) (f file, err error) {
	// debug/elf says that it may panic on a malformed file.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
	}()
	f.path = name
	switch {
	case startsWith(r, elf.ELFMAG):
		err = f.readELF(r)
	case startsWith(r, wheel.ArchiveMagic):
		err = f.readArchive(r)
	case startsWith(r, wheel.FatbinMagic):
		f.loose, err = true, f.add(readFatbins(r))
	case startsWith(r, wheel.BundleMagic), startsWith(r, wheel.CompressedBundleMagic):
		f.loose, err = true, f.add(readBundles(r))
	case path.Ext(name) == ".ptx":
		f.loose, f.gpu = true, readPTX(r)
	default:
		err = errors.New("it is named like GPU code, but starts like no known kind of it")
	}
	return f, err
}

func (f *file) add(code gpucode.Library, err error) error {
	f.gpu = f.gpu.With(code)
	return err
}

func (f *file) readELF(r *io.SectionReader) error {
	o, err := openELF(r)
	if err != nil {
		return fmt.Errorf("it is a damaged ELF file: %w", err)
	}
	switch o.Machine {
	case elf.EM_CUDA:
		f.loose = true
		return f.add(readCubin(o))
	case elf.EM_AMDGPU:
		f.loose = true
		return f.add(readCodeObject(o))
	}
	f.linked, err = readLinked(f.path, o.File)
	for _, s := range o.Sections {
		if failed := f.readSection(r, s); failed != nil {
			err = cmp.Or(err, fmt.Errorf("section %s: %w", s.Name, failed))
		}
	}
	return err
}

func (f *file) readSection(r *io.SectionReader, s *elf.Section) error {
	if s.Name == ".rocm_kpack_ref" {
		return errors.New("its kernels were moved into a kpack archive, whose format is not known")
	}
	if s.Type == elf.SHT_NOBITS { // as in a file of debug information
		return nil
	}
	content, err := part(r, int64(s.Offset), s.FileSize)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(s.Name, ".debug_"), strings.HasPrefix(s.Name, ".zdebug_"):
		f.debug += content.Size()
	case s.Name == ".nv_fatbin":
		return f.add(readFatbins(content))
	case s.Name == "__nv_relfatbin":
		code, err := readFatbins(content)
		code.Code, code.Relocatable, code.Empty = nil, gpucode.Union(code.Code, code.Empty), nil
		return f.add(code, err)
	case s.Name == ".hip_fatbin":
		return f.add(readBundles(content))
	case strings.HasPrefix(s.Name, wheel.BundleMagic+"hip") && targetIn(s.Name) != "":
		return f.add(gpucode.Library{Relocatable: gpucode.Set{targetIn(s.Name)}}, nil)
	case strings.HasPrefix(s.Name, wheel.BundleMagic+"sycl"), s.Name == ".llvm.offloading":
		f.offloads = true
	}
	return nil
}

// readArchive reads the objects in a static library.
func (f *file) readArchive(r *io.SectionReader) error {
	for at := int64(len(wheel.ArchiveMagic)); at < r.Size(); at += at % 2 {
		var h struct {
			_    [48]byte
			Size [10]byte
			_    [2]byte
		}
		if err := readAt(r, at, &h); err != nil {
			return err
		}
		at += 60
		size, err := strconv.ParseUint(strings.TrimSpace(string(h.Size[:])), 10, 64)
		if err != nil {
			return errors.New("it is a damaged static library")
		}
		content, err := part(r, at, size)
		if err == nil && startsWith(content, elf.ELFMAG) {
			var member file
			err = member.readELF(content)
			f.gpu, f.debug = f.gpu.With(member.gpu), f.debug+member.debug
		}
		if err != nil {
			return err
		}
		at += content.Size()
	}
	return nil
}
