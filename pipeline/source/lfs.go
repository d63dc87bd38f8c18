package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
)

// maxPointer is the size from which git-lfs takes a file for content.
const maxPointer = 1024

// lfsPointer matches what git holds in place of a large file, and finds the hash of the content.
var lfsPointer = regexp.MustCompile(`^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n` +
	`(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d`)

// findPointers adds the files that git-lfs is to fill and has not.
// Without the attribute, a file only looks like a pointer.
func (t *tree) findPointers(ctx context.Context, pointers map[string]string) error {
	listing, err := t.git.Run(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	for _, name := range split(listing, "\x00") {
		file := filepath.Join(t.git.Dir, name)
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() >= maxPointer {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if lfsPointer.Match(text) {
			pointers[path.Join(t.path, name)] = string(text)
		}
	}
	return nil
}

// holdsLFSObject reports whether a blob is a git-lfs pointer to the content of a file. What cannot be read is not.
func (t *tree) holdsLFSObject(ctx context.Context, name, blob string) bool {
	text, err := t.git.Run(ctx, "cat-file", "blob", blob)
	pointer := lfsPointer.FindStringSubmatch(text)
	if err != nil || pointer == nil {
		return false
	}
	file, err := os.Open(filepath.Join(t.git.Dir, name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && pointer[1] == fmt.Sprintf("%x", hash.Sum(nil))
}
