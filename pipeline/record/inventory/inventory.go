// Package inventory says what a night was built and tested with, and what has moved between two nights.
package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// Environment is one layer of what a lane installs: an image, or what pip added to the layers below.
type Environment struct {
	// Name is image, pip, build, runtime-image, runtime-pip, install, or PLATFORM/SUITE.
	Name string `json:"name"`
	// Image is a base image's address by digest.
	Image string `json:"image,omitempty"`
	// Packages maps normalised names to versions. One that came from a URL has "VERSION @ URL".
	Packages map[string]string `json:"packages"`
	// Files has the start of the SHA-256 of the file that pip chose for a package, since a version may get other bytes.
	Files map[string]string `json:"files,omitempty"`
}

// Plus is the environment after pip has added to it.
func (e Environment) Plus(added Environment) Environment {
	e.Packages, e.Files = maps.Collect(maps.All(e.Packages)), maps.Collect(maps.All(e.Files))
	maps.Copy(e.Packages, added.Packages)
	maps.DeleteFunc(e.Files, func(name, _ string) bool { return added.Packages[name] != "" })
	maps.Copy(e.Files, added.Files)
	return e
}

// With gives the list with that environment in place of any of its name. One with no name was never made.
func With(list []Environment, e Environment) []Environment {
	if e.Name == "" {
		return list
	}
	return append(slices.DeleteFunc(slices.Clone(list), func(other Environment) bool { return other.Name == e.Name }), e)
}

// Lane is what one lane of a night used and found.
type Lane struct {
	Name         string        `json:"name"`
	Variant      string        `json:"variant,omitempty"`
	Arch         string        `json:"arch,omitempty"`
	Environments []Environment `json:"environments"`
	// Needs are what a user must have beside what pip installs.
	Needs []string `json:"needs,omitempty"`
	// Cases maps PLATFORM/SUITE to the number of test cases that ran.
	Cases map[string]int  `json:"cases,omitempty"`
	Steps map[string]Step `json:"steps,omitempty"`
	// Suites maps PLATFORM/SUITE to a digest of the suite's settings, and of the commands that it ran.
	Suites map[string]string `json:"suites,omitempty"`
	// Settings is a digest of the whole config as it applied, and Declares is what pip would need to know of the wheels.
	Settings string  `json:"settings,omitempty"`
	Declares []Wheel `json:"declares,omitempty"`
	Audits   []Audit `json:"audits,omitempty"`
	Occasion
}

// Wheel is what a wheel's metadata says of its dependencies.
type Wheel struct {
	File     string   `json:"file"`
	Name     string   `json:"name"`
	Version  string   `json:"version"`
	Requires []string `json:"requires,omitempty"`
	Extras   []string `json:"extras,omitempty"`
}

// Broke is whether any of its steps did.
func (l Lane) Broke() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.Steps)), func(s Step) bool { return s.Broke })
}

// Find gives the environment of that name.
func (l Lane) Find(name string) (Environment, bool) {
	if i := slices.IndexFunc(l.Environments, func(e Environment) bool { return e.Name == name }); i >= 0 {
		return l.Environments[i], true
	}
	return Environment{}, false
}

// Has is whether it had those environments, and no others.
func (l Lane) Has(environments []Environment) bool {
	return len(l.Environments) == len(environments) && !slices.ContainsFunc(environments, func(now Environment) bool {
		then, known := l.Find(now.Name)
		return !known || len(moves(then, now)) > 0
	})
}

// Lanes are those of one night, or of several with the newest first.
type Lanes []Lane

// Find gives the lane of that name.
func (ls Lanes) Find(name string) (Lane, bool) {
	if i := slices.IndexFunc(ls, func(l Lane) bool { return l.Name == name }); i >= 0 {
		return ls[i], true
	}
	return Lane{}, false
}

// Needs gives those of a variant's lanes together.
func (ls Lanes) Needs(variant string) (needs []string) {
	for _, lane := range ls {
		for _, need := range lane.Needs {
			if lane.Variant == variant && !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
	}
	return needs
}

// MovedSince gives a line for each package or image that differs from an earlier night's,
// with its lanes. New versions come first, as they are the likeliest cause of a failure.
func (ls Lanes) MovedSince(earlier Lanes) (lines []string) {
	lanes := map[change][]string{}
	for _, lane := range ls {
		before, _ := earlier.Find(lane.Name)
		for _, m := range before.movesTo(lane) {
			if m.kind != relocated {
				lanes[m.change] = slices.Compact(append(lanes[m.change], lane.Name))
			}
		}
	}
	byLikelihood := func(a, b change) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.text, b.text)) }
	for _, c := range slices.SortedFunc(maps.Keys(lanes), byLikelihood) {
		lines = append(lines, fmt.Sprintf("%s (%s)", c.text, words.Few(4, lanes[c])))
	}
	return lines
}

// kind is that of a change, in the order of their likelihood as a cause.
type kind int

const (
	newImage kind = iota
	newVersion
	added
	gone
	// relocated is a package that has gone to another environment in the same version. No report names it.
	relocated
)

// A change is a line of a report.
type change struct {
	kind kind
	text string
}

// A move is a change in one environment: of its image, or of the package of that name.
type move struct {
	change
	environment, name, from, to string
	// counterpart is the environment that the package has come from or gone to, if any.
	counterpart string
}

// movesTo compares the environments that both nights have.
// A package that leaves one of them and enters another is neither new nor gone.
func (l Lane) movesTo(later Lane) []move {
	var all []move
	for _, now := range later.Environments {
		if then, known := l.Find(now.Name); known {
			all = append(all, moves(then, now)...)
		}
	}
	paired := slices.Clone(all)
	for i, in := range all {
		for k, out := range all {
			if in.kind != added || out.kind != gone || in.name != out.name {
				continue
			}
			c := versionChange(in.name, out.from, in.to)
			paired[i].change, paired[i].counterpart = c, out.environment
			paired[k].change, paired[k].counterpart = c, in.environment
		}
	}
	return paired
}

func versionChange(name, from, to string) change {
	if from == to {
		return change{kind: relocated}
	}
	return change{newVersion, name + " " + from + " → " + to}
}

func moves(then, now Environment) (found []move) {
	note := func(name string, c change) {
		found = append(found, move{c, now.Name, name, then.Packages[name], now.Packages[name], ""})
	}
	if then.Image != now.Image {
		note("", change{newImage, fmt.Sprintf("the image %s → %s", short(then.Image), short(now.Image))})
	}
	for name, version := range now.Packages {
		if old, had := then.Packages[name]; !had {
			note(name, change{added, name + " " + version + " is new"})
		} else if old != version {
			note(name, versionChange(name, old, version))
		} else if was, is := then.Files[name], now.Files[name]; was != "" && is != "" && was != is {
			note(name, change{newVersion, name + " " + version + " is another file"})
		}
	}
	for name, version := range then.Packages {
		if _, has := now.Packages[name]; !has {
			note(name, change{gone, name + " " + version + " is gone"})
		}
	}
	return found
}

func short(image string) string {
	name, digest, _ := strings.Cut(image, "@sha256:")
	return cmp.Or(words.Join("@", name, fmt.Sprintf("%.12s", digest)), "from a Dockerfile")
}

// SameSuite is whether a suite was to run the same tests as on an earlier night. If that night has no digest of it,
// the config of its steps must do, and nothing is known of a list's commands.
func (l Lane) SameSuite(earlier Lane, suite string, hasList bool) bool {
	if digest, known := earlier.Suites[suite]; known {
		return digest == l.Suites[suite]
	}
	then := earlier.configOf(suite)
	return !hasList && (then == "" || then == l.configOf(suite))
}

// configOf gives the digest that all shards of a suite have.
func (l Lane) configOf(suite string) string {
	for name, step := range l.Steps {
		if name == suite || strings.HasPrefix(name, suite+"@") {
			return step.Config
		}
	}
	return ""
}
