package artifacts

import (
	"errors"
	"fmt"
	"io"
	"os"

	"nightwheel/pipeline/sys/secret"
)

// cutMargin is more than any secret is long: Linux allows no longer variable.
const cutMargin = 128 << 10

// Log is an artifact for output of which a part may be missing. Only Close completes it.
type Log struct {
	file     *os.File
	out      io.Writer
	redactor *secret.Redactor
	redacted io.WriteCloser
	// hidden is how much more of the output is swallowed after a cut.
	hidden int
}

// CreateLog starts a log, which also goes to display.
func (f Folder) CreateLog(name string, display io.Writer) (*Log, error) {
	file, err := f.create(name)
	if err != nil {
		return nil, err
	}
	l := &Log{file: file, out: io.MultiWriter(file, display), redactor: f.Redactor.ForLogs()}
	l.redacted = l.redactor.Writer(shown{l})
	return l, nil
}

func (l *Log) Write(p []byte) (int, error) {
	swallowed, _ := l.redacted.Write(p[:min(len(p), l.hidden)]) // it goes nowhere, so it cannot fail
	l.hidden -= swallowed
	n, err := l.redacted.Write(p[swallowed:])
	return swallowed + n, err
}

// Cut marks a gap with a note. A redactor cannot know half a secret, so the
// gap is widened: back over what may start one, and on over what may end one.
func (l *Log) Cut(note string) error {
	l.redacted, l.hidden = l.redactor.Writer(shown{l}), cutMargin
	_, err := fmt.Fprintf(l.out, "\n[nightwheel: %s]\n", l.redactor.String(note))
	return err
}

// Close completes the log, and leaves its display open.
func (l *Log) Close() error { return errors.Join(l.redacted.Close(), l.file.Close()) }

// shown takes a log's redacted text.
type shown struct{ log *Log }

func (s shown) Write(p []byte) (int, error) {
	if s.log.hidden > 0 {
		return len(p), nil
	}
	return s.log.out.Write(p)
}
