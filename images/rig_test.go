package images

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	remote "nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
)

// python3 is the interpreter itself, since a version manager's shim is slow to start.
var python3 = sync.OnceValue(func() string {
	path, _ := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	return string(path)
})

// engine runs the cache's scripts here, with a folder for each volume.
type engine struct {
	container.Container
	dir     string
	started *atomic.Int64
	command container.Command
}

func newEngine(t *testing.T) engine {
	callback, err := container.NewCallback()
	if err != nil {
		t.Skip(err)
	}
	callback.Close()
	return engine{dir: t.TempDir(), started: new(atomic.Int64)}
}

func (e engine) With(container.Change) container.Container    { return e }
func (e engine) Run(c container.Command) container.Container  { e.command = c; return e }
func (e engine) Read(context.Context, string) (string, error) { return "", nil }
func (e engine) Sync(ctx context.Context) error               { _, err := e.Stdout(ctx); return err }

func (e engine) Stdout(ctx context.Context) (string, error) {
	e.started.Add(1)
	script := e.command.Scripts[0]
	args := slices.Clone(e.command.Args[slices.Index(e.command.Args, script.Path()):])
	for i, arg := range args {
		if volume := e.command.Caches[arg]; volume != "" {
			args[i] = filepath.Join(e.dir, volume)
			_ = os.MkdirAll(args[i], 0o755)
		} else if arg == memoDir {
			args[i] = e.dir
		}
	}
	args[0] = "scripts/" + script.Name
	run := exec.CommandContext(ctx, map[string]string{".py": python3(), ".sh": "bash"}[filepath.Ext(script.Name)], args...)
	run.Env, run.Stderr = append(os.Environ(), "PATH="+filepath.Dir(python3())+":"+os.Getenv("PATH")), os.Stderr
	said, err := run.Output()
	return string(said), err
}

func (e engine) compiler(name string) string { return filepath.Join(e.dir, "kern/all/compiler", name) }

func (e engine) cache(lane string) Cache {
	return Cache{volumes: map[string]string{cacheDir: "kern/" + lane, compilerDir: "kern/all/compiler"}}
}

const objectSize = 10_000

func leave(t *testing.T, path string, content []byte) {
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path+".tmp", content, 0o644))
	expect.NoError(t, os.Rename(path+".tmp", path))
}

// compile treats objects as ccache does, and counts the misses. An object's content follows from its name.
func (e engine) compile(t *testing.T, objects ...string) (misses int) {
	for _, name := range objects {
		path, content := e.compiler("objects/a/"+name), make([]byte, objectSize)
		_, _ = rand.NewChaCha8(sha256.Sum256([]byte(name))).Read(content)
		if found, err := os.ReadFile(path); err == nil {
			expect.Equal(t, name+" is as it was compiled", bytes.Equal(found, content), true)
			expect.NoError(t, os.Chtimes(path, time.Now(), time.Now()))
			continue
		}
		leave(t, path, content)
		misses++
	}
	return misses
}

func objects(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// bucket is a folder that counts what it is asked. Its lanes are named GROUP-PYTHON.
type bucket struct {
	store.Store
	t               *testing.T
	dir             string
	moved, requests atomic.Int64
	maxSize         int64
	lanes           []string
	now             time.Time
}

func newBucket(t *testing.T, lanes ...string) *bucket {
	t.Parallel()
	dir := t.TempDir()
	return &bucket{Store: store.Folder(dir), t: t, dir: dir, maxSize: 1 << 30, lanes: lanes, now: time.Now()}
}

func (b *bucket) Put(ctx context.Context, path string, content io.Reader, size int64) error {
	b.count(size)
	return b.Store.Put(ctx, path, content, size)
}

func (b *bucket) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if info, err := os.Stat(filepath.Join(b.dir, path)); err == nil {
		b.count(info.Size())
	}
	return b.Store.Open(ctx, path)
}

func (b *bucket) count(size int64) { b.moved.Add(size); b.requests.Add(1) }

func (b *bucket) files() []string {
	found, _ := filepath.Glob(b.dir + "/lanes/*/*/*/*") // the action looks at this depth
	return found
}

func (b *bucket) packs() []string {
	found, _ := filepath.Glob(b.dir + "/lanes/kern/all/compiler-3/*")
	return found
}

func (b *bucket) size() (size int64) {
	for _, path := range b.files() {
		info, err := os.Stat(path)
		expect.NoError(b.t, err)
		size += info.Size()
	}
	return size
}

// call is a run on an engine.
type call struct {
	*remote.Remote
	engine
	t     *testing.T
	ctx   context.Context
	clear bool
}

// night is a call on the next day, with the counters at zero.
func (b *bucket) night(e engine) call {
	b.now = b.now.Add(24 * time.Hour)
	b.moved.Store(0)
	b.requests.Store(0)
	e.started.Store(0)
	return b.job(e)
}

func (b *bucket) job(e engine) call {
	return call{engine: e, t: b.t, ctx: b.t.Context(), Remote: &remote.Remote{
		Open:    func() (store.Host, error) { return store.Direct(b), nil },
		Project: "kern", MaxSize: b.maxSize, Lanes: b.lanes, Writes: true, Now: b.now, Scratch: b.t.TempDir(),
	}}
}

func (c call) part(lane string, kind remote.Kind) remote.Part {
	group, _, _ := strings.Cut(lane, "-")
	open := func(use func(remote.Volume) error) error {
		return Image{Container: c.engine}.WithStash(c.ctx, c.cache(lane), kind, use)
	}
	return remote.Part{Lane: lane, Kind: kind, Group: group, Clear: c.clear, Open: open}
}

func (c call) around(lane string, build func() bool) error {
	return errors.Join(c.Around(c.ctx, c.part(lane, remote.Compiler), build)...)
}

func (c call) build(lane string, objects ...string) (misses int) {
	c.t.Helper()
	expect.NoError(c.t, c.around(lane, func() bool { misses = c.compile(c.t, objects...); return true }))
	return misses
}

func atMost[N int | int64](t *testing.T, what string, got, most N) {
	t.Helper()
	if got > most {
		t.Errorf("%s: %d, want at most %d", what, got, most)
	}
}

func filesIn(t *testing.T, dir string) (names []string) {
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(name, "receipts/") {
			names = append(names, name)
		}
		return err
	}))
	return names
}
