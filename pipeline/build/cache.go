package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"nightwheel/images"
	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/inventory"
)

// withCache gives the lane with its cache, which that image opens, and with what the remote one has for pip and of earlier nights.
func (b Builder) withCache(ctx context.Context, lane Lane, image images.Image) (_ Lane, err error) {
	first := lane.Cache.Answers == nil
	if lane.Cache, err = image.OpenCache(ctx, wheel.Normalize(b.Name), lane.Name, b.RunID, b.ClearCache); err != nil {
		return lane, err
	}
	memo, err := b.recall(ctx, lane.Name)
	lane.Cache, lane.Cautions = lane.Cache.With(memo), append(lane.Cautions, asWarnings(err)...)
	if first {
		lane.Cautions = append(lane.Cautions, asWarnings(b.restoreWheels(ctx, lane, image))...)
	}
	return lane, nil
}

// Recall gives the nights of a lane that the remote cache remembers. It needs no image.
func (b Builder) Recall(ctx context.Context, lane string) inventory.Lanes {
	memo, _ := b.recall(ctx, lane) // the lane's build reports that
	return memo.Nights
}

func (b Builder) recall(ctx context.Context, lane string) (memo images.Memo, _ error) {
	if b.Remote == nil {
		return memo, nil
	}
	var text bytes.Buffer
	err := b.Remote.Read(ctx, lane, cache.Memory, &text)
	_ = json.Unmarshal(text.Bytes(), &memo) // a new cache has none
	return memo, err
}

// Remember leaves the lane's nights in its cache, which is all the history that a project with no site has.
func (b Builder) Remember(ctx context.Context, lane Lane, nights inventory.Lanes) error {
	memo := images.Memo{Nights: nights}
	switch {
	case lane.Runtime.Exists():
		memo.Answers = lane.Cache.Answers.Used()
	case lane.IsCompanion:
		// Another call has built it, so only the remote cache has its earlier nights.
		memo, _ = b.recall(ctx, lane.Name)
		memo.Nights = memo.Nights.With(nights[0])
	default:
		return nil
	}
	text, err := json.Marshal(memo)
	if err != nil {
		return err
	}
	if b.Remote != nil {
		// A store that fails says so again in Stash.
		_ = b.Remote.Write(ctx, lane.Name, cache.Memory, fmt.Sprintf("%.8x", sha256.Sum256(text)), bytes.NewReader(text))
	}
	if !lane.Runtime.Exists() {
		return nil
	}
	file := b.scratch(lane, "memo")
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return err
	}
	return lane.Runtime.LeaveMemo(ctx, lane.Cache, b.RunID, file)
}

// Measure says how much room the lane's cache takes, and has.
func (b Builder) Measure(ctx context.Context, lane Lane) (images.Room, error) {
	return lane.Runtime.Measure(ctx, lane.Cache, b.RunID)
}
