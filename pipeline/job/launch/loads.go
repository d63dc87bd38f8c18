package launch

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// loadVariables tell a suite's import check what to load, and with which packages.
func (j Job) loadVariables() map[string]string {
	var pins []string
	for _, name := range slices.Sorted(maps.Keys(j.UserPackages)) {
		version, _, _ := strings.Cut(j.UserPackages[name], " ") // a URL may follow
		pins = append(pins, name+"=="+version)
	}
	env := map[string]string{"NIGHTWHEEL_USER_PACKAGES": strings.Join(pins, " ")}
	if j.Deferred != nil {
		env["NIGHTWHEEL_DEFERRED"] = strings.Join(j.Deferred, "\n")
	}
	return env
}

// findingsFile is where userCheck answers.
const findingsFile = "/nightwheel/findings.json"

// findings are those of userCheck, on all ranks of a job. A file that is lost or cut short proves nothing.
type findings struct {
	Needs, Deferred, Loaded, Warnings []string
	// whole is set once a file has been read.
	whole bool
}

func (f *findings) add(text []byte) {
	var more findings
	if json.Unmarshal(text, &more) != nil {
		return
	}
	more.Loaded = slices.Compact(slices.Sorted(slices.Values(append(more.Loaded, f.Loaded...))))
	more.whole = true
	*f = more
}
