package cache

import (
	"fmt"
	"regexp"
	"strconv"
)

// Kind is what an item holds.
type Kind string

// A lane has at most one item of each kind.
const (
	// Compiler is what ccache and sccache keep.
	Compiler Kind = "compiler"
	// Wheels are those that pip has built from source.
	Wheels Kind = "wheels"
	// Memory is pip's answers for a lane, or the project's earlier nights.
	Memory Kind = "memory"
)

// top keeps the memory apart, since CI gives it to every job and each lane's caches to one.
func (k Kind) top() string {
	if k == Memory {
		return "memory"
	}
	return "lanes"
}

// folder has a number for what was compiled, which is raised when earlier items may hold wrong code.
func (k Kind) folder() string {
	if k == Memory {
		return string(k)
	}
	return string(k) + "-2"
}

// item is a file that never changes. Its name says all about it, so a store needs no index and writers no lock.
type item struct {
	// folder is TOP/PROJECT/LANE/KIND/.
	folder     string
	time, size int64
	// listing stands for the files in it, and sum for its bytes.
	listing, sum string
	// bad is set once it could not be read whole.
	bad bool
}

func (i item) path() string {
	return fmt.Sprintf("%s%d-%d-%s-%s", i.folder, i.time, i.size, i.listing, i.sum)
}

var itemPath = regexp.MustCompile(`^((?:[^/]+/){4})(\d{1,18})-(\d{1,18})-([0-9a-f]+)-([0-9a-f]{64})$`)

// parse is false for a file of someone else's, which is neither read nor deleted.
func parse(path string) (i item, ours bool) {
	found := itemPath.FindStringSubmatch(path)
	if found == nil {
		return i, false
	}
	i = item{folder: found[1], listing: found[4], sum: found[5]}
	i.time, _ = strconv.ParseInt(found[2], 10, 64)
	i.size, _ = strconv.ParseInt(found[3], 10, 64)
	return i, true
}
