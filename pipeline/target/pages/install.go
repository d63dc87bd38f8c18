package pages

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/retry"
	"nightwheel/pipeline/target/site"
)

// server is where a site is served, and how long it may take to show what was just written.
type server struct {
	url   string
	tries int
	pause time.Duration
	// direct keeps pip from a proxy, which could not reach the module.
	direct bool
}

func (s server) link(path string) string {
	link, _ := url.JoinPath(s.url, path) // the config has checked it
	return strings.ReplaceAll(link, "+", "%2B")
}

// pin names a staged wheel. If the page lists another run's under that name, it goes by its address.
func (s server) pin(w *wheel.Wheel, place site.Staged) string {
	if place.Frozen || place.Displaced {
		return w.Name + " @ " + s.link(place.Path)
	}
	return w.Name + "==" + w.Version
}

// command is the one that users get, for the module's own server. The install job adds the torch that it names.
func (s server) command(built build.Result, places []site.Staged) string {
	pins := make([]string, len(built.Wheels))
	for i, w := range built.Wheels {
		pins[i] = s.pin(w, places[i])
	}
	base, _ := url.Parse(s.url)
	return fmt.Sprintf(`no_proxy=%s,${no_proxy:-${NO_PROXY:-}} python -m %s`,
		base.Hostname(), site.PipInstall([]string{s.link(places[0].Page + "index.html")}, built.UserIndexes(), pins))
}

// install installs staged wheels by their hashes and with no dependency, in a fresh container of their lane.
func install(ctx context.Context, built build.Result, places []site.Staged, from server) error {
	base, err := url.Parse(from.url)
	if err != nil {
		return err
	}
	page := from.link(places[0].Page + "index.html")
	var requirements strings.Builder
	for i, w := range built.Wheels {
		fmt.Fprintf(&requirements, "%s --hash=sha256:%s\n", from.pin(w, places[i]), w.SHA256)
	}

	const list = "/nightwheel/requirements.txt"
	pip := images.Command(
		images.InstallExactly(list, "--find-links="+page, "--no-cache-dir", "--no-compile", "--retries=1")...,
	)
	if base.Scheme == "http" {
		pip.Args = append(pip.Args, "--trusted-host="+base.Host)
	}
	if from.direct {
		pip.Env = map[string]string{"no_proxy": base.Hostname(), "NO_PROXY": base.Hostname()}
	}
	image := built.Runtime.With(container.Change{Texts: map[string]string{list: requirements.String()}})
	return retry.Do(ctx, from.tries, func(try int) error {
		err := image.With(container.Fresh(rand.Text())).Run(images.Throwaway.Around(pip)).Sync(ctx)
		if err == nil {
			return nil
		}
		err = fmt.Errorf("pip cannot install from %s (try %d of %d): %w", page, try, from.tries, err)
		return retry.After(from.pause, err)
	})
}
