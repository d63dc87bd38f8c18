package scripts_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/sys/expect"
)

func TestWhatPyPIRefusesInAnSdist(t *testing.T) {
	var paths []string
	var wanted []report
	add := func(stem, metadata string, want report) {
		var content bytes.Buffer
		packer := gzip.NewWriter(&content)
		archive := tar.NewWriter(packer)
		files := fstest.MapFS{stem + "/PKG-INFO": {Data: []byte(metadata)}, stem + "/LICENSE": {}}
		path := filepath.Join(t.TempDir(), stem+".tar.gz")
		expect.NoError(t, errors.Join(archive.AddFS(files), archive.Close(), packer.Close(), os.WriteFile(path, content.Bytes(), 0o644)))
		paths, wanted = append(paths, path), append(wanted, want)
	}
	add("a-1", "Metadata-Version: 2.4\nName: a\nVersion: 1\nLicense-File: LICENSE\n", report{})
	add("b-1", "Metadata-Version: 2.4\nName: b\nVersion: 1\nLicense-File: NOTICE\n", refused("License-File NOTICE is not in b-1"))
	add("c-1", "Metadata-Version: 2.2\nName: c\nVersion: 1\nLicense-File: ../LICENSE\n", report{})
	add("My-Lib-1", "Metadata-Version: 2.2\nName: My-Lib\nVersion: 1\n", refused("normalised 'my_lib-'"))

	found := warehouse(t, http.NotFound).vet(t, append([]string{"wheels"}, paths...)...)
	for i, path := range paths {
		found.about(path).expect(t, wanted[i])
	}
}
