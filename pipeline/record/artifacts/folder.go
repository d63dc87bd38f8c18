// Package artifacts writes a run's logs, reports and kept files, with its secrets taken out.
package artifacts

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/secret"
)

// Folder is a local folder that becomes a run's artifacts.
type Folder struct {
	Dir string
	// Redactor cleans the files that are read again. Logs and reports get its ForLogs.
	Redactor *secret.Redactor
	// Scanner finds the secrets in what cannot be cleaned, such as a wheel.
	Scanner *secret.Scanner
}

// Path is where the artifact of that name lies.
func (f Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Create starts an artifact. Only Close completes it.
func (f Folder) Create(name string) (io.WriteCloser, error) {
	file, err := f.create(name)
	if err != nil {
		return nil, err
	}
	return redactedFile{f.Redactor.Writer(file), file}, nil
}

func (f Folder) create(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o755); err != nil {
		return nil, err
	}
	return os.Create(f.Path(name))
}

// Write stores a whole log.
func (f Folder) Write(name, text string) error {
	f.Redactor = f.Redactor.ForLogs()
	file, err := f.Create(name)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	return errors.Join(err, file.Close())
}

// WriteFailure stores the output of the failed command behind err, which quotes only a part of it.
// It gives the log's name, or none if there is no log: err is then all that is known.
func (f Folder) WriteFailure(name string, err error) string {
	failure, ran := errors.AsType[*container.Failure](err)
	if !ran || f.Write(name, failure.Stdout+failure.Stderr) != nil {
		return ""
	}
	return name
}

// Evidence is a log's first error and its end. Both are empty if there is no such log.
func (f Folder) Evidence(name string) (cause, tail string) {
	log, _ := os.ReadFile(f.Path(name))
	return logtext.Cause(log), logtext.Tail(log)
}

type redactedFile struct {
	io.WriteCloser
	file *os.File
}

func (r redactedFile) Close() error { return errors.Join(r.WriteCloser.Close(), r.file.Close()) }
