package scripts_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

var lacksTwine = sync.OnceValue(func() error { return exec.Command("python3", "-c", "import twine").Run() })

// index is a server of the test's own, at which the scripts are aimed.
type index struct{ upload, simple string }

// warehouse uploads at the path that marks PyPI's software.
func warehouse(t *testing.T, serve http.HandlerFunc) index {
	t.Helper()
	if err := lacksTwine(); err != nil {
		t.Skip("python3 has no twine; `make test` provides it:", err)
	}
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	return index{server.URL + "/legacy/", server.URL + "/simple"}
}

func private(t *testing.T) index {
	t.Helper()
	x := warehouse(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a private index was asked for %s", r.URL) })
	x.upload = strings.TrimSuffix(x.upload, "legacy/")
	return x
}

// python returns what it printed, or an error that holds its standard error.
func (x index) python(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "python3", append([]string{"-B"}, args...)...)
	cmd.Env = append(os.Environ(), "TWINE_USERNAME=user", "TWINE_PASSWORD=-secret \r\n",
		"TWINE_REPOSITORY_URL="+x.upload, "NIGHTWHEEL_INDEX="+x.simple, "no_proxy=*")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.New(stderr.String())
	}
	return string(out), nil
}

type report struct{ Refusals, Remarks []string }

func (x index) vet(t *testing.T, args ...string) report {
	t.Helper()
	out, err := x.python(t, append([]string{"vet.py"}, args...)...)
	expect.NoError(t, err)
	var r report
	expect.NoError(t, json.Unmarshal([]byte(out), &r))
	return r
}

// about keeps the sentences that name the file.
func (r report) about(path string) report {
	other := func(sentence string) bool { return !strings.Contains(sentence, " "+filepath.Base(path)+" ") }
	return report{slices.DeleteFunc(slices.Clone(r.Refusals), other), slices.DeleteFunc(slices.Clone(r.Remarks), other)}
}

// expect wants one sentence for each part, in order.
func (r report) expect(t *testing.T, want report) {
	t.Helper()
	if !slices.EqualFunc(r.Refusals, want.Refusals, strings.Contains) || !slices.EqualFunc(r.Remarks, want.Remarks, strings.Contains) {
		t.Errorf("got refusals %q and remarks %q\nwant %q and %q", r.Refusals, r.Remarks, want.Refusals, want.Remarks)
	}
}

func refused(parts ...string) report  { return report{Refusals: parts} }
func remarked(parts ...string) report { return report{Remarks: parts} }

// sample is a wheel that is sound but for what its fields say.
type sample struct {
	// These parts of the file name have defaults.
	project, version, platform string
	// format is Metadata-Version, and fields follow the name and the version.
	format, fields string
	// distInfo adds files to that folder, or replaces them.
	distInfo map[string]string
	// header edits the entry of RECORD, which no rule reads.
	header  func(*zip.FileHeader)
	comment string
}

func (s sample) write(t *testing.T) string {
	t.Helper()
	project, version := cmp.Or(s.project, "demo"), cmp.Or(s.version, "1.0")
	files := map[string]string{
		"METADATA": "Metadata-Version: " + cmp.Or(s.format, "2.4") + "\nName: " + project + "\nVersion: " + version + "\n" + s.fields,
		"WHEEL":    "Wheel-Version: 1.0\n", "RECORD": "",
	}
	maps.Copy(files, s.distInfo)

	var data bytes.Buffer
	out := zip.NewWriter(&data)
	for name, content := range files {
		header := &zip.FileHeader{
			Name: project + "-" + version + ".dist-info/" + name, CRC32: crc32.ChecksumIEEE([]byte(content)),
			CompressedSize64: uint64(len(content)), UncompressedSize64: uint64(len(content)),
		}
		if s.header != nil && name == "RECORD" {
			s.header(header)
		}
		w, err := out.CreateRaw(header)
		expect.NoError(t, err)
		_, err = io.WriteString(w, content)
		expect.NoError(t, err)
	}
	expect.NoError(t, errors.Join(out.SetComment(s.comment), out.Close()))
	path := filepath.Join(t.TempDir(), project+"-"+version+"-py3-none-"+cmp.Or(s.platform, "any")+".whl")
	expect.NoError(t, os.WriteFile(path, data.Bytes(), 0o644))
	return path
}
