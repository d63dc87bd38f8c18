package cache

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is what an item holds. It is the name of its folder, in which the number is raised to drop earlier items.
type Kind string

const (
	// Compiler is what ccache and sccache keep, in packs that all lanes share.
	Compiler Kind = "compiler-3"
	// Wheels are those that pip has built from source, in packs of each lane's own.
	Wheels Kind = "wheels-3"
	// Memory is one small item for each name: pip's answers for a lane, or the project's earlier nights.
	Memory Kind = "memory"
)

// formerKinds are never read, and the first call that may write removes them.
var formerKinds = []Kind{"compiler", "compiler-2", "wheels", "wheels-2"}

// top keeps the memory apart, since CI gives it to every job and each lane's caches to one.
func (k Kind) top() string {
	if k == Memory {
		return "memory"
	}
	return "lanes"
}

// uses is the kind of the item that says which packs of this kind a lane uses.
func (k Kind) uses() Kind { return k + "-uses" }

// item is a file that never changes. Its name says all about it, so writers need no lock.
type item struct {
	// folder is TOP/PROJECT/LANE/KIND/.
	folder     string
	time, size int64
	// label stands for the content of a small item, and for the groups that a pack is meant for. sum hashes its bytes.
	label, sum string
}

func (i item) path() string {
	return fmt.Sprintf("%s%d-%d-%s-%s", i.folder, i.time, i.size, i.label, i.sum)
}

func (i item) lane() string { return strings.Split(i.folder, "/")[2] }
func (i item) kind() Kind   { return Kind(strings.Split(i.folder, "/")[3]) }

func (i item) isPack() bool   { return i.kind() == Compiler || i.kind() == Wheels }
func (i item) isUses() bool   { return i.kind() == Compiler.uses() || i.kind() == Wheels.uses() }
func (i item) isFormer() bool { return slices.Contains(formerKinds, i.kind()) }

func anyItem(item) bool { return true }

// id names a pack in a lane's uses.
func (i item) id() string { return i.sum[:16] }

func newestFirst(a, b item) int {
	return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.sum, b.sum))
}

func sizeOf(items []item) (size int64) {
	for _, i := range items {
		size += i.size
	}
	return size
}

var itemPath = regexp.MustCompile(`^((?:[^/]+/){4})(\d{1,18})-(\d{1,18})-([0-9a-f]+)-([0-9a-f]{64})$`)

// parse is false for a file of someone else's, which is neither read nor deleted.
func parse(path string) (i item, ours bool) {
	found := itemPath.FindStringSubmatch(path)
	if found == nil {
		return i, false
	}
	i = item{folder: found[1], label: found[4], sum: found[5]}
	i.time, _ = strconv.ParseInt(found[2], 10, 64)
	i.size, _ = strconv.ParseInt(found[3], 10, 64)
	return i, true
}
