package project

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/words"
)

// CheckWheel refuses a wheel that holds one of the checkout's LFS pointers in place of its content,
// under whatever name.
func (p Project) CheckWheel(w *wheel.Wheel) error {
	if len(p.Built.Pointers) == 0 {
		return nil
	}
	copies, err := w.Copies(slices.Collect(maps.Values(p.Built.Pointers)))
	if err != nil || len(copies) == 0 {
		return err
	}
	return p.Built.unfilled(w.File+" holds", copies, "keep those files out of the wheel")
}

// CheckPointers tells of all the tree's LFS pointers, though a run refuses only those that a wheel or a suite takes.
func (t *Tree) CheckPointers() error {
	if len(t.Pointers) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(t.Pointers))
	return t.unfilled("the checkout holds", names, "keep those files out of wheels and sources")
}

// refusePointers looks at those of the files that come from this tree, directly or through a link.
func (t *Tree) refusePointers(files map[string]string) error {
	if len(t.Pointers) == 0 {
		return nil
	}
	snapshot, err := t.Snapshot()
	if err == nil {
		snapshot, err = filepath.EvalSymlinks(snapshot)
	}
	if err != nil {
		return err
	}
	var pointers []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		target, _ := filepath.EvalSymlinks(files[name]) // a broken link leads to no pointer
		if t.Pointers[strings.TrimPrefix(target, snapshot+"/")] != "" {
			pointers = append(pointers, name)
		}
	}
	if pointers == nil {
		return nil
	}
	return t.unfilled("the sources hold", pointers, "narrow sources to leave those files out")
}

func (t *Tree) unfilled(holder string, pointers []string, otherwise string) error {
	remedy := "run git lfs pull, in submodules too (lfs: true for actions/checkout)"
	if t.fetched {
		remedy = "source.repo and --ref fetch no LFS content, so build from a checkout that has it"
	}
	return fmt.Errorf("%s a Git LFS pointer in place of the content of %s: %s, or %s",
		holder, words.Few(5, pointers), remedy, otherwise)
}
