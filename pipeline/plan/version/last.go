package version

import (
	"errors"
	"fmt"
	"math/big"
	"path"
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
)

// A release is a version that the project has given out, and the tag that says so, if any.
type release struct {
	version pep440.Version
	tag     string
}

// lastRelease returns the configured base, or else the highest tag in PEP 440's order, or else the declared version.
func lastRelease(in Inputs) (release, error) {
	if in.Base != "" {
		v, err := parse(in.Base)
		if err != nil {
			return release{}, fmt.Errorf("version.base %w: write the last release, like \"1.2.0\"", err)
		}
		return release{version: v}, nil
	}
	releases, err := tagged(in.Tags, in.TagGlob)
	if err != nil {
		return release{}, err
	}
	if len(releases) == 0 && in.Declared != "" && in.TagGlob == "" {
		v, err := parse(in.Declared)
		if err != nil {
			return release{}, fmt.Errorf("the project's own version %w: write it like \"1.2.0\", or set version.base", err)
		}
		return release{version: v}, nil
	}
	if len(releases) == 0 {
		problem := "the checkout has no version tag, such as v1.2.0"
		if in.TagGlob != "" {
			problem = fmt.Sprintf("the checkout has no version tag that matches version.tags %q", in.TagGlob)
		}
		return release{}, errors.New(problem +
			": fetch the tags (git fetch --tags, or fetch-depth: 0 for actions/checkout), or set version.base or version.file")
	}
	return slices.MaxFunc(releases, func(a, b release) int { return a.version.Compare(b.version) }), nil
}

// A tag's version starts like v1 or 1.2. To PEP 440 a bare 20261225 is a version too, but as a tag it is a
// date or a build number, and would outrank every release.
const versionPattern = `((?:[vV]\d|(?:\d+!)?\d+\.\d).*)`

var (
	plainTag = regexp.MustCompile(`^` + versionPattern)
	namedTag = regexp.MustCompile(`(?:^|[-_/@])` + versionPattern)
)

// tagged returns the releases among the tags.
func tagged(tags []string, glob string) ([]release, error) {
	shape := namedTag
	if glob == "" {
		shape, glob = plainTag, "*"
	}
	var releases []release
	for _, tag := range tags {
		picked, err := path.Match(glob, tag)
		if err != nil {
			return nil, fmt.Errorf("version.tags %q is not a glob: write it like \"v1.*\"", glob)
		}
		match := shape.FindStringSubmatch(tag)
		if !picked || match == nil {
			continue
		}
		if v, err := parse(match[1]); err == nil {
			releases = append(releases, release{version: v, tag: tag})
		}
	}
	return releases, nil
}

// TagGlobs gives the values of version.tags under which some of the tags are releases. It is just "" if the
// default finds one, and else has a glob for each name that stands before a version, as in mylib-v1.2.
func TagGlobs(tags []string) (globs []string) {
	if releases, _ := tagged(tags, ""); len(releases) > 0 {
		return []string{""}
	}
	for _, tag := range tags {
		if at := namedTag.FindStringSubmatchIndex(tag); at != nil && Valid(tag[at[2]:]) {
			globs = append(globs, tag[:at[2]]+"*")
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// base is the release without the dev and local parts, which a format adds itself.
func (r release) base() string {
	base, _, _ := strings.Cut(r.version.Public(), ".dev")
	return base
}

// next is the lowest release that usually follows: the next patch or pre-release, or the one that a dev
// release leads up to.
func (r release) next() string {
	if r.base() != r.version.Public() {
		return r.base()
	}
	last, _, _ := strings.Cut(r.base(), ".post")
	for !r.version.IsPreRelease() && strings.Count(last, ".") < 2 {
		last += ".0"
	}
	stem := strings.TrimRight(last, "0123456789")
	number, _ := new(big.Int).SetString(last[len(stem):], 10) // a normalised version ends in digits
	return stem + number.Add(number, big.NewInt(1)).String()
}

// nextOr is the declared version instead, if the project has moved on to that. A configured base has the last word.
func (r release) nextOr(in Inputs) string {
	if declared, err := parse(in.Declared); err == nil && in.Base == "" && Behind(r.next()+".dev0", in.Declared) {
		return release{version: declared}.base()
	}
	return r.next()
}

// Behind reports whether a nightly sorts below every nightly of the declared version.
func Behind(nightly, declared string) bool {
	own, err := parse(declared)
	if err != nil {
		return false
	}
	first, errFirst := parse(release{version: own}.base() + ".dev0")
	built, errBuilt := parse(nightly)
	return errFirst == nil && errBuilt == nil && built.LessThan(first)
}
