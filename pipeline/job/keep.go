package job

import (
	"fmt"
	"io"
	"path"
	"strings"
)

// keep brings back the files that the suite's keep names, from every rank that is still there.
// What goes wrong here is a warning, as no verdict rests on them.
func (j *job) keep() {
	for _, r := range j.ranks {
		for _, warning := range r.warnings {
			j.warn(warning)
		}
	}
	if len(j.Suite.Keep) == 0 {
		return
	}
	globs, matched := strings.Join(j.Suite.Keep, ", "), false
	for _, r := range j.ranks {
		err := r.Collect(j.Suite.Keep, func(file string) (io.WriteCloser, error) {
			matched = true
			return j.Artifacts.Create(j.keptName(r, file))
		})
		if err != nil {
			matched = true
			j.warn(fmt.Errorf("keep %s from %s: %w", globs, r, err))
		}
	}
	if !matched {
		j.warn(fmt.Errorf("nothing to keep matches %s", globs))
	}
}

// keptName is a file's place in kept/JOB/rankN.
func (j *job) keptName(r rank, file string) string {
	// Rooted first, so that no ".." leads out of the rank's folder.
	return path.Join("kept", j.ID.String(), fmt.Sprint("rank", r.index), path.Clean("/"+j.Artifacts.Redactor.String(file)))
}

func (j *job) warn(err error) {
	if err != nil {
		j.result.Warnings = append(j.result.Warnings, err.Error())
	}
}
