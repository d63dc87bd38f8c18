package cache_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
)

// Packs are tested with the real stash.py, in package images.

// call is one call's view of a folder.
func call(t *testing.T, dir string, second int64) *cache.Remote {
	return &cache.Remote{
		Open:    func() (store.Host, error) { return store.Direct(store.Folder(dir)), nil },
		Project: "kern", Writes: true, Now: time.Unix(second, 0), Scratch: t.TempDir(),
	}
}

func write(t *testing.T, r *cache.Remote, lane, label, text string) {
	t.Helper()
	expect.NoError(t, r.Write(t.Context(), lane, cache.Memory, label, strings.NewReader(text)))
}

func read(t *testing.T, dir, lane string) string {
	t.Helper()
	var text strings.Builder
	expect.NoError(t, call(t, dir, 0).Read(t.Context(), lane, cache.Memory, &text))
	return text.String()
}

func items(dir string) []string {
	files, _ := filepath.Glob(dir + "/memory/kern/*/memory/*")
	return files
}

func TestTheLastWriterWinsWhateverItsClockSays(t *testing.T) {
	dir := t.TempDir()
	expect.Equal(t, "a new cache", read(t, dir, "a"), "")
	write(t, call(t, dir, 50), "a", "aa", "first")
	write(t, call(t, dir, 10), "a", "bb", "second")
	expect.Same(t, []any{read(t, dir, "a"), len(items(dir))}, []any{"second", 1})
}

func TestNothingIsSentThatIsThereOrEmptyOrFromAReader(t *testing.T) {
	dir := t.TempDir()
	write(t, call(t, dir, 1), "a", "aa", "first")
	reader, unread := call(t, dir, 2), iotest.ErrReader(errors.New("it was read"))
	reader.Writes = false
	expect.NoError(t, reader.Write(t.Context(), "a", cache.Memory, "bb", unread))
	expect.NoError(t, call(t, dir, 2).Write(t.Context(), "a", cache.Memory, "aa", unread))
	expect.NoError(t, call(t, dir, 2).Write(t.Context(), "a", cache.Memory, "", unread))
	half := io.MultiReader(strings.NewReader("half"), unread)
	expect.Error(t, call(t, dir, 2).Write(t.Context(), "a", cache.Memory, "bb", half), "it was read")
	expect.Equal(t, "the item", read(t, dir, "a"), "first")
}

func TestADamagedItemGivesNoByteAndIsReplaced(t *testing.T) {
	for _, damage := range []string{"", "firsT", "fir"} {
		dir := t.TempDir()
		write(t, call(t, dir, 1), "a", "aa", "first")
		expect.NoError(t, os.WriteFile(items(dir)[0], []byte(damage), 0o644))
		var text strings.Builder
		r := call(t, dir, 2)
		expect.Error(t, r.Read(t.Context(), "a", cache.Memory, &text), "/a/memory/ of the cache was left out: it is damaged")
		write(t, r, "a", "aa", "first")
		expect.Same(t, []any{text.String(), read(t, dir, "a"), len(items(dir))}, []any{"", "first", 1})
	}
}

func TestAStoreThatFailsIsAskedOnce(t *testing.T) {
	r, tries := call(t, "", 1), 0
	r.Open = func() (store.Host, error) { tries++; return nil, errors.New("no route") }
	for _, lane := range []string{"a", "b"} {
		expect.Error(t, r.Read(t.Context(), lane, cache.Memory, io.Discard), "the run went on without the cache: no route")
		expect.Error(t, r.Write(t.Context(), lane, cache.Memory, "aa", strings.NewReader("x")), "no route")
	}
	expect.Equal(t, "tries", tries, 1)
}
