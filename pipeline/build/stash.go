package build

import (
	"context"
	"errors"
	"io"

	"nightwheel/images"
	"nightwheel/pipeline/build/cache"
)

// Stash gives the remote cache the wheels that pip has built for the lane. What fails is a warning.
func (b Builder) Stash(ctx context.Context, lane Lane) []string {
	return asWarnings(b.save(ctx, lane, lane.Runtime, cache.Wheels))
}

func (b Builder) stash(kind cache.Kind) images.Stash {
	if kind == cache.Wheels {
		// pip does not mark a wheel as used, so its age says nothing.
		return images.Stash{Folders: images.WheelFolders, Room: b.Remote.Room(kind)}
	}
	return images.Stash{Folders: images.CompilerFolders, Room: b.Remote.Room(kind), Days: 14}
}

func (b Builder) restore(ctx context.Context, lane Lane, image images.Image, kind cache.Kind) error {
	if b.Remote == nil || b.ClearCache {
		return nil
	}
	theirs, err := b.Remote.Listing(ctx, lane.Name, kind)
	if theirs == "" {
		return err
	}
	return image.Unpack(ctx, lane.Cache, b.stash(kind), func(own string, to io.Writer) error {
		if own == theirs {
			return nil
		}
		return b.Remote.Read(ctx, lane.Name, kind, to)
	})
}

func (b Builder) save(ctx context.Context, lane Lane, image images.Image, kind cache.Kind) error {
	if b.Remote == nil || !b.Remote.Writes || !image.Exists() {
		return nil
	}
	if _, err := b.Remote.Listing(ctx, lane.Name, kind); err != nil {
		return err
	}
	return image.Pack(ctx, lane.Cache, b.stash(kind), func(own string, from io.Reader) error {
		return b.Remote.Write(ctx, lane.Name, kind, own, from)
	})
}

// withRemoteCache restores the compiler cache before a compile and saves it after, also if that fails.
func (b Builder) withRemoteCache(ctx context.Context, lane Lane, image images.Image, compile func()) (warnings []string) {
	if !lane.Ccache || b.Facts.IsRelease() {
		compile()
		return nil
	}
	restored := b.restore(ctx, lane, image, cache.Compiler)
	compile()
	return asWarnings(restored, b.save(ctx, lane, image, cache.Compiler))
}

func asWarnings(errs ...error) (warnings []string) {
	for _, err := range errs {
		if err != nil && !errors.Is(err, context.Canceled) {
			warnings = append(warnings, err.Error())
		}
	}
	return warnings
}
