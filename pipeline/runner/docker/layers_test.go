package docker

import (
	"archive/tar"
	"bytes"
	"os"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/sys/expect"
)

// savedImage has the layers a, b, c and a again.
func savedImage(t *testing.T) *os.File {
	file, err := os.CreateTemp(t.TempDir(), "")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	archive := tar.NewWriter(file)
	expect.NoError(t, archive.AddFS(fstest.MapFS{
		"a": {Data: []byte("first")}, "b": {Data: []byte("second")}, "c": {Data: []byte("third")},
		"config":        {Data: []byte(`{"rootfs": {"diff_ids": ["A", "B", "C", "A"]}}`)},
		"manifest.json": {Data: []byte(`[{"Config": "config", "Layers": ["a", "b", "c", "a"]}]`)},
	}))
	expect.NoError(t, archive.Close())
	return file
}

func TestLayerIsHeldOnlyOnTopOfTheSameOnes(t *testing.T) {
	for held, want := range map[string][]string{
		"":                  nil,
		"X B C\n":           nil,
		"A X C\nA B X\nA\n": {"b"},
		"A B C A D\n":       {"a", "b", "c", "a"},
	} {
		files, err := layersHeld(savedImage(t), held)
		expect.NoError(t, err)
		expect.List(t, files, want...)
	}
}

func TestHeldLayersAreSentEmpty(t *testing.T) {
	var sent bytes.Buffer
	_, err := copyWithout(&sent, savedImage(t), []string{"b"})
	expect.NoError(t, err)
	expect.Contains(t, sent.String(), "first", "third", "diff_ids")
	expect.Lacks(t, sent.String(), "second")
}
