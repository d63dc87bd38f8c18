package wheel

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

type file struct{ path, content string }

// sample is a wheel that a test may edit before it is zipped.
type sample struct {
	name, distInfo string
	files          []file
}

func newSample(project, version, tag string, metadata string, files ...file) *sample {
	stem := strings.ReplaceAll(project, "-", "_") + "-" + version
	s := &sample{name: stem + "-" + tag + ".whl", distInfo: stem + ".dist-info", files: files}
	s.put(s.distInfo+"/METADATA", "Metadata-Version: 2.1\nName: "+project+"\nVersion: "+version+"\n"+metadata)
	s.put(s.distInfo+"/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: "+tag+"\n\n")
	return s.seal()
}

func demo() *sample {
	return newSample("Demo-Kit", "1.2.dev1+g0a", "cp312-cp312-linux_x86_64",
		"Requires-Python: >=3.10\nRequires-Dist: numpy>=1.26\n\nName: in the description\n",
		file{"demo/", ""}, file{"demo/__init__.py", "answer = 42\n"})
}

func (s *sample) drop(path string) *sample {
	s.files = slices.DeleteFunc(s.files, func(f file) bool { return f.path == path })
	return s
}

func (s *sample) put(path, content string) *sample {
	s = s.drop(path)
	s.files = append(s.files, file{path, content})
	return s
}

// edit replaces text in a file of the .dist-info folder.
func (s *sample) edit(name, from, to string) *sample {
	for i, f := range s.files {
		if f.path == s.distInfo+"/"+name {
			s.files[i].content = strings.Replace(f.content, from, to, 1)
		}
	}
	return s
}

// seal writes a RECORD that is true of the files as they now are.
func (s *sample) seal() *sample {
	path := s.distInfo + "/RECORD"
	var rows [][]string
	for _, f := range s.drop(path).files {
		if sum := sha256.Sum256([]byte(f.content)); !strings.HasSuffix(f.path, "/") {
			rows = append(rows, []string{f.path, "sha256=" + base64.RawURLEncoding.EncodeToString(sum[:]), strconv.Itoa(len(f.content))})
		}
	}
	var record strings.Builder
	_ = csv.NewWriter(&record).WriteAll(append(rows, []string{path, "", ""}))
	return s.put(path, record.String())
}

func (s *sample) zipped(t expect.Test) []byte {
	t.Helper()
	var data bytes.Buffer
	out := zip.NewWriter(&data)
	for _, f := range s.files {
		header := &zip.FileHeader{Name: f.path, Method: zip.Deflate}
		header.SetMode(0o755)
		w, err := out.CreateHeader(header)
		expect.NoError(t, err)
		_, err = io.WriteString(w, f.content)
		expect.NoError(t, err)
	}
	expect.NoError(t, out.Close())
	return data.Bytes()
}

func (s *sample) write(t expect.Test, dir string) string {
	t.Helper()
	path := filepath.Join(dir, s.name)
	expect.NoError(t, os.WriteFile(path, s.zipped(t), 0o644))
	return path
}

func (s *sample) open(t *testing.T) *Wheel {
	t.Helper()
	w, err := Open(s.write(t, t.TempDir()))
	expect.NoError(t, err)
	return w
}
