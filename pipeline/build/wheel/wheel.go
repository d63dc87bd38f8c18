// Package wheel checks, renames and compares Python wheels. It streams their
// content, so memory follows the number of entries and not their size.
package wheel

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Wheel is a wheel on disk whose name, metadata and content agree.
type Wheel struct {
	Dist
	// Tags are expanded and sorted, each like cp312-cp312-linux_x86_64.
	Tags []string
	// Requires is Requires-Dist as written, and Extras is Provides-Extra.
	Requires, Extras []string
	// Imports are the top-level packages and modules, sorted.
	Imports []string
	// Compiled are the files with code for a processor or a GPU. KernelSource is a file of CUDA or HIP source, if any.
	Compiled     []string
	KernelSource string
}

// Open reads the whole wheel and checks that its file name, WHEEL, METADATA,
// .dist-info folder and RECORD agree with each other and with its content.
func Open(path string) (*Wheel, error) {
	w, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("wheel %s: %w", filepath.Base(path), err)
	}
	return w, nil
}

func open(path string) (*Wheel, error) {
	a, err := openArchive(path)
	if err != nil {
		return nil, err
	}
	defer a.close()

	if err := errors.Join(a.checkMetadata(), a.checkTags(), a.checkRecord()); err != nil {
		return nil, err
	}
	dist, err := describe(path, a.metadata)
	if err != nil {
		return nil, err
	}
	return &Wheel{
		Dist:     dist,
		Tags:     expandTags(a.name.tag()),
		Requires: a.metadata.all("Requires-Dist"),
		Extras:   a.metadata.all("Provides-Extra"),
		Imports:  a.imports(),

		Compiled:     a.compiled,
		KernelSource: a.kernelSource,
	}, nil
}

func (a *archive) checkMetadata() error {
	name, version := a.metadata.get("Name"), a.metadata.get("Version")
	if !a.name.is(name, version) {
		return fmt.Errorf("its METADATA has name %q and version %q, unlike the file name; "+
			"set them in the build, not by renaming the file", name, version)
	}
	return nil
}

func (a *archive) checkTags() error {
	if format := a.wheel.get("Wheel-Version"); !strings.HasPrefix(format, "1.") {
		return fmt.Errorf("its Wheel-Version is %q; build a wheel of format 1", format)
	}
	tags := a.wheel.all("Tag")
	// Tags multiply as they expand; a true one is part of the file name.
	tooLong := slices.ContainsFunc(tags, func(tag string) bool { return len(tag) > len(a.name.tag()) })
	if tooLong || !slices.Equal(expandTags(tags...), expandTags(a.name.tag())) {
		return fmt.Errorf("its WHEEL has the tags %q, unlike the file name; "+
			"retag it with `wheel tags`, not by renaming the file", tags)
	}
	return nil
}

var (
	// pip installs these folders of *.data beside the wheel's top level.
	libraryFolder = regexp.MustCompile(`^[^/]+\.data/(purelib|platlib)/`)
	modulePath    = regexp.MustCompile(`^([\pL_][\pL\pN_]*)(/.+)?(\.py|(\.[\w-]+)?\.so)$`)
	sharedLibrary = regexp.MustCompile(`^lib[^./]*\.so$`)
)

func (a *archive) imports() []string {
	var names []string
	for _, entry := range a.entries {
		path := libraryFolder.ReplaceAllString(entry.Name, "")
		if match := modulePath.FindStringSubmatch(path); match != nil && !sharedLibrary.MatchString(path) {
			names = append(names, match[1])
		}
	}
	return sortedSet(names)
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
