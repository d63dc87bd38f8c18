package artifacts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/lists"
)

const (
	// RunRecord is the whole record of a run.
	RunRecord = "run.json"
	// BuildRecord lies among the wheels, and says what they were built from.
	BuildRecord = "build.json"
)

// Finish adds the wheels, the sdists and the reports, and gives the summary. The folder is then complete.
func (f Folder) Finish(run record.Run, wheels []*wheel.Wheel, sdists ...wheel.Dist) (markdown string, err error) {
	// Before the search for secrets.
	if err := f.addSymbols(run, wheels); err != nil {
		return "", err
	}
	withheld, err := f.Withhold(".")
	if err != nil {
		return "", f.Redactor.ForLogs().Error(err)
	}
	run.Warnings = lists.AppendNew(run.Warnings, withheld...)
	run.Redact(f.Redactor)
	markdown = summary.Of(&run)

	// Redacted already: a second pass could only damage a hash that holds a short secret.
	var problems []error
	write := func(name string, text []byte, err error) {
		problems = append(problems, err,
			os.MkdirAll(filepath.Dir(f.Path(name)), 0o755), os.WriteFile(f.Path(name), text, 0o644))
	}
	write("summary.md", []byte(markdown), nil)
	text, err := run.JSON()
	write(RunRecord, text, err)
	for _, j := range run.AllJobs() {
		text, err := summary.JUnit(j)
		write("junit/"+strings.ReplaceAll(j.String(), "/", ".")+".xml", text, err)
	}
	run.Installs, run.Jobs, run.Publishes, run.Hooks = nil, nil, nil, nil
	text, err = run.JSON()
	write("dist/"+BuildRecord, text, err)

	for _, w := range append(wheel.Dists(wheels), sdists...) {
		if err := f.CheckDists(w); err != nil {
			problems = append(problems, err)
			continue
		}
		// Lanes may share one.
		if err := os.Link(w.Path, f.Path("dist/"+w.File)); !errors.Is(err, fs.ErrExist) {
			problems = append(problems, err)
		}
	}
	// Last, so that hooks have seen kept files under the names that the tests gave them.
	return markdown, f.Redactor.ForLogs().Error(errors.Join(append(problems, makePortable(f.Dir))...))
}

// addSymbols puts beside the wheels the debug information that was moved out of them.
func (f Folder) addSymbols(run record.Run, wheels []*wheel.Wheel) error {
	for _, build := range run.Builds {
		for _, a := range build.Audits {
			kept := slices.ContainsFunc(wheels, func(w *wheel.Wheel) bool { return w.SHA256 == a.SHA256 })
			if !kept || a.SymbolsDir == "" {
				continue
			}
			// Lanes may share a wheel.
			if err := linkAll(a.SymbolsDir, f.Path("dist/"+a.Symbols)); err != nil {
				return err
			}
		}
	}
	return nil
}
