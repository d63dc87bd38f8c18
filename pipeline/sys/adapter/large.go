package adapter

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/sys/stream"
)

// manyFiles is well below the 5,000 or so from which Dagger's own export can wait for ever: its requests
// for files fill the connection's window, and the updates that would free the other direction queue behind them.
const manyFiles = 2000

// Export adds a folder of the engine's to a local one.
// For a large one that is also several times faster than Dagger's way.
func Export(ctx context.Context, dir *dagger.Directory, local string) error {
	// An SDK image with a C compiler would link the program dynamically, and it could not start alone.
	if isLarge(ctx, dir) && streamOut(ctx, dir, local) == nil {
		return nil
	}
	_, err := dir.Export(ctx, local)
	return err
}

// isLarge asks for the size of git's packs alone, since each answer costs a request.
func isLarge(ctx context.Context, dir *dagger.Directory) bool {
	const largePack = 64 << 20
	paths, _ := dir.Glob(ctx, "**")
	return len(paths) >= manyFiles || slices.ContainsFunc(paths, func(path string) bool {
		if !strings.HasSuffix(path, ".pack") {
			return false
		}
		size, _ := dir.File(path).Size(ctx)
		return size >= largePack
	})
}

const streamed = "/folder"

func streamOut(ctx context.Context, dir *dagger.Directory, local string) error {
	return stream.Out(streamed, local, func(args []string, address string) error {
		c := dag.Container().WithMountedDirectory(streamed, dir).WithEnvVariable(stream.Variable, address)
		_, err := runSelf(ctx, c, args)
		return err
	})
}

var imported sync.Map

// importFolder is Directory, and several times faster for a large one, which it copies at once.
func importFolder(local string) *dagger.Directory {
	once, _ := imported.LoadOrStore(local, sync.OnceValue(func() *dagger.Directory {
		layers, err := stream.Split(local, manyFiles)
		if err != nil || layers == nil {
			return Directory(local)
		}
		c := dag.Container()
		for _, layer := range layers {
			err := layer.In(streamed, func(args []string, address string) (err error) {
				c, err = runSelf(context.Background(), c.WithVolatileVariable(stream.Variable, address), args)
				return err
			})
			if err != nil {
				return Directory(local) // as in Export
			}
		}
		return c.Directory(streamed)
	}))
	return once.(func() *dagger.Directory)()
}

// RunSelf runs this very program anew, in a container that holds nothing else but a volume at that path.
func RunSelf(ctx context.Context, volume, path string, args []string) (*dagger.Container, error) {
	return runSelf(ctx,
		dag.Container().WithMountedCache(path, dag.CacheVolume(volume)).WithEnvVariable("FRESH", rand.Text()), args)
}

func runSelf(ctx context.Context, c *dagger.Container, args []string) (*dagger.Container, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	// The generated client wants these at its start, and never uses them here. Dagger's init process would.
	c, err = c.WithEnvVariable("DAGGER_SESSION_PORT", "0").WithEnvVariable("DAGGER_SESSION_TOKEN", "none").
		WithMountedFile("/program", program).
		WithExec(append([]string{"/program"}, args...), dagger.ContainerWithExecOpts{NoInit: true}).Sync(ctx)
	return c, explain(err)
}

var ownProgram = sync.OnceValues(func() (*dagger.File, error) {
	local := filepath.Join(Workdir, "program")
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	return file(local), os.WriteFile(local, program, 0o755)
})
