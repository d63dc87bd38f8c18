package job

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/job/supervisor"
)

// readReports reads the JUnit files that a command has just written, since the next may write the same ones.
// It reads them before the redactor does, which must not change a verdict.
func (j *job) readReports(r *rank) (reports []evidence.Report, _ error) {
	if len(j.Suite.JUnit) == 0 {
		return nil, nil
	}
	err := r.Reports(j.Suite.JUnit, func(file supervisor.Report) {
		report := evidence.Report{Path: file.Path, Globs: file.Globs, Problem: file.Problem}
		var err error
		if file.Problem == "" {
			r.warnings = append(r.warnings, j.keepReport(r, file))
			report.Cases, err = evidence.ReadJUnit(file.Data)
		}
		if isBycatch(file, err) {
			return
		} else if err != nil {
			report.Problem = err.Error()
		}
		reports = append(reports, report)
	})
	return reports, err
}

// isBycatch is whether a wildcard or a folder has brought a file that was never meant as a report,
// such as a log or coverage.xml. err is what ReadJUnit made of it.
func isBycatch(file supervisor.Report, err error) bool {
	if slices.ContainsFunc(file.Globs, func(glob string) bool { return path.Clean(glob) == file.Path }) {
		return false
	}
	extension := path.Ext(file.Path)
	looksLikeOne := strings.EqualFold(extension, ".xml") || bytes.Contains(file.Data, []byte("<testsuite")) ||
		extension != "" && slices.ContainsFunc(file.Globs, func(glob string) bool { return path.Ext(glob) == extension })
	return errors.Is(err, evidence.ErrNotJUnit) || (err != nil || file.Problem != "") && !looksLikeOne
}

// keepReport gives the file its own name in the artifacts. An earlier one of that name becomes NAME.1.xml, and so on.
func (j *job) keepReport(r *rank, file supervisor.Report) (err error) {
	name := j.keptName(*r, file.Path)
	if earlier := r.reports[name]; earlier > 0 {
		aside := fmt.Sprintf("%s.%d%s", strings.TrimSuffix(name, path.Ext(name)), earlier, path.Ext(name))
		err = os.Rename(j.Artifacts.Path(name), j.Artifacts.Path(aside))
	}
	r.reports[name]++
	if err = errors.Join(err, j.Artifacts.Write(name, string(file.Data))); err != nil {
		return fmt.Errorf("keep %s from %s: %w", file.Path, r, err)
	}
	return nil
}
