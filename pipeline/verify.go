package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/wheel"
)

// Verify builds each lane with its compiler cache and without, and names the files that differ.
func (p *Pipeline) Verify(ctx context.Context) (string, error) {
	if !p.ready(ctx, plan.ForBuild) {
		return "", errors.New(p.Redactor.String(strings.Join(p.run.Errors, "\n")))
	}
	remarks := make([]string, len(p.lanes))
	p.eachLane(func(l *lane) {
		defer p.takeCompileSlot()()
		p.laneStep(ctx, "verify", l, func(ctx context.Context) error {
			cached, err := p.buildFromCache(ctx, l)
			if err != nil {
				return err
			}
			if l.result.CacheHits == 0 && !l.result.Reused {
				remarks[slices.Index(p.lanes, l)] = ", but nothing came from the compiler cache"
			}
			return p.compareWithClean(ctx, l, cached)
		})
	})

	var text strings.Builder
	same := true
	for i, l := range p.lanes {
		if l.ok() {
			fmt.Fprintf(&text, "%s: a clean build gives the same files as a cached one%s\n", l.Name, remarks[i])
		} else {
			fmt.Fprintf(&text, "%s: %s\n%s", l.Name, l.result.Reason, l.result.Tail)
			same = false
		}
	}
	if !same {
		return "", errors.New(p.Redactor.String("not every lane is verified\n\n" + text.String()))
	}
	return text.String(), nil
}

// buildFromCache builds again if the first build had to compile, so that the cache gives all that it can.
func (p *Pipeline) buildFromCache(ctx context.Context, l *lane) ([]*wheel.Wheel, error) {
	if !l.Wheel {
		return nil, errors.New("the lane has no wheel to compare: leave it out with --lanes")
	}
	wheels, err := p.buildWheels(ctx, l, l.cache, p.path("cached", l.Name))
	if err != nil || l.result.CacheMisses == 0 {
		return wheels, err
	}
	warm := l.cache
	warm.Generation = "warm-" + p.id
	return p.buildWheels(ctx, l, warm, p.path("warm", l.Name))
}

func (p *Pipeline) compareWithClean(ctx context.Context, l *lane, cached []*wheel.Wheel) error {
	clean, err := p.buildWheels(ctx, l, images.Cache{Generation: "clean-" + p.id}, p.path("clean", l.Name))
	if err != nil {
		return err
	}
	if !slices.EqualFunc(cached, clean, func(a, b *wheel.Wheel) bool { return a.File == b.File }) {
		return failed("a clean build gives wheels of other names")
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
		return failed("these files differ in a clean build; if they still do after --clear-cache, the build itself is not reproducible:\n  %s", strings.Join(differing, "\n  "))
	}
	return nil
}
