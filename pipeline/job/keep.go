package job

import (
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"nightwheel/pipeline/report"
)

// keep brings back the suite's files from every rank that is still there.
// What goes wrong here is a warning: the commands have already decided the job.
func (j *job) keep() {
	// The reports come first, so that large files cannot use up the limit before them.
	var junit [][]byte
	for _, name := range j.collect(j.Suite.JUnit) {
		text, err := os.ReadFile(j.Artifacts.Path(name))
		j.warn(err)
		junit = append(junit, text)
	}
	if len(junit) > 0 {
		var err error
		j.result.Cases, err = report.CountCases(junit...)
		j.warn(err)
	}
	j.collect(j.Suite.Keep)
}

// collect copies files to kept/JOB/rankN, and returns their names in the artifacts.
func (j *job) collect(globs []string) (names []string) {
	if len(globs) == 0 {
		return nil
	}
	complete := true
	for _, r := range j.ranks {
		err := r.Collect(globs, func(file string) (io.WriteCloser, error) {
			// Rooted first, so that no ".." leads out of the rank's folder.
			name := path.Join("kept", j.ID.String(), fmt.Sprint("rank", r.index), path.Clean("/"+j.Artifacts.Redactor.String(file)))
			names = append(names, name)
			return j.Artifacts.Create(name)
		})
		if err != nil {
			complete = false
			j.warn(fmt.Errorf("keep %s from %s: %w", strings.Join(globs, ", "), r, err))
		}
	}
	if complete && len(names) == 0 {
		j.warn(fmt.Errorf("nothing to keep matches %s", strings.Join(globs, ", ")))
	}
	return names
}

func (j *job) warn(err error) {
	if err != nil {
		j.result.Warnings = append(j.result.Warnings, err.Error())
	}
}
