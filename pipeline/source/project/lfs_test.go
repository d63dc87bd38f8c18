package project

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

func pointerTo(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content))
}

func withPointers(t *testing.T) string {
	return commit(t, t.TempDir(), ".gitattributes", "*.bin filter=lfs -text", "data/model.bin", pointerTo("weights"),
		"tests/golden.bin", pointerTo("golden"), "tests/unit/fixture.txt", pointerTo("fixture"))
}

func TestAPointerAmongTheSourcesIsRefused(t *testing.T) {
	dir := withPointers(t)
	expect.NoError(t, os.Symlink("data", filepath.Join(dir, "linked")))
	p := open(t, commit(t, dir), config.Source{Dir: "."})
	_, err := p.Sources(pytestSuite(), nil)
	expect.Error(t, err, "suite unit", "of tests/golden.bin:", "git lfs pull", "lfs: true", "narrow sources")
	_, err = p.Config.AddFiles(map[string]string{}, "linked", nil)
	expect.Error(t, err, "linked/model.bin")

	expect.List(t, sources(t, p, pytestSuite("tests/unit")), "tests/unit/fixture.txt")
	_, err = p.Sources(config.Suite{Name: "imports"}, nil)
	expect.NoError(t, err)
}

func TestAFetchedTreeHasOnlyPointers(t *testing.T) {
	dir := withPointers(t)
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "tests/golden.bin"), []byte("golden"), 0o644))
	expect.List(t, sources(t, open(t, dir, config.Source{Dir: "."}), pytestSuite()), "tests/golden.bin", "tests/unit/fixture.txt")
	_, err := open(t, dir, config.Source{Dir: ".", Ref: "HEAD"}).Sources(pytestSuite(), nil)
	expect.Error(t, err, "tests/golden.bin", "build from a checkout that has it")
}

func TestInputsOutlastARefusal(t *testing.T) {
	p := open(t, withPointers(t), config.Source{Dir: ".", Repo: commit(t, t.TempDir(), "setup.py", "")})
	_, err := p.Sources(pytestSuite(), nil)
	expect.Error(t, err, "git lfs pull")
	expect.Same(t, len(p.Inputs(pytestSuite()).Sources), 2)
}

func wheelWith(t *testing.T, content string) *wheel.Wheel {
	files, record := fstest.MapFS{}, "kern-1.dist-info/RECORD,,\n"
	for name, text := range map[string]string{
		"kern/renamed.dat":          content,
		"kern-1.dist-info/METADATA": "Name: kern\nVersion: 1\n",
		"kern-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nTag: py3-none-any\n",
	} {
		sum := sha256.Sum256([]byte(text))
		record += fmt.Sprintf("%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(text))
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	files["kern-1.dist-info/RECORD"] = &fstest.MapFile{Data: []byte(record)}
	file, err := os.Create(filepath.Join(t.TempDir(), "kern-1-py3-none-any.whl"))
	expect.NoError(t, err)
	archive := zip.NewWriter(file)
	expect.NoError(t, archive.AddFS(files))
	expect.NoError(t, archive.Close())
	expect.NoError(t, file.Close())
	w, err := wheel.Open(file.Name())
	expect.NoError(t, err)
	return w
}

func TestAPointerInAWheelIsRefusedUnderAnyName(t *testing.T) {
	p := open(t, withPointers(t), config.Source{Dir: "."})
	expect.Error(t, p.CheckWheel(wheelWith(t, pointerTo("weights"))), "kern-1-py3-none-any.whl", "kern/renamed.dat", "git lfs pull")
	expect.NoError(t, p.CheckWheel(wheelWith(t, "weights")))
	expect.NoError(t, p.CheckWheel(wheelWith(t, pointerTo("fixture"))))
}
