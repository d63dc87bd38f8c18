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
	p.eachLane(func(l *lane) {
		defer p.takeCompileSlot()()
		p.laneStep(ctx, "verify", l, func(ctx context.Context) error { return p.verify(ctx, l) })
	})

	var text strings.Builder
	same := true
	for _, l := range p.lanes {
		if l.ok() {
			fmt.Fprintf(&text, "%s: a clean build gives the same files as a cached one\n", l.Name)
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

func (p *Pipeline) verify(ctx context.Context, l *lane) error {
	if !l.Wheel {
		return errors.New("the lane has no wheel to compare: leave it out with --lanes")
	}
	cached, err := p.buildWheels(ctx, l, l.cache, p.path("cached", l.Name))
	if err != nil {
		return err
	}
	clean, err := p.buildWheels(ctx, l, images.Cache{Generation: p.id}, p.path("clean", l.Name))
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
