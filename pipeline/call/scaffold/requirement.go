package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
)

// requirement is a line of PEP 508, taken apart.
type requirement struct {
	line, name, specifier, marker string
	// build is the address of a file, or the local part of a version as in 2.8.0+cu126. The default index has neither.
	build string
}

type requirements []requirement

var (
	requirementLine = regexp.MustCompile(`^(\w[\w.-]*)\s*(?:\[.*?\])?\s*` +
		`(?:@\s*(\S+?)|\(?([<>=!~][^;()]*)?\)?)\s*(?:;(.*))?$`)
	localPart  = regexp.MustCompile(`\+[\w.]+`)
	pipOptions = regexp.MustCompile(`\s--.*`)
)

// parseRequirements leaves out the lines that are none, such as pip's options.
func parseRequirements(lines ...string) (all requirements) {
	for _, line := range lines {
		line = strings.TrimSpace(pipOptions.ReplaceAllString(comment.ReplaceAllString(line, ""), ""))
		if m := requirementLine.FindStringSubmatch(line); m != nil {
			all = append(all, requirement{
				line: line, name: wheel.Normalize(m[1]), marker: m[4],
				specifier: strings.Trim(localPart.ReplaceAllString(m[3], ""), " ,"),
				build:     m[2] + localPart.FindString(m[3]),
			})
		}
	}
	return all
}

func (all requirements) filter(keep func(requirement) bool) requirements {
	return slices.DeleteFunc(slices.Clone(all), func(r requirement) bool { return !keep(r) })
}

func (all requirements) named(names ...string) requirements {
	return all.filter(func(r requirement) bool { return slices.Contains(names, r.name) })
}

// on gives those whose markers hold in a lane with that Python.
func (all requirements) on(python string) requirements {
	return all.filter(func(r requirement) bool { return markerHolds(r.marker, python) })
}

func (all requirements) allow(release string) bool {
	return !slices.ContainsFunc(all, func(r requirement) bool { return !version.Satisfies(release, r.specifier) })
}

// lines has each once, and no bare name beside a line that says more about that package.
func (all requirements) lines() (lines []string) {
	for _, r := range all {
		saysMore := func(other requirement) bool { return other.marker == "" && len(other.line) > len(other.name) }
		redundant := len(r.line) == len(r.name) && slices.ContainsFunc(all.named(r.name), saysMore)
		if !redundant && !slices.Contains(lines, r.line) {
			lines = append(lines, r.line)
		}
	}
	return lines
}
