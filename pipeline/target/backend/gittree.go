package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/docker/go-units"

	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
)

// streamLarge makes git stream a wheel where it would hold it in memory and look for deltas.
const streamLarge = "core.bigFileThreshold=4m"

// tree is a store.Store: the branch's tip, and changes that wait for a commit.
type tree struct {
	branch *branch
	// spool holds the content that was put.
	spool string

	mu sync.Mutex
	// blobs maps the tip's paths, less the prefix, to their object ids.
	blobs map[string]string
	// added and removed are the changes.
	added   map[string]spooled
	removed map[string]bool
	// read maps object ids to their content.
	read map[string][]byte

	addedWheel, droppedWheel bool
}

type spooled struct {
	file string
	size int64
}

func (b *branch) withTree(ctx context.Context, use func(*tree) error) error {
	t := &tree{
		branch: b,
		blobs:  map[string]string{}, added: map[string]spooled{}, removed: map[string]bool{}, read: map[string][]byte{},
	}
	if b.tip != "" {
		listing, err := b.repo.Run(ctx, "ls-tree", "-r", "-z", b.tip)
		if err != nil {
			return err
		}
		for line := range strings.SplitSeq(listing, "\x00") {
			about, full, _ := strings.Cut(line, "\t")
			_, id, isBlob := strings.Cut(about, " blob ")
			if name, inside := strings.CutPrefix(full, b.Prefix); isBlob && inside {
				t.blobs[name] = id
			}
		}
	}
	var err error
	if t.spool, err = os.MkdirTemp(b.repo.Dir, "spool"); err != nil {
		return err
	}
	return errors.Join(use(t), os.RemoveAll(t.spool))
}

// StartsBranch reports whether a store that a host has lent is that of a git branch which does not exist yet.
func StartsBranch(files store.Store) bool {
	t, ok := files.(*tree)
	return ok && t.branch.tip == ""
}

func (t *tree) List(_ context.Context, prefix string) ([]store.Entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var entries []store.Entry
	for name := range t.blobs {
		if _, replaced := t.added[name]; strings.HasPrefix(name, prefix) && !replaced && !t.removed[name] {
			entries = append(entries, store.Entry{Path: name})
		}
	}
	for name, content := range t.added {
		if strings.HasPrefix(name, prefix) {
			entries = append(entries, store.Entry{Path: name, Size: content.size})
		}
	}
	return entries, nil
}

func (t *tree) Get(ctx context.Context, name string) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if content, ok := t.added[name]; ok {
		return os.ReadFile(content.file)
	}
	id, ok := t.blobs[name]
	if !ok || t.removed[name] {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	if _, ok := t.read[id]; !ok {
		if err := t.load(ctx, []string{id}); err != nil {
			return nil, err
		}
	}
	return t.read[id], nil
}

// Open goes through memory, as a branch takes no large file.
func (t *tree) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	content, err := t.Get(ctx, name)
	return io.NopCloser(bytes.NewReader(content)), err
}

// Preload fetches the files at once.
func (t *tree) Preload(ctx context.Context, names []string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	ids := map[string]bool{}
	for _, name := range names {
		if id := t.blobs[name]; id != "" && t.read[id] == nil {
			ids[id] = true
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return t.load(ctx, slices.Collect(maps.Keys(ids)))
}

func (t *tree) load(ctx context.Context, ids []string) error {
	repo, wanted := t.branch.repo, strings.Join(ids, "\n")+"\n"
	// Telling the remote which commits we have would make it assume that we have their blobs.
	if _, err := repo.Feed(ctx, wanted, "-c", "fetch.negotiationAlgorithm=noop",
		"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin"); err != nil {
		return err
	}
	output, err := repo.Feed(ctx, wanted, "cat-file", "--buffer", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	blobs, err := parseBlobs(output, ids)
	maps.Copy(t.read, blobs)
	return err
}

// parseBlobs reads, for each id, a line with a size and then that many bytes.
func parseBlobs(output string, ids []string) (map[string][]byte, error) {
	blobs := map[string][]byte{}
	for _, id := range ids {
		header, body, _ := strings.Cut(output, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size < 0 || size > len(body) {
			return nil, fmt.Errorf("git cat-file gave no whole blob %s after %q", id, header)
		}
		blobs[id], output = []byte(body[:size]), strings.TrimPrefix(body[size:], "\n")
	}
	return blobs, nil
}

func (t *tree) Put(_ context.Context, name string, content io.Reader, size int64) error {
	if limit := t.branch.MaxFileSize; limit > 0 && size > limit {
		return fmt.Errorf("%s is %s, over the limit of %s for a file on %s: "+
			"publish to an s3 target, or raise max-file-size if the host takes more",
			path.Base(name), units.BytesSize(float64(size)), units.BytesSize(float64(limit)), t.branch.Branch)
	}
	file, err := os.CreateTemp(t.spool, "")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.added[name] = spooled{file.Name(), size}
	t.addedWheel = t.addedWheel || site.IsWheelFile(name)
	delete(t.removed, name)
	return nil
}

func (t *tree) Delete(_ context.Context, name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.added, name)
	if _, ok := t.blobs[name]; ok {
		t.removed[name] = true
		t.droppedWheel = t.droppedWheel || site.IsWheelFile(name)
	}
	return nil
}

// commit returns a child of the tip that has the changes, or "" if there are none.
func (t *tree) commit(ctx context.Context, message string) (string, error) {
	b := t.branch
	if len(t.added)+len(t.removed) == 0 {
		return "", nil
	}
	var names []string
	var files, index strings.Builder
	add := func(name, file string) {
		names = append(names, name)
		// Git runs in the folder above the spool, whose own path may hold any text.
		fmt.Fprintln(&files, filepath.Join(filepath.Base(t.spool), filepath.Base(file)))
	}
	for name, content := range t.added {
		add(b.Prefix+name, content.file)
	}
	start, parents := b.tip, []string{b.tip}
	if b.tip == "" {
		// GitHub Pages would pass a branch without this file through Jekyll.
		const noJekyll = ".nojekyll"
		if err := os.WriteFile(filepath.Join(t.spool, noJekyll), nil, 0o644); err != nil {
			return "", err
		}
		add(noJekyll, noJekyll)
		start, parents = "--empty", nil
	}

	ids, err := b.repo.Feed(ctx, files.String(),
		"-c", streamLarge, "-c", "core.compression=1", "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return "", err
	}
	for name := range t.removed {
		fmt.Fprintf(&index, "0 %s\t%s\x00", t.blobs[name], b.Prefix+name)
	}
	for i, id := range strings.Fields(ids) {
		fmt.Fprintf(&index, "100644 %s\t%s\x00", id, names[i])
	}
	if _, err := b.repo.Run(ctx, "read-tree", start); err != nil {
		return "", err
	}
	if _, err := b.repo.Feed(ctx, index.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	root, err := b.repo.Run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	return b.commitTree(ctx, root, message, parents...)
}
