package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// treeHash identifies the files as they lie on disk, committed or not, apart from the manual and what git ignores.
func treeHash() (string, error) {
	listed, err := output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard",
		"--", ".", ":(exclude)docs/", ":(exclude,glob)*.md")
	if err != nil {
		return "", err
	}
	names := strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
	slices.Sort(names)

	hash := sha256.New()
	for _, name := range names {
		info, err := os.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // git lists a deleted file until the deletion is staged
		}
		if err != nil {
			return "", err
		}
		content, err := contentOf(name, info.Mode())
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%q %v %x\n", name, info.Mode(), sha256.Sum256(content))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

func contentOf(name string, mode fs.FileMode) ([]byte, error) {
	switch {
	case mode.IsRegular():
		return os.ReadFile(name)
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(name)
		return []byte(target), err
	default:
		return nil, nil
	}
}
