package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"nightwheel/images"
	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/build/wheel"
)

// withCache gives the lane with its cache, which that image opens, and with what the remote one has for pip.
func (b Builder) withCache(ctx context.Context, lane Lane, image images.Image) (_ Lane, err error) {
	first := lane.Cache.Answers == nil
	if lane.Cache, err = image.OpenCache(ctx, wheel.Normalize(b.Name), lane.Name, b.RunID, b.ClearCache); err != nil {
		return lane, err
	}
	if b.Remote != nil {
		var text bytes.Buffer
		err := b.Remote.Read(ctx, lane.Name, cache.Memory, &text)
		lane.Cache, lane.Cautions = lane.Cache.With(text.Bytes()), append(lane.Cautions, asWarnings(err)...)
	}
	if first {
		lane.Cautions = append(lane.Cautions, asWarnings(b.restoreWheels(ctx, lane, image))...)
	}
	return lane, nil
}

// SaveAnswers leaves what pip has resolved in a full run for the next one. What fails is a warning.
func (b Builder) SaveAnswers(ctx context.Context, lane Lane) []string {
	if !lane.Runtime.Exists() {
		return nil
	}
	text, _ := json.Marshal(images.Memo{Answers: lane.Cache.Answers.Used()}) // all are plain values
	if b.Remote != nil {
		// A store that fails says so again in Stash.
		_ = b.Remote.Write(ctx, lane.Name, cache.Memory, fmt.Sprintf("%.8x", sha256.Sum256(text)), bytes.NewReader(text))
	}
	file := b.scratch(lane, "memo")
	err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, text, 0o600))
	if err == nil {
		err = lane.Runtime.LeaveMemo(ctx, lane.Cache, b.RunID, file)
	}
	return asWarnings(err)
}

// Measure says how much room the lane's cache takes, and has.
func (b Builder) Measure(ctx context.Context, lane Lane) (images.Room, error) {
	return lane.Runtime.Measure(ctx, lane.Cache, b.RunID)
}
