package job

import (
	"bytes"
	"io"
)

// Answer is a file that one of nightwheel's own scripts leaves for it to read. It does not pass through
// the artifacts, where a secret that is also a module's name would be masked in it.
type Answer struct {
	Path string
	// Take gets the content, from each rank that has the file.
	Take func([]byte)
}

// fetchAnswer leaves it to the reader to miss a file.
func (j *job) fetchAnswer() {
	if j.Answer == nil {
		return
	}
	for _, r := range j.ranks {
		var file answerFile
		err := r.Collect([]string{j.Answer.Path}, func(string) (io.WriteCloser, error) { return &file, nil })
		if err == nil && file.Len() > 0 {
			j.Answer.Take(file.Bytes())
		}
	}
}

type answerFile struct{ bytes.Buffer }

func (*answerFile) Close() error { return nil }
