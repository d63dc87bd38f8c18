package images

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
)

// onHost runs stash.py here, with a local folder for the cache's volume.
type onHost struct {
	container.Container
	volume string
	args   []string
}

func (h onHost) Run(c container.Command) container.Container {
	h.args = slices.Clone(c.Args[slices.Index(c.Args, script("stash.py").Path())+1:])
	h.args[slices.Index(h.args, cacheDir)] = h.volume
	return h
}

func (h onHost) Sync(ctx context.Context) error {
	return exec.CommandContext(ctx, "python3", append([]string{"scripts/stash.py"}, h.args...)...).Run()
}

// volume has files of 10,000 bytes, each last used that many days ago.
func volume(t *testing.T, ages map[string]int) (Image, string) {
	if _, err := container.NewCallback(); err != nil {
		t.Skip(err)
	}
	dir, now := t.TempDir(), time.Now()
	for name, days := range ages {
		path := filepath.Join(dir, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, make([]byte, 10_000), 0o644))
		expect.NoError(t, os.Chtimes(path, now, now.AddDate(0, 0, -days)))
	}
	return Image{Container: onHost{volume: dir}}, dir
}

func pack(t *testing.T, from Image, s Stash) (listing string, archive []byte) {
	t.Helper()
	expect.NoError(t, from.Pack(t.Context(), Cache{}, s, func(own string, r io.Reader) (err error) {
		archive, err = io.ReadAll(r)
		listing = own
		return err
	}))
	return listing, archive
}

func unpack(t *testing.T, s Stash, archive []byte) (image Image, files []string) {
	t.Helper()
	image, dir := volume(t, nil)
	expect.NoError(t, image.Unpack(t.Context(), Cache{}, s, func(listing string, to io.Writer) error {
		expect.Equal(t, "an empty cache's listing", listing, "")
		_, err := to.Write(archive)
		return err
	}))
	expect.NoError(t, filepath.WalkDir(filepath.Dir(dir), func(path string, entry fs.DirEntry, err error) error {
		if name, inside := strings.CutPrefix(path, dir+"/"); !entry.IsDir() && (inside || entry.Name() == "stray") {
			files = append(files, name)
		}
		return err
	}))
	return image, files
}

func TestAStashHoldsTheLastUsedFilesThatFit(t *testing.T) {
	image, _ := volume(t, map[string]int{"ccache/a/new": 0, "ccache/b/older": 3, "ccache/c/unused": 20, "ccache/a/stats": 0, "ccache/tmp/x": 0, "pip/http/x": 0})
	for room, want := range map[int64][]string{1 << 20: {"ccache/a/new", "ccache/b/older"}, 30_000: {"ccache/a/new"}} {
		s := Stash{Folders: []string{"ccache", "sccache"}, Room: room, Days: 14}
		listing, archive := pack(t, image, s)
		expect.Equal(t, "it fits", int64(len(archive)) <= room, true)
		other, files := unpack(t, s, archive)
		expect.List(t, files, want...)
		again, _ := pack(t, other, s)
		expect.Equal(t, "the other engine's listing", again, listing)
	}
}

func TestAStashWritesOnlyPlainFilesInItsOwnFolders(t *testing.T) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range []string{"ccache/../../stray", "memo", "ccache/ccache.conf", "ccache/a/fine"} {
		expect.NoError(t, w.WriteHeader(&tar.Header{Name: name}))
	}
	expect.NoError(t, w.WriteHeader(&tar.Header{Name: "ccache/link", Typeflag: tar.TypeSymlink, Linkname: "a/fine"}))
	expect.NoError(t, w.Close())
	_, files := unpack(t, Stash{Folders: []string{"ccache"}, Room: 1 << 20}, archive.Bytes())
	expect.List(t, files, "ccache/a/fine")
}

func TestAStashThatIsNotWantedIsNotSent(t *testing.T) {
	image, _ := volume(t, map[string]int{"ccache/a": 0})
	expect.NoError(t, image.Pack(t.Context(), Cache{}, Stash{Folders: []string{"ccache"}, Room: 1 << 20}, func(string, io.Reader) error { return nil }))
}
