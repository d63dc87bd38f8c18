package build

import (
	"context"
	"errors"
	"fmt"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
)

// Stash gives the remote cache the wheels that pip has built for the lane. What fails is a warning.
func (b Builder) Stash(ctx context.Context, lane Lane) []string {
	if b.Remote == nil || !lane.Runtime.Exists() {
		return nil
	}
	saved := b.Remote.Save(ctx, b.part(ctx, lane, lane.Runtime, cache.Wheels))
	return asWarnings(saved, b.Remote.CheckSize())
}

func (b Builder) restoreWheels(ctx context.Context, lane Lane, image images.Image) error {
	if b.Remote == nil {
		return nil
	}
	return b.Remote.Restore(ctx, b.part(ctx, lane, image, cache.Wheels))
}

// withRemoteCache restores the compiler cache before a compile, and saves it during and after, also if that fails.
// The compile says whether it has run to its end.
func (b Builder) withRemoteCache(ctx context.Context, lane Lane, image images.Image, compile func() bool) []string {
	if !b.usesRemoteCache(lane) {
		compile()
		return nil
	}
	return asWarnings(b.Remote.Around(ctx, b.part(ctx, lane, image, cache.Compiler), compile)...)
}

func (b Builder) usesRemoteCache(lane Lane) bool {
	return b.Remote != nil && lane.Ccache && !b.Facts.IsRelease()
}

// timeFor gives the time of a compile that starts now, and the error of one that uses it up.
func (b Builder) timeFor(lane Lane, now time.Time) (time.Duration, error) {
	if b.usesRemoteCache(lane) && b.Remote.Writes && !b.Remote.Deadline.IsZero() {
		if left := b.Remote.Deadline.Sub(now).Truncate(time.Second); left < lane.Timeout {
			const reason = "the build was stopped in time to save its cache: run the CI job again, and it carries on"
			return max(left, time.Second), job.Halt{Status: record.Timeout, Reason: reason}
		}
	}
	return lane.Timeout, timedOut(lane.Timeout)
}

func (b Builder) part(ctx context.Context, lane Lane, image images.Image, kind cache.Kind) cache.Part {
	return cache.Part{
		Lane: lane.Name, Kind: kind, Clear: b.ClearCache,
		// Lanes with wheels that agree in these differ in their Python.
		Group: fmt.Sprintf("%s %s %s", lane.Dir, image.Arch, lane.Variant),
		Open:  func(use func(cache.Volume) error) error { return image.WithStash(ctx, lane.Cache, kind, use) },
	}
}

func asWarnings(errs ...error) (warnings []string) {
	for _, err := range errs {
		if err != nil && !errors.Is(err, context.Canceled) {
			warnings = append(warnings, err.Error())
		}
	}
	return warnings
}
