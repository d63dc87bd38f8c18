// Package spread divides a night into parts, each of which is a job of CI.
// All that a workflow needs to know comes from here.
package spread

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// The kinds of part, in their order.
const (
	Plan    = "plan"
	Build   = "build"
	Test    = "test"
	Publish = "publish"
)

// Facts is what the plan settles once for all parts.
type Facts struct {
	ID       string `json:"id"`
	Date     string `json:"date"`
	Commit   string `json:"commit"`
	Previous string `json:"previous,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Version  string `json:"version"`
	Tag      string `json:"tag,omitempty"`
}

// Part is one job of CI. The zero Part stands for a whole night.
type Part struct {
	// Name is plan, build+LANE, test+LANE+PLATFORM with any turn and shard after it, or publish.
	// No name in a config has a plus.
	Name  string `json:"name"`
	Title string `json:"title"`
	// RunsOn is empty where the workflow's default applies.
	RunsOn []string `json:"runs-on,omitempty"`
	// Takes is a glob of the names of the parts whose artifacts it needs.
	// Those of its own earlier attempts are among them.
	Takes string `json:"takes,omitempty"`
	Night Facts  `json:"night"`
}

// SharedMark follows the name of a build in its record, if other lanes may have to take its wheels for their own.
const SharedMark = "+shared"

// Read takes the word plan, or a part as the plan has written it.
func Read(text string) (part Part, _ error) {
	err := json.Unmarshal([]byte(text), &part)
	if text == Plan || part.Name == Plan {
		return Part{Name: Plan}, nil
	}
	if err != nil || part.Night.ID == "" || !slices.Contains([]string{Build, Test, Publish}, part.Kind()) {
		return part, errors.New("--part takes the word plan, or one entry of the parts.json that the plan gave")
	}
	return part, nil
}

func (p Part) word(i int) string { return append(strings.Split(p.Name, "+"), "", "")[i] }

// Kind is one of those above, or empty.
func (p Part) Kind() string { return p.word(0) }

// Lane is that of a test, or the first of a build.
func (p Part) Lane() string { return p.word(1) }

// Platform is that of a test.
func (p Part) Platform() string { return p.word(2) }

// Partial is whether a later part has the last word on the night.
func (p Part) Partial() bool { return p.Name != "" && p.Name != Publish }
