package pages

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/sys/stall"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/backend"
)

// A branch that a run creates holds this file until pip has installed from its address. The mark is
// on the new site and not on the proven one, so that a branch of any other origin gets no allowance.
const (
	unservedFile = "nightwheel-unserved.txt"
	unservedText = "No run has installed from this site's address yet. The first that does removes this file.\n"
)

// markedHost keeps unservedFile, within the commits that are made anyway.
type markedHost struct {
	store.Host
	installed atomic.Bool
}

func (h *markedHost) Update(ctx context.Context, message string, change func(store.Store) error) error {
	return h.Host.Update(ctx, message, func(s store.Store) error {
		switch err := change(s); {
		case err != nil:
			return err
		case h.installed.Load():
			return s.Delete(ctx, unservedFile)
		case backend.StartsBranch(s):
			return s.Put(ctx, unservedFile, strings.NewReader(unservedText), int64(len(unservedText)))
		}
		return nil
	})
}

// branch is a public site on a git branch. GitHub Pages can be switched on only for a branch
// that exists, so the first nights go without the install from the address.
type branch struct {
	public
	mark *markedHost
	name string
}

func (b branch) Stage(ctx context.Context, built build.Result) (target.Staged, error) {
	staged, err := b.put(ctx, built)
	if err == nil && built.Wheel && b.settings.URL != "" {
		staged.Served, err = b.installIfServed(ctx, staged)
	}
	return staged, err
}

// Conclude catches up on the installs, if the address has come to life while the tests ran.
func (b branch) Conclude(ctx context.Context, staged []target.Staged, verdict gate.Verdict) (target.Concluded, error) {
	warnings, err := b.catchUp(ctx, staged)
	if err != nil {
		return target.Concluded{}, err
	}
	done, err := b.public.Conclude(ctx, staged, verdict)
	done.Warnings = append(done.Warnings, warnings...)
	return done, err
}

func (b branch) catchUp(ctx context.Context, staged []target.Staged) (warnings []string, _ error) {
	for _, lane := range staged {
		if !lane.Wheel || lane.Served || b.settings.URL == "" {
			continue
		}
		if served, err := b.installIfServed(ctx, lane); err != nil {
			return nil, err
		} else if !served {
			warnings = []string{fmt.Sprintf("the site is on the branch %s, "+
				"but nothing is served at %s yet, so nobody can install from there. %s",
				b.name, b.settings.URL, b.remedy())}
		}
	}
	return warnings, nil
}

func (b branch) remedy() string {
	return fmt.Sprintf("On GitHub, open the repository's Settings, then Pages, "+
		"and deploy from the root of the branch %s. If that is done, check the target's url", b.name)
}

func (b branch) installIfServed(ctx context.Context, staged target.Staged) (served bool, _ error) {
	if unserved, err := b.neverServed(ctx); unserved || err != nil {
		return false, err
	}
	if err := b.install(ctx, staged); err != nil {
		if b.servesNothing(ctx) {
			err = fmt.Errorf("nothing is served at %s. %s: %w", b.settings.URL, b.remedy(), err)
		}
		return false, err
	}
	b.mark.installed.Store(true)
	return true, nil
}

// neverServed is whether no run has installed from the address, and none could now.
func (b branch) neverServed(ctx context.Context) (bool, error) {
	var marks []store.Entry
	err := b.host.View(ctx, func(s store.Store) (err error) {
		marks, err = s.List(ctx, unservedFile)
		return err
	})
	return len(marks) > 0 && !b.mark.installed.Load() && b.servesNothing(ctx), err
}

// servesNothing looks for the mark, and for the front pages of a site from elsewhere.
// Any answer but 404, or none, is left for pip to judge.
func (b branch) servesNothing(ctx context.Context) bool {
	client := http.Client{Timeout: stall.Limit(ctx)}
	return !slices.ContainsFunc([]string{unservedFile, b.settings.Channel + "/index.html", "/"}, func(path string) bool {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server{url: b.settings.URL}.link(path), nil)
		if err != nil {
			return true
		}
		response, err := client.Do(request)
		if err != nil {
			return true
		}
		_ = response.Body.Close()
		return response.StatusCode != http.StatusNotFound
	})
}
