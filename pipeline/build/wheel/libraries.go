package wheel

import (
	"archive/zip"
	"debug/elf"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
)

// everywhere matches the libraries of glibc, and those of GCC that no distribution goes without.
var everywhere = regexp.MustCompile(`^(ld-linux[\w-]*|ld64|lib(c|m|mvec|pthread|dl|rt|util|resolv|anl|BrokenLocale|gcc_s|stdc\+\+))\.so\.\d+$|^libnsl\.so\.1$`)

// Libraries names the shared libraries that the wheel's ELF files need, and that neither it nor the siblings hold.
// It leaves out those that every glibc Linux has. Sorted.
func (w *Wheel) Libraries(siblings []*Wheel) ([]string, error) {
	var needed []string
	err := w.eachELF(func(object *elf.File) {
		libraries, _ := object.ImportedLibraries()
		needed = append(needed, libraries...)
	})
	if err != nil {
		return nil, err
	}
	return w.Outside(needed, siblings)
}

// Outside is Libraries for a caller that has read what the ELF files need.
func (w *Wheel) Outside(needed []string, siblings []*Wheel) ([]string, error) {
	needed = slices.DeleteFunc(sortedSet(slices.Clone(needed)), everywhere.MatchString)
	for _, holder := range append([]*Wheel{w}, siblings...) {
		err := holder.eachFile(func(entry *zip.File) error {
			// A wheel has no links, so libx.so.1.2 may stand for libx.so.1.
			file := path.Base(entry.Name) + "."
			needed = slices.DeleteFunc(needed, func(library string) bool { return strings.HasPrefix(file, path.Base(library)+".") })
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return needed, nil
}

// HasKernels is whether a library of the wheel holds code for NVIDIA's or AMD's GPUs.
func (w *Wheel) HasKernels() (has bool, _ error) {
	err := w.eachELF(func(object *elf.File) {
		has = has || object.Section(".nv_fatbin") != nil || object.Section(".hip_fatbin") != nil
	})
	return has, err
}

func (w *Wheel) eachFile(visit func(*zip.File) error) error {
	a, err := openArchive(w.Path)
	if err != nil {
		return fmt.Errorf("wheel %s: %w", w.File, err)
	}
	defer a.close()
	for _, entry := range slices.DeleteFunc(a.entries, isFolder) {
		if err := visit(entry); err != nil {
			return fmt.Errorf("wheel %s: %w", w.File, err)
		}
	}
	return nil
}

// eachELF passes over an ELF file that cannot be parsed, as some code for GPUs cannot.
func (w *Wheel) eachELF(visit func(*elf.File)) error {
	return w.EachCompiled(func(_ string, content *io.SectionReader) {
		if object, err := elf.NewFile(content); err == nil {
			visit(object)
		}
	})
}
