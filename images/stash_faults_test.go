package images

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
)

func TestADamagedOrMissingItemCostsOneNightsTime(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"cut": func(path string) error { return os.Truncate(path, 20) }, "gone": os.Remove,
	} {
		for which, want := range []int{5, 0} { // the pack, and the lane's uses
			t.Run(fmt.Sprint(name, which), func(t *testing.T) {
				b, all := newBucket(t, "cu-311"), objects("o", 5)
				b.night(newEngine(t)).build("cu-311", all...)
				expect.NoError(t, damage(b.files()[which]))
				c := b.night(newEngine(t))
				err := c.around("cu-311", func() bool { expect.Equal(t, "misses", c.compile(t, all...), want); return true })
				if name == "cut" && which == 0 {
					expect.Error(t, err, "was left out: it is damaged")
				} else {
					expect.NoError(t, err)
				}
				expect.Same(t, []int{b.night(newEngine(t)).build("cu-311", all...), len(b.files())}, []int{0, 2})
			})
		}
	}
}

func TestEitherSideGetsBackWhatItHasLost(t *testing.T) {
	b, warm := newBucket(t, "cu-311"), newEngine(t)
	b.night(warm).build("cu-311", "a", "b")
	expect.NoError(t, os.Remove(warm.compiler("objects/a/a")))
	expect.Equal(t, "misses after ccache has made room", b.night(warm).build("cu-311", "a", "b"), 0)
	expect.NoError(t, os.Remove(b.packs()[0]))
	b.night(warm).build("cu-311", "a", "b")
	expect.Equal(t, "misses on an empty engine", b.night(newEngine(t)).build("cu-311", "a", "b"), 0)
}

func TestAPackWritesOnlyPlainFilesInItsOwnFolders(t *testing.T) {
	b, empty := newBucket(t, "cu-311"), newEngine(t)
	b.night(newEngine(t)).build("cu-311", "a")
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	stray := []string{"objects/../../stray", empty.dir + "/stray", "live/x", "objects/ccache.conf"}
	for _, name := range append(stray, "objects/a/fine") {
		expect.NoError(t, w.WriteHeader(&tar.Header{Name: name}))
	}
	expect.NoError(t, w.WriteHeader(&tar.Header{Name: "objects/link", Typeflag: tar.TypeSymlink, Linkname: "a/fine"}))
	expect.NoError(t, w.Close())
	encoder, _ := zstd.NewWriter(nil)
	label := strings.Split(filepath.Base(b.packs()[0]), "-")[2]
	for _, pack := range [][]byte{encoder.EncodeAll(archive.Bytes(), nil), []byte("no archive")} {
		leave(t, fmt.Sprintf("%s/1-%d-%s-%x", filepath.Dir(b.packs()[0]), len(pack), label, sha256.Sum256(pack)), pack)
	}
	expect.Error(t, b.night(empty).around("cu-311", func() bool { return true }), "it is damaged")
	expect.List(t, filesIn(t, empty.dir), "kern/all/compiler/objects/a/a", "kern/all/compiler/objects/a/fine")
}

// refusing takes no file.
type refusing struct{ *bucket }

func (r refusing) Put(context.Context, string, io.Reader, int64) error {
	r.count(0)
	return errors.New("it is full")
}

func TestTheBuildRunsOnceWhateverFails(t *testing.T) {
	b := newBucket(t, "cu-311")
	for want, fail := range map[string]func(*call){
		"no route":    func(c *call) { c.Open = func() (store.Host, error) { return nil, errors.New("no route") } },
		"it is full":  func(c *call) { c.Open = func() (store.Host, error) { return store.Direct(refusing{b}), nil } },
		"exit status": func(c *call) { leave(t, c.compiler("receipts"), nil) },
	} {
		c, builds := b.night(newEngine(t)), 0
		fail(&c)
		for range 2 {
			expect.Error(t, c.around("cu-311", func() bool { builds++; c.compile(t, "a"); return true }), want)
		}
		expect.Equal(t, "builds", builds, 2)
		atMost(t, "requests", b.requests.Load(), 1)
	}
}
