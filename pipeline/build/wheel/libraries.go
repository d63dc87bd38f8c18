package wheel

import (
	"archive/zip"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// everywhere matches the libraries of glibc, and those of GCC that no distribution goes without.
var everywhere = regexp.MustCompile(
	`^(ld-linux[\w-]*|ld64|lib(c|m|mvec|pthread|dl|rt|util|resolv|anl|BrokenLocale|gcc_s|stdc\+\+))\.so\.\d+$|` +
		`^libnsl\.so\.1$`,
)

// Outside names those of the needed libraries that neither the wheel nor the siblings hold.
// It leaves out those that every glibc Linux has. Sorted.
func (w *Wheel) Outside(needed []string, siblings []*Wheel) ([]string, error) {
	needed = slices.DeleteFunc(sortedSet(slices.Clone(needed)), everywhere.MatchString)
	for _, holder := range append([]*Wheel{w}, siblings...) {
		err := holder.eachFile(func(entry *zip.File) error {
			// A wheel has no links, so libx.so.1.2 may stand for libx.so.1.
			file := path.Base(entry.Name) + "."
			needed = slices.DeleteFunc(needed, func(library string) bool {
				return strings.HasPrefix(file, path.Base(library)+".")
			})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return needed, nil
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
