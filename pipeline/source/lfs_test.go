package source

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestPointersAreTheLFSFilesThatLackTheirContent(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 7\n"
	p := newSuperproject(t)
	for _, repo := range []project{p.in("docs"), p} {
		repo.write(".gitattributes", "*.bin filter=lfs -text\n")
		repo.write("a pointer.bin", pointer)
		repo.write("crlf.bin", strings.ReplaceAll(pointer, "\n", "\r\n"))
		repo.write("small.bin", "weights")
		repo.write("fixture.txt", pointer)
		repo.commit("add weights")
	}
	p.write("untracked.bin", pointer)

	c := p.open(nil)
	expect.List(t, slices.Sorted(maps.Keys(c.Pointers)), "a pointer.bin", "crlf.bin", "docs/a pointer.bin", "docs/crlf.bin")
	for name, want := range map[string]bool{"small.bin": true, "docs/small.bin": true, "third/small.bin": false, "untracked.bin": false} {
		expect.Equal(t, name, c.Tracks(name), want)
	}
}
