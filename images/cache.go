package images

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
)

const (
	// cacheDir is a lane's own volume, and compilerDir the one that all lanes of a project share.
	cacheDir    = "/var/cache/nightwheel"
	compilerDir = "/var/cache/nightwheel-compiler"
	memoDir     = "/nightwheel"
	// pipFolder is pip's own cache, below cacheDir.
	pipFolder = "packages"
)

// Cache has a project's objects and downloads, and a lane's own wheels.
// One with no volumes starts empty for each command.
type Cache struct {
	// volumes has their names by their paths.
	volumes map[string]string
	// Generation changes when the cache is cleared. Layers that name it are then made anew.
	Generation string
	// Answers are what the last full run has left for this one.
	Answers *Answers
}

// Memo is those as they are kept.
type Memo struct {
	Answers map[string]Answer
}

// OpenCache finds a lane's cache, emptied first if empty is set. What the lanes share is emptied once in a run.
func (i Image) OpenCache(ctx context.Context, project, lane, runID string, empty bool) (Cache, error) {
	open := script("cache.sh").Command(cacheDir, compilerDir, memoDir)
	if empty {
		open.Args = append(open.Args, runID)
		open = InLane(open) // it then needs the lane's Python
	}
	// No name has a slash, so no other project and lane give these.
	open.Caches = map[string]string{cacheDir: project + "/" + lane, compilerDir: project + "/all/compiler"}
	opened := i.With(container.Fresh(runID)).Run(open)
	generation, err := progress.Quietly(ctx, "open the cache", opened.Stdout)
	if err != nil {
		return Cache{}, err
	}
	text, err := opened.Read(ctx, memoDir+"/memo")
	var memo Memo
	_ = json.Unmarshal([]byte(text), &memo) // a new cache has none
	return Cache{
		open.Caches, strings.TrimSpace(generation), &Answers{earlier: memo.Answers, used: map[string]Answer{}},
	}, err
}

// With is the cache with the answers of a memo from elsewhere too.
func (c Cache) With(text []byte) Cache {
	var memo Memo
	_ = json.Unmarshal(text, &memo) // a new cache has none
	c.Answers = &Answers{earlier: merged(c.Answers.earlier, memo.Answers), used: map[string]Answer{}}
	return c
}

// Room is how much a lane's own volume holds, how much the one that lanes share, and how much of the disk is free.
type Room struct{ Held, Shared, Free, Disk int64 }

// Measure reads the Room of a cache.
func (i Image) Measure(ctx context.Context, cache Cache, runID string) (r Room, _ error) {
	measure := script("room.sh").Command(cacheDir, compilerDir)
	measure.Caches = cache.volumes
	out, err := progress.Quietly(ctx, "measure the cache", i.With(container.Fresh(runID)).Run(measure).Stdout)
	if err != nil {
		return r, err
	}
	_, err = fmt.Sscan(out, &r.Held, &r.Shared, &r.Free, &r.Disk)
	return r, err
}

// LeaveMemo replaces a cache's memo by a local file.
func (i Image) LeaveMemo(ctx context.Context, cache Cache, runID, local string) error {
	const file = memoDir + "/memo"
	leave := container.Command{Args: []string{"cp", file, cacheDir + "/memo"}}
	leave.Caches, leave.Mounts = cache.volumes, map[string]string{file: local}
	return i.With(container.Fresh(runID)).Run(leave).Sync(ctx)
}

// Around is the command as it runs in the lane with the cache at hand.
func (c Cache) Around(command container.Command) container.Command {
	env := []string{"env", "PIP_CACHE_DIR=" + cacheDir + "/" + pipFolder, "NIGHTWHEEL_CACHE_GENERATION=" + c.Generation}
	command.Args = append(env, command.Args...)
	if c.volumes == nil {
		command.Temps = map[string]int64{cacheDir: 0, compilerDir: 0}
	} else {
		command.Caches = c.volumes
	}
	return InLane(command)
}
