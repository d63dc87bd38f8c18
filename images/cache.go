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
	cacheDir = "/var/cache/nightwheel"
	memoDir  = "/nightwheel"
	// pipFolder is pip's own cache, below cacheDir.
	pipFolder = "packages"
)

// The folders of a cache that hold what compilers have made, and the wheels that pip has built.
var (
	CompilerFolders = []string{"objects", "passes", "crates"}
	WheelFolders    = []string{pipFolder + "/wheels"}
)

// Cache is a lane's compiler cache and pip's downloads. One with no volume starts empty for each command.
type Cache struct {
	volume string
	// Generation changes when the cache is cleared. Layers that name it are then made anew.
	Generation string
	// Answers are what the last full run has left for this one.
	Answers *Answers
}

// Memo is those as they are kept.
type Memo struct {
	Answers map[string]Answer
}

// OpenCache finds the cache of that name, emptied first if empty is set.
func (i Image) OpenCache(ctx context.Context, name, runID string, empty bool) (Cache, error) {
	next := ""
	if empty {
		next = runID
	}
	open := script("cache.sh").Command(cacheDir, memoDir, next)
	open.Caches = map[string]string{cacheDir: name}
	opened := i.With(container.Fresh(runID)).Run(open)
	generation, err := progress.Quietly(ctx, "open the cache", opened.Stdout)
	if err != nil {
		return Cache{}, err
	}
	text, err := opened.Read(ctx, memoDir+"/memo")
	var memo Memo
	_ = json.Unmarshal([]byte(text), &memo) // a new cache has none
	return Cache{name, strings.TrimSpace(generation), &Answers{earlier: memo.Answers, used: map[string]Answer{}}}, err
}

// With is the cache with the answers of a memo from elsewhere too.
func (c Cache) With(text []byte) Cache {
	var memo Memo
	_ = json.Unmarshal(text, &memo) // a new cache has none
	c.Answers = &Answers{earlier: merged(c.Answers.earlier, memo.Answers), used: map[string]Answer{}}
	return c
}

// Room is how much a cache holds, and how much of the engine's disk is free.
type Room struct{ Held, Free, Disk int64 }

// Measure reads the Room of a cache.
func (i Image) Measure(ctx context.Context, cache Cache, runID string) (r Room, _ error) {
	measure := script("room.sh").Command(cacheDir)
	measure.Caches = map[string]string{cacheDir: cache.volume}
	out, err := progress.Quietly(ctx, "measure the cache", i.With(container.Fresh(runID)).Run(measure).Stdout)
	if err != nil {
		return r, err
	}
	_, err = fmt.Sscan(out, &r.Held, &r.Free, &r.Disk)
	return r, err
}

// LeaveMemo replaces a cache's memo by a local file.
func (i Image) LeaveMemo(ctx context.Context, cache Cache, runID, local string) error {
	const file = memoDir + "/memo"
	leave := container.Command{Args: []string{"cp", file, cacheDir + "/memo"}}
	leave.Caches, leave.Mounts = map[string]string{cacheDir: cache.volume}, map[string]string{file: local}
	return i.With(container.Fresh(runID)).Run(leave).Sync(ctx)
}

// Around is the command as it runs in the lane with the cache at hand.
func (c Cache) Around(command container.Command) container.Command {
	env := []string{"env", "PIP_CACHE_DIR=" + cacheDir + "/" + pipFolder, "NIGHTWHEEL_CACHE_GENERATION=" + c.Generation}
	command.Args = append(env, command.Args...)
	if c.volume == "" {
		command.Temps = map[string]int64{cacheDir: 0}
	} else {
		command.Caches = map[string]string{cacheDir: c.volume}
	}
	return InLane(command)
}
