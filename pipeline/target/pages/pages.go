// Package pages holds the targets that keep the site:
// a git branch, alone or with the releases of GitHub, a bucket, and the folder among a run's artifacts.
package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/secret"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// hosted is a site, wherever it lies.
type hosted struct {
	host store.Host
	// settings lack only the store, which the host lends for each call.
	settings site.Site
	runID    string
	facts    plan.Facts
	// health is set if it has a health page, and details if that may quote logs.
	health, details bool
	// link gives a file's address, if the site is not to hold the files itself.
	link func(name string) string
	// secrets are the call's, which no record may hold.
	secrets config.Secrets
}

func newHosted(host store.Host, url string, mayPromote bool, m target.Means) hosted {
	settings := site.Site{
		Channel: m.Plan.Channel(), URL: url, KeepDays: m.Plan.Config.Site.KeepDays,
		Identity: m.Identity, Guest: !mayPromote,
	}
	return hosted{
		host: host, settings: settings, runID: m.RunID, facts: m.Plan.Facts,
		health: m.Plan.Config.Site.Health, secrets: m.Secrets,
	}
}

func (h hosted) in(files store.Store) site.Site {
	h.settings.Store = files
	return h.settings
}

// Check proves that the site can be read and written, and has this version from no other commit.
func (h hosted) Check(ctx context.Context) ([]string, error) {
	if err := h.host.Check(ctx); err != nil {
		return nil, err
	}
	return nil, h.host.View(ctx, func(s store.Store) error {
		return h.in(s).Admits(ctx, site.Build{Version: h.facts.Version, Commit: h.facts.Commit})
	})
}

func (h hosted) Yanks(ctx context.Context) (held []site.Yank, err error) {
	err = h.host.View(ctx, func(s store.Store) (err error) {
		held, err = h.in(s).Yanks(ctx)
		return err
	})
	return held, err
}

func (h hosted) Download(ctx context.Context, night inventory.Lane, python, dir string) (kept site.Kept, err error) {
	err = h.host.View(ctx, func(s store.Store) (err error) {
		kept, err = h.in(s).Download(ctx, night, python, dir)
		return err
	})
	return kept, err
}

func (h hosted) Find(ctx context.Context, version string) (yank site.Yank, err error) {
	err = h.host.View(ctx, func(s store.Store) (err error) {
		yank, err = h.in(s).Find(ctx, h.facts.Project.Name, version)
		return err
	})
	return yank, err
}

func (h hosted) Withdraw(ctx context.Context, yank site.Yank) (repeats []string, err error) {
	yank.Reason = secret.NewNamedRedactor(h.secrets).ForData().String(yank.Reason)
	err = h.host.Update(ctx, "Yank "+yank.Version, func(s store.Store) (err error) {
		if repeats, err = h.in(s).Repeats(ctx, yank); err != nil {
			return err
		}
		return h.in(s).Withdraw(ctx, yank, time.Now())
	})
	return repeats, err
}

// build takes the name that only setup.py knew from the first wheel.
func (h hosted) build(files []site.File) site.Build {
	f := h.facts
	return site.Build{
		Run: h.runID, Night: f.Night,
		Project: cmp.Or(f.Project.Name, files[0].Name), Identity: h.settings.Identity, Version: f.Version,
		Date: f.Date, Commit: f.Commit, CommitTime: f.CommitTime, Branch: f.Branch, Tag: f.Tag,
	}
}

// filesOf has the wheels first, in their order.
func (h hosted) filesOf(built build.Result) (files []site.File) {
	for _, d := range append(wheel.Dists(built.Wheels), built.Sdists...) {
		f := site.File{Dist: d, Lane: built.Name, Variant: built.Variant, Python: built.Python, Arch: built.Arch}
		f.Indexes, f.Torch = built.UserIndexes(), built.TorchRequirement()
		if h.link != nil {
			f.URL = h.link(d.File)
		}
		files = append(files, f)
	}
	return files
}

// stage puts a lane's wheels on the dated page.
func (h hosted) stage(ctx context.Context, built build.Result) (places []site.Staged, err error) {
	files := h.filesOf(built)
	err = h.host.Update(ctx, fmt.Sprintf("Stage %s for %s", built.Version, built.Name), func(s store.Store) (err error) {
		places, err = h.in(s).Stage(ctx, h.build(files), files, time.Now())
		return err
	})
	return places, err
}

// Conclude records the verdict, and with a promotion moves latest/.
func (h hosted) Conclude(
	ctx context.Context, staged []target.Staged, verdict gate.Verdict,
) (done target.Concluded, _ error) {
	var files []site.File
	for _, s := range staged {
		if !verdict.Passed || !verdict.LeavesOut(s.Name) {
			files = append(files, h.filesOf(s.Result)...)
		}
	}
	if len(files) == 0 {
		return done, nil
	}
	message := "Record the results of "
	if verdict.Promote {
		message = "Promote "
	}
	verdict.Inventory = h.withoutSecrets(verdict.Inventory)
	var exceptions site.Exceptions
	var held []site.Yank
	err := h.host.Update(ctx, message+h.facts.Version, func(s store.Store) (err error) {
		done.Promoted, exceptions, err = h.in(s).Conclude(ctx, h.build(files), verdict.Verdict, time.Now())
		// A yank may have landed since the gate looked.
		if err == nil && len(exceptions.Yanked) > 0 {
			held, err = h.in(s).Yanks(ctx)
		}
		if err == nil {
			done.Warnings = h.writeTop(ctx, s)
		}
		return err
	})
	if err == nil && verdict.Promote && !done.Promoted && !exceptions.Kept && len(exceptions.Yanked) == 0 {
		err = errors.New("another run has pruned this one's wheels from the site: run again, or raise site.keep-days")
	}
	if err != nil {
		return target.Concluded{}, err
	}
	done.Notes, done.Yanks = exceptions.Notes, held
	done.Install = h.settings.InstallCommands(h.build(files), files, done.Promoted, exceptions.Yanked)
	return done, nil
}

func (h hosted) withoutSecrets(night inventory.Lanes) inventory.Lanes {
	night, redactor := slices.Clone(night), secret.NewNamedRedactor(h.secrets)
	for i, lane := range night {
		night[i].Environments, night[i].Declares =
			record.RedactEnvironments(redactor, lane.Environments), record.RedactDeclared(redactor, lane.Declares)
	}
	return night
}

// writeTop only warns, since users can install without the top page.
func (h hosted) writeTop(ctx context.Context, files store.Store) (warnings []string) {
	if err := h.in(files).WriteTop(ctx, time.Now()); err != nil {
		return []string{"the site's top page, or a link between its channels, is out of date: " + err.Error()}
	}
	return nil
}

// public is a site that a publish target holds. Users can install from it only if it has an address.
type public struct {
	hosted
	config config.Site
}

// Stage also installs the wheels from the public address.
func (p public) Stage(ctx context.Context, built build.Result) (target.Staged, error) {
	staged, err := p.put(ctx, built)
	if err == nil && built.Wheel && p.settings.URL != "" {
		err = p.install(ctx, staged)
		staged.Served = err == nil
	}
	return staged, err
}

// put stages a lane's wheels, with their places as the receipt.
func (p public) put(ctx context.Context, built build.Result) (target.Staged, error) {
	staged := target.Staged{Result: built}
	if !built.Wheel {
		return staged, nil
	}
	places, err := p.stage(ctx, built)
	if err == nil {
		staged.Notes, staged.Receipt = []string{"staged in " + places[0].Page}, places
	}
	return staged, err
}

// install gives the public address a while to catch up. It tries anew if another run has changed the page meanwhile.
func (p public) install(ctx context.Context, staged target.Staged) error {
	from := server{url: p.settings.URL, tries: p.config.Tries, pause: p.config.Pause}
	before, files := staged.Receipt.([]site.Staged), p.filesOf(staged.Result)
	failure := install(ctx, staged.Result, before, from)
	if failure == nil {
		return nil
	}
	var places []site.Staged
	err := p.host.View(ctx, func(s store.Store) (err error) {
		places, err = p.in(s).Places(ctx, p.build(files), files)
		return err
	})
	if err != nil || slices.Equal(places, before) {
		return failure
	}
	return install(ctx, staged.Result, places, from)
}

func (p public) Conclude(ctx context.Context, staged []target.Staged, verdict gate.Verdict) (target.Concluded, error) {
	done, err := p.hosted.Conclude(ctx, staged, verdict)
	if p.settings.URL == "" {
		done.Install = nil
	}
	return done, err
}
