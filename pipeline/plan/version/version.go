// Package version holds the rules about versions:
// what a nightly or a release is called, and how Python's tools read it.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
)

// WithVariant puts a variant first in the local part, as in 1.2.dev1+rocm7.2.g1a2b3c4.
// An empty variant changes nothing.
func WithVariant(version, variant string) (string, error) {
	if variant == "" {
		return version, nil
	}
	if _, err := normalize("0+" + variant); err != nil {
		return "", fmt.Errorf("variant %q cannot be part of a version: "+
			"use letters and digits with dots between them, as in rocm7.2", variant)
	}
	public, local, found := strings.Cut(version, "+")
	if found {
		variant += "." + local
	}
	return normalize(public + "+" + variant)
}

// Public returns a version without its local part.
func Public(version string) string {
	public, _, _ := strings.Cut(version, "+")
	return public
}

// Valid reports whether text is a version.
func Valid(text string) bool {
	_, err := parse(text)
	return err == nil
}

// Equal reports whether Python's tools take a and b for one version. Text that is no version equals nothing.
func Equal(a, b string) bool {
	x, errX := parse(a)
	y, errY := parse(b)
	return errX == nil && errY == nil && x.Equal(y)
}

// ComparePythons puts 3.9 before 3.10.
func ComparePythons(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// lastPatch is well above the last patch release of any Python.
const lastPatch = 99

// Allows reports whether a requires-python specifier admits any patch release of a Python such as "3.10".
// An empty specifier admits all.
func Allows(specifier, python string) (bool, error) {
	if strings.TrimSpace(specifier) == "" {
		return true, nil
	}
	required, err := pep440.NewSpecifiers(specifier)
	if err != nil {
		return false, fmt.Errorf("requires-python %q is not a version specifier: write it like \">=3.10\"", specifier)
	}
	for patch := range lastPatch + 1 {
		v, err := parse(fmt.Sprintf("%s.%d", strings.TrimSuffix(python, "t"), patch))
		if err != nil {
			return false, fmt.Errorf("python %q is not a version: write it like \"3.12\"", python)
		}
		if required.Check(v) {
			return true, nil
		}
	}
	return false, nil
}

// Satisfies reports whether a version meets a specifier such as ">=2.6, <3". An empty specifier admits all,
// and one that cannot be read admits none.
func Satisfies(version, specifier string) bool {
	if strings.TrimSpace(specifier) == "" {
		return true
	}
	v, errVersion := parse(version)
	required, err := pep440.NewSpecifiers(specifier)
	return errVersion == nil && err == nil && required.Check(v)
}

func normalize(text string) (string, error) {
	v, err := parse(text)
	if err != nil {
		return "", err
	}
	return v.String(), nil
}

var (
	localSeparator = regexp.MustCompile(`[-_.]`)
	paddedNumber   = regexp.MustCompile(`^0+(\d+)$`)
)

// parse adds what the library leaves out of PEP 440: a local part is separated by dots alone, and its
// numbers lose their leading zeros.
func parse(text string) (pep440.Version, error) {
	v, err := pep440.Parse(text)
	if err != nil {
		return v, fmt.Errorf("%q is not a PEP 440 version", text)
	}
	if v.Local() == "" {
		return v, nil
	}
	segments := localSeparator.Split(v.Local(), -1)
	for i, segment := range segments {
		segments[i] = paddedNumber.ReplaceAllString(segment, "$1")
	}
	return pep440.Parse(v.Public() + "+" + strings.Join(segments, "."))
}
