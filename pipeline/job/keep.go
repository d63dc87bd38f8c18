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
	var junit [][]byte
	for _, r := range j.ranks {
		_, err := j.collect(r, j.Suite.Keep)
		j.warn(r, err)
		reports, err := j.collect(r, j.Suite.JUnit)
		j.warn(r, err)
		for _, name := range reports {
			text, err := os.ReadFile(j.Artifacts.Path(name))
			j.warn(r, err)
			junit = append(junit, text)
		}
	}
	if len(junit) == 0 {
		return
	}
	cases, err := report.CountCases(junit...)
	if err != nil {
		j.result.Warnings = append(j.result.Warnings, err.Error())
	}
	j.result.Cases = cases
}

// collect copies files to kept/JOB/rankN, and returns their names in the artifacts.
func (j *job) collect(r rank, globs []string) (names []string, err error) {
	if len(globs) == 0 {
		return nil, nil
	}
	err = r.Collect(globs, func(file string) (io.WriteCloser, error) {
		// Rooted first, so that no ".." leads out of the rank's folder.
		name := path.Join("kept", j.ID.String(), fmt.Sprint("rank", r.index), path.Clean("/"+file))
		names = append(names, name)
		return j.Artifacts.Create(name)
	})
	if err == nil && len(names) == 0 && r.index == 0 {
		err = fmt.Errorf("nothing matches %s", strings.Join(globs, ", "))
	}
	return names, err
}

func (j *job) warn(r rank, err error) {
	if err != nil {
		j.result.Warnings = append(j.result.Warnings, fmt.Sprintf("no files kept from %s: %v", r, err))
	}
}
