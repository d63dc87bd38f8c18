package call

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"nightwheel/pipeline"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record/last"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/sys/retry"
)

// LastRun says where the engine keeps a project's last run.
type LastRun struct {
	// Volume is its name, and Job that of the CI job whose own run is meant, if any.
	Volume, Job string
}

// LastRunPath is where a container has that volume.
const LastRunPath = "/last"

// FindLastRun needs only the inputs' checkout, config and options. Each config of a repository has its own last run.
// The name of the project is no part of the answer, since that may depend on the commit, which the last run tells.
func FindLastRun(ctx context.Context, in Inputs) (LastRun, error) {
	c := &Call{Inputs: in}
	c.BuildsNothing = true
	opts, optsErr := config.ReadOptions(in.EnvFile, in.Flags)
	cfg, err := c.loadConfig(ctx, opts)
	if err := errors.Join(optsErr, err); err != nil {
		return LastRun{}, err
	}
	if c.configPath, err = c.findConfig(ctx); err != nil {
		return LastRun{}, err
	}
	return c.lastRun(ctx, cfg, opts)
}

func (c *Call) lastRun(ctx context.Context, cfg *config.Config, opts config.Options) (LastRun, error) {
	repository, err := source.Identity(ctx, c.Folder.Source())
	parts := []string{repository, cmp.Or(c.configPath, cfg.File), cfg.Source.Repo, cfg.Source.Dir}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return LastRun{Volume: fmt.Sprintf("@last/%.8x", key), Job: opts.CI.Job}, err
}

// keeper writes checkpoints beside the run, which never waits for one.
type keeper struct {
	call   *Call
	volume func() *last.Keeper

	mu sync.Mutex
	// next is the newest checkpoint that is not yet written. There has been one if started is set.
	next    func() (pipeline.Result, error)
	started bool
	news    chan struct{}
	stop    func()
}

func (c *Call) newKeeper(ctx context.Context) *keeper {
	k := &keeper{call: c, news: make(chan struct{}, 1)}
	k.volume = sync.OnceValue(func() *last.Keeper {
		where, err := c.lastRun(ctx, c.Plan.Config, c.Plan.Options)
		return last.Keep(LastRunPath, last.Name(c.Started, where.Job), func(args []string) error {
			if err != nil {
				return err
			}
			return c.RunSelf(ctx, where.Volume, args)
		})
	})
	stopped, cancel := context.WithCancel(ctx)
	var writing sync.WaitGroup
	writing.Go(func() { k.write(stopped) })
	k.stop = func() { cancel(); writing.Wait() }
	return k
}

// Checkpoint replaces one that has not been written yet.
func (k *keeper) Checkpoint(soFar func() (pipeline.Result, error)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.next, k.started = soFar, true
	select {
	case k.news <- struct{}{}:
	default:
	}
}

// write spends a fifth of the time at most. A checkpoint that fails is made up for by the next.
func (k *keeper) write(ctx context.Context) {
	for pause := time.Duration(0); retry.Sleep(ctx, pause) == nil; {
		select {
		case <-ctx.Done():
			return
		case <-k.news:
		}
		k.mu.Lock()
		soFar := k.next
		k.mu.Unlock()

		began, folder := time.Now(), k.call.Folder.Path("checkpoint")
		r, err := soFar()
		if err == nil {
			err = k.call.artifacts().Checkpoint(folder, r.Record, r.Wheels, r.Sdists...)
		}
		if pause = 4 * time.Since(began); err == nil {
			_ = k.volume().Send(folder)
		}
		_ = os.RemoveAll(folder)
	}
}

// finish keeps the whole artifacts.
func (k *keeper) finish() error {
	return errors.Join(k.volume().Send(k.call.Folder.Artifacts()), k.volume().Close())
}
