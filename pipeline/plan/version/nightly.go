package version

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DefaultFormat sorts above every release so far and below the next one.
const DefaultFormat = "{next}.dev{date}+g{sha}"

// ShortCommit is a commit's hash as {sha} gives it.
func ShortCommit(commit string) string { return commit[:min(len(commit), 7)] }

// Inputs are the settings and facts that decide a nightly's version.
type Inputs struct {
	// Format is a template of {next}, {base}, {date}, {sha} and {distance}. Empty means DefaultFormat.
	Format string
	// Base is the last release, in place of the tags.
	Base string
	// Declared is the version that the project's own files give, if they do.
	Declared string
	// TagGlob narrows Tags, in the syntax of path.Match. The tags that it picks may have a name before the
	// version, as in mylib-v1.2.
	TagGlob string
	// Tags are all of the repository's tags, whether or not Commit descends from them.
	Tags []string
	// Date is the run's date.
	Date time.Time
	// Commit is the hash of what is built.
	Commit string
	// Dirty says that tracked files differ from Commit.
	Dirty bool
	// Distance counts the commits since a tag, or all of them for "", which it gets when no tag names the last release.
	// It is called only if Format has {distance}.
	Distance func(tag string) (int, error)
}

// Nightly returns the nightly's version, normalised as Python's tools will write it.
func Nightly(in Inputs) (string, error) {
	format := cmp.Or(in.Format, DefaultFormat)
	if err := CheckFormat(format); err != nil {
		return "", err
	}
	last, err := lastRelease(in)
	if err != nil {
		return "", err
	}
	values := fields{
		next: last.nextOr(in),
		base: last.base(),
		date: in.Date.Format("20060102"),
		sha:  ShortCommit(in.Commit),
	}
	if strings.Contains(format, "{distance}") {
		if values.distance, err = in.Distance(last.tag); err != nil {
			return "", err
		}
	}
	version, err := values.fill(format)
	if err != nil || !in.Dirty {
		return version, err
	}
	if strings.Contains(version, "+") {
		return version + ".dirty", nil
	}
	return version + "+dirty", nil
}

// CheckFormat refuses a template that has an unknown field or does not give a version.
func CheckFormat(format string) error {
	sample := fields{next: "1.2.1", base: "1.2.0", date: "20261225", sha: "1a2b3c4", distance: 5}
	_, err := sample.fill(cmp.Or(format, DefaultFormat))
	return err
}

// Advances reports whether a format gives later builds of one release another public version.
func Advances(format string) bool {
	public := Public(cmp.Or(format, DefaultFormat))
	return strings.Contains(public, "{date}") || strings.Contains(public, "{distance}")
}

// fields are the values that a format can name.
type fields struct {
	next, base, date, sha string
	distance              int
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

func (f fields) fill(format string) (string, error) {
	text := strings.NewReplacer(
		"{next}", f.next,
		"{base}", f.base,
		"{date}", f.date,
		"{sha}", f.sha,
		"{distance}", strconv.Itoa(f.distance),
	).Replace(format)
	if unknown := placeholder.FindString(text); unknown != "" {
		return "", fmt.Errorf("version.format %q has the unknown field %s: use {next}, {base}, {date}, {sha} or {distance}",
			format, unknown)
	}
	version, err := normalize(text)
	if err != nil {
		return "", fmt.Errorf("version.format %q gives %q, which is not a PEP 440 version: write it like %q",
			format, text, DefaultFormat)
	}
	return version, nil
}
