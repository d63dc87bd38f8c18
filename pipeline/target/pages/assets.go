package pages

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/github"
	"nightwheel/pipeline/target/site"
)

// assets writes nothing before the verdict,
// as nobody can download from a draft, and a failed night is to be no release.
type assets struct {
	branch
	repo *github.Repo
	// owner marks the text of the releases that this project's nights have made for this site.
	owner string
}

func (a assets) Check(ctx context.Context) ([]string, error) {
	if private, err := a.repo.IsPrivate(ctx); err != nil {
		return nil, err
	} else if private && a.settings.URL != "" {
		return nil, fmt.Errorf("%s is private, so pip could not download its assets: use a git or s3 target", a.repo.Web)
	}
	if err := a.checkTag(ctx); err != nil {
		return nil, err
	}
	if _, err := a.branch.Check(ctx); err != nil {
		return nil, err
	}
	if _, err := a.published(ctx); err != nil {
		return nil, err
	}
	return nil, a.checkOpen(ctx)
}

// checkOpen refuses a release that was published empty, and can take nothing any more.
func (a assets) checkOpen(ctx context.Context) error {
	if !a.facts.IsRelease() {
		return nil
	}
	all, err := a.repo.Releases(ctx)
	if err != nil || !slices.ContainsFunc(all, func(r github.Release) bool {
		return r.Tag == a.facts.Tag && r.Immutable
	}) {
		return err
	}
	links, err := a.links(ctx)
	if err == nil && !slices.ContainsFunc(links, leadsTo(a.facts.Tag)) {
		err = fmt.Errorf("the release %s is published and immutable, so it takes no wheel: "+
			"tag a new version, and leave its release a draft", a.facts.Tag)
	}
	return err
}

func (a assets) links(ctx context.Context) (links []site.Link, err error) {
	err = a.host.View(ctx, func(files store.Store) (err error) {
		links, err = a.in(files).Links(ctx)
		return err
	})
	return links, err
}

func leadsTo(tag string) func(site.Link) bool {
	return func(link site.Link) bool { return strings.Contains(link.URL, "/"+tag+"/") }
}

// checkTag keeps GitHub from making a release's tag at some other commit.
func (a assets) checkTag(ctx context.Context) error {
	if !a.facts.IsRelease() {
		return nil
	}
	commit, err := a.repo.CommitOf(ctx, a.facts.Tag)
	if err == nil && commit != a.facts.Commit {
		there := cmp.Or(words.Prefixed("names the commit ", version.ShortCommit(commit)), "does not exist")
		return fmt.Errorf("on %s the tag %s %s, and this run builds %.7s: push the tag, or fetch it again",
			a.repo.Web, a.facts.Tag, there, a.facts.Commit)
	}
	return err
}

func (a assets) Stage(_ context.Context, built build.Result) (target.Staged, error) {
	for _, f := range a.filesOf(built) {
		if f.Size >= github.MaxSize {
			return target.Staged{}, job.Failed("%s has %d bytes, and GitHub takes less than 2 GiB: "+
				"make it smaller, or use an s3 target", f.File, f.Size)
		}
	}
	return target.Staged{Result: built}, nil
}

// Conclude fills a draft, publishes it, and only then lets latest/ link to it.
func (a assets) Conclude(
	ctx context.Context, staged []target.Staged, verdict gate.Verdict,
) (done target.Concluded, _ error) {
	lanes := slices.DeleteFunc(slices.Clone(staged), func(lane target.Staged) bool {
		return !lane.Wheel || !verdict.Promotes(lane.Name)
	})
	if len(lanes) == 0 {
		return target.Concluded{Notes: []string{"nothing uploaded"}}, a.withdrawAll(ctx, verdict.Yanks)
	}
	if note, err := a.versionTaken(ctx, lanes); err != nil || note != "" {
		return target.Concluded{Notes: []string{note}}, err
	}
	lanes, notes, err := a.resume(ctx, lanes)
	if err != nil {
		return done, err
	}
	promoted, err := a.links(ctx)
	if err != nil {
		return done, err
	}
	promoted = slices.DeleteFunc(promoted, func(link site.Link) bool { return !link.Promoted })
	release, err := a.fill(ctx, lanes, promoted)
	if err != nil {
		return done, err
	}
	a.link = func(name string) string { return a.repo.Link(release.Tag, name) }
	for i, lane := range lanes {
		if lanes[i], err = a.put(ctx, lane.Result); err != nil {
			return done, err
		}
		// Its page lists the bytes of an earlier promotion, which were installed then.
		lanes[i].Served = slices.ContainsFunc(lanes[i].Receipt.([]site.Staged), func(place site.Staged) bool {
			return place.Frozen
		})
	}
	if err := a.publish(ctx, release); err != nil {
		return done, err
	}
	warnings, err := a.catchUp(ctx, lanes)
	if err != nil {
		if !a.facts.IsRelease() && !slices.ContainsFunc(promoted, leadsTo(release.Tag)) {
			err = errors.Join(err, a.repo.Hide(ctx, release))
		}
		return done, err
	}
	if done, err = a.public.Conclude(ctx, lanes, verdict); err != nil {
		return done, err
	}
	if err := a.feature(ctx, release); err != nil {
		warnings = append(warnings,
			fmt.Sprintf("mark %s as the latest release of %s by hand: %v", release.Tag, a.repo.Web, err))
	}
	if err := a.prune(ctx); err != nil {
		warnings = append(warnings, fmt.Sprintf("old pre-releases stay on %s until the next night: %v", a.repo.Web, err))
	}
	notes = append(notes, "the files are the assets of the release "+release.Tag)
	done.Notes, done.Warnings = append(done.Notes, notes...), append(done.Warnings, warnings...)
	return done, nil
}

// versionTaken asks the site before anything is uploaded. For a release, a taken version is an error.
func (a assets) versionTaken(ctx context.Context, lanes []target.Staged) (note string, err error) {
	var built []site.File
	for _, lane := range lanes {
		built = append(built, a.filesOf(lane.Result)...)
	}
	b := a.build(built)
	err = a.host.View(ctx, func(files store.Store) (err error) {
		if err = a.in(files).Admits(ctx, b); err == nil {
			note, err = a.in(files).VersionTaken(ctx, b, built)
		}
		return err
	})
	return note, err
}

func (a assets) withdrawAll(ctx context.Context, yanks []site.Yank) (err error) {
	for _, yank := range yanks {
		_, failure := a.Withdraw(ctx, yank)
		err = errors.Join(err, failure)
	}
	return err
}

// fill gives the release with all the lanes' files, less those that were released before and so keep their bytes.
func (a assets) fill(ctx context.Context, lanes []target.Staged, promoted []site.Link) (none github.Release, _ error) {
	byName := map[string]wheel.Dist{}
	for _, lane := range lanes {
		for _, f := range a.filesOf(lane.Result) {
			byName[f.File] = f.Dist
		}
	}
	if len(byName) > github.MaxAssets {
		return none, fmt.Errorf("the run has %d files, and a release takes %d: use fewer lanes, or an s3 target",
			len(byName), github.MaxAssets)
	}
	if err := a.checkTag(ctx); err != nil {
		return none, err
	}
	files := slices.SortedFunc(maps.Values(byName), func(x, y wheel.Dist) int { return cmp.Compare(x.File, y.File) })

	release, err := a.repo.Draft(ctx, a.releaseOf(files))
	if err != nil {
		return none, err
	}
	return release, a.repo.Upload(ctx, release, slices.DeleteFunc(files, func(f wheel.Dist) bool {
		return !release.Draft && slices.ContainsFunc(promoted, func(link site.Link) bool {
			return link.URL == a.repo.Link(release.Tag, f.File)
		})
	}))
}

// releaseOf names a night's release after its files, so that no address ever gets other bytes.
func (a assets) releaseOf(files []wheel.Dist) github.Release {
	f := a.facts
	if f.IsRelease() {
		return github.Release{Tag: f.Tag, Name: f.Tag, Prerelease: !a.isFinal()}
	}
	hashes := sha256.New()
	for _, file := range files {
		hashes.Write([]byte(file.SHA256))
	}
	return github.Release{
		Tag: fmt.Sprintf("%s-%s-%.4x", a.settings.Channel, f.Date, hashes.Sum(nil)), Prerelease: true,
		Name: words.Join(" ", f.Project.Name, f.Version),
		Body: fmt.Sprintf("The nightly build of %s, from commit %s. The source archives below hold only its pages.\n\n%s",
			f.Date, f.Commit, a.owner),
	}
}

// publish has a night's tag made on the site's branch:
// in the history of the code, git describe would take it for a version.
func (a assets) publish(ctx context.Context, release github.Release) error {
	if !release.Draft {
		return nil
	}
	release.Prerelease = !a.isFinal()
	return a.repo.Publish(ctx, release, words.When(!a.facts.IsRelease(), a.name))
}

func (a assets) isFinal() bool { return a.facts.IsRelease() && version.IsFinal(a.facts.Version) }

// feature makes a final release the repository's latest, unless it is a backport.
func (a assets) feature(ctx context.Context, release github.Release) error {
	if !a.isFinal() || !release.Draft && release.Prerelease {
		return nil
	}
	all, err := a.repo.Releases(ctx)
	if err != nil || slices.ContainsFunc(all, func(other github.Release) bool {
		_, theirs, _ := version.Release([]string{other.Tag}, other.Tag)
		return !other.Draft && !other.Prerelease && version.Prefer(theirs, a.facts.Version) > 0
	}) {
		return err
	}
	return a.repo.MakeLatest(ctx, release)
}

// prune removes the nights' releases that the site no longer links to.
// It spares recent ones, which another run may be filling.
func (a assets) prune(ctx context.Context) error {
	if a.facts.IsRelease() || a.settings.KeepDays == 0 {
		return nil
	}
	now, prefix := time.Now(), a.settings.Channel+"-"
	oldest := site.OldestKept(a.facts.Date, now, a.settings.KeepDays)
	all, err := a.repo.Releases(ctx)
	if err != nil {
		return err
	}
	links, err := a.links(ctx)
	if err != nil {
		return err
	}
	for _, release := range all {
		date := fmt.Sprintf("%.10s", strings.TrimPrefix(release.Tag, prefix))
		ours := release.Prerelease && strings.Contains(release.Body, a.owner)
		expired := date < oldest || site.IsAhead(date, now)
		if ours && expired && !slices.ContainsFunc(links, leadsTo(release.Tag)) {
			if err := a.repo.Remove(ctx, release); err != nil {
				return err
			}
		}
	}
	return nil
}
