package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target/site"
)

// Yanker is one channel of a site, from which builds can be withdrawn.
type Yanker interface {
	// Find gives the yank that would withdraw a version, as a user typed it.
	Find(ctx context.Context, version string) (site.Yank, error)
	// Withdraw gives the other versions that went too, as they have the same commit and packages.
	Withdraw(ctx context.Context, yank site.Yank) (repeats []string, _ error)
}

// Channel is where a target keeps its nightlies, or its releases.
type Channel struct {
	// Target is the target's name, and Kind is config.Nightlies or config.Releases.
	Target, Kind string
	// Takes is whether the target takes that kind. One that does not may still hold some from earlier.
	Takes bool
	// Site is nil if Err says why it cannot be opened.
	Site Yanker
	Err  error

	hasBuild bool
}

// Yank withdraws a version that any channel has, in all that are in use: a later run could bring it, or the same
// code, to one that lacks it. It gives a line for each target. A site that fails does not stop the others.
func Yank(ctx context.Context, channels []Channel, version, reason string) (lines []string, _ error) {
	channels, yank := find(ctx, channels, version)
	if yank.Version == "" {
		return nil, notFound(channels)
	}
	yank.Reason = reason

	var problems []string
	for _, c := range channels {
		if !c.Takes && !c.hasBuild {
			continue
		}
		var repeats []string
		if c.Err == nil || errors.Is(c.Err, site.ErrNoSuchBuild) {
			repeats, c.Err = c.Site.Withdraw(ctx, yank)
		}
		switch {
		case c.Err == nil:
			lines = lists.AppendNew(lines, c.Target+": yanked "+version)
		case slices.ContainsFunc(channels, func(other Channel) bool { return other.hasBuild && other.Kind == c.Kind }):
			problems = lists.AppendNew(problems, fmt.Sprintf("%s: %v", c.Target, c.Err))
		default:
			lines = append(lines, fmt.Sprintf("%s: its %s are left as they are: %v", c.Target, c.Kind, c.Err))
		}
		if len(repeats) > 0 {
			lines = append(lines, c.Target+": also yanked, for the same commit and packages: "+words.Commas(repeats...))
		}
	}
	if len(problems) > 0 {
		return lines, errors.New(strings.Join(problems, "\n"))
	}
	return lines, nil
}

// find gives the channels with their answers, and the yank with the fingerprints that any of them knows.
func find(ctx context.Context, channels []Channel, version string) (asked []Channel, yank site.Yank) {
	for _, c := range channels {
		var found site.Yank
		if c.Err == nil {
			found, c.Err = c.Site.Find(ctx, version)
		}
		if c.hasBuild = c.Err == nil; c.hasBuild && yank.Version == "" {
			yank = found
		}
		asked, yank = append(asked, c), yank.With(found)
	}
	return asked, yank
}

// notFound wraps site.ErrNoSuchBuild only if every channel in use has answered.
func notFound(channels []Channel) error {
	var answers []string
	allAnswered := true
	for _, c := range channels {
		if c.Takes {
			answers = lists.AppendNew(answers, fmt.Sprintf("%s: %v", c.Target, c.Err))
			allAnswered = allAnswered && errors.Is(c.Err, site.ErrNoSuchBuild)
		}
	}
	if allAnswered {
		return errors.Join(site.ErrNoSuchBuild, errors.New(strings.Join(answers, "\n")))
	}
	return errors.New(strings.Join(answers, "\n"))
}
