package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/words"
)

// Verify builds a lane with its compiler cache and without.
// It says that they agree, or its error names the files that differ.
func (b Builder) Verify(ctx context.Context, lane Lane) (string, error) {
	if !lane.Wheel {
		return "", errors.New("the lane has no wheel to compare: leave it out with --lanes")
	}
	cached, c, err := b.buildWheels(ctx, lane, lane.Cache, "cached")
	if err == nil && c.CacheMisses > 0 {
		// Again, so that the cache gives all that it can.
		warm := lane.Cache
		warm.Generation = "warm-" + b.RunID
		cached, c, err = b.buildWheels(ctx, lane, warm, "warm")
	}
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, c.Tail)
	}
	remark := words.When(c.CacheHits == 0 && !c.Reused, ", but nothing came from the compiler cache")

	clean, c, err := b.buildWheels(ctx, lane, images.Cache{Generation: "clean-" + b.RunID}, "clean")
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, c.Tail)
	}
	return "a clean build gives the same files as a cached one" + remark, compare(cached, clean)
}

func compare(cached, clean []*wheel.Wheel) error {
	if !slices.EqualFunc(cached, clean, func(a, b *wheel.Wheel) bool { return a.File == b.File }) {
		return errors.New("a clean build gives wheels of other names")
	}
	var differing []string
	for i := range cached {
		files, err := wheel.Diff(cached[i], clean[i])
		if err != nil {
			return err
		}
		differing = append(differing, files...)
	}
	if len(differing) > 0 {
		return fmt.Errorf("these files differ in a clean build; "+
			"if they still do after --clear-cache, the build itself is not reproducible:\n  %s",
			strings.Join(differing, "\n  "))
	}
	return nil
}
