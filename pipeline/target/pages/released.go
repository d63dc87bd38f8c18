package pages

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/github"
	"nightwheel/pipeline/target/site"
)

// published is what people can already download from the release of the run's tag.
type published struct {
	// hashes maps each asset to its SHA-256, or to "" if GitHub gives none.
	hashes map[string]string
	// links are the site's records of those assets. They are written before a release is published.
	links []site.Link
}

// published reads the release of the run's tag, and refuses one that has a file of another commit.
func (a assets) published(ctx context.Context) (p published, _ error) {
	if !a.facts.IsRelease() {
		return p, nil
	}
	all, err := a.repo.Releases(ctx)
	i := slices.IndexFunc(all, func(r github.Release) bool { return r.Tag == a.facts.Tag && !r.Draft })
	if err != nil || i < 0 {
		return p, err
	}
	if p.hashes, err = a.repo.Hashes(ctx, all[i]); err != nil {
		return p, err
	}
	links, err := a.links(ctx)
	p.links = slices.DeleteFunc(links, func(link site.Link) bool {
		hash, held := p.hashes[link.Name]
		return !held || link.URL != a.repo.Link(a.facts.Tag, link.Name) || hash != link.SHA256 && !link.Promoted
	})
	for _, link := range p.links {
		if _, ours := p.from(a.facts.Commit, link.Name); !ours {
			return p, fmt.Errorf("the release %s has %s from commit %.7s, and its tag now names %.7s: %w",
				a.facts.Tag, link.Name, link.Commit, a.facts.Commit, site.ErrReleased)
		}
	}
	return p, err
}

// from gives the record of an asset, if that is of the commit.
func (p published) from(commit, name string) (site.Link, bool) {
	return lists.Find(p.links, func(link site.Link) bool { return link.Name == name && link.Commit == commit })
}

// resume carries on a release that was interrupted after its publication. That run's files have passed the gate
// and may have been downloaded, so they take the place of this run's. Files of unknown origin stop it.
func (a assets) resume(ctx context.Context, lanes []target.Staged) (_ []target.Staged, notes []string, _ error) {
	p, err := a.published(ctx)
	if err != nil {
		return nil, nil, err
	}
	var files []wheel.Dist
	keep := func(d *wheel.Dist) {
		if link, ours := p.from(a.facts.Commit, d.File); ours && !link.Promoted && link.SHA256 != d.SHA256 {
			d.SHA256, d.Size = link.SHA256, link.Size
			notes = append(notes, d.File+" was published before and keeps its bytes, which are of the same commit")
		}
		files = append(files, *d)
	}
	lanes = slices.Clone(lanes)
	for i := range lanes {
		lane := &lanes[i]
		lane.Wheels, lane.Sdists = slices.Clone(lane.Wheels), slices.Clone(lane.Sdists)
		for j, w := range lane.Wheels {
			lane.Wheels[j] = new(*w)
			keep(&lane.Wheels[j].Dist)
		}
		for j := range lane.Sdists {
			keep(&lane.Sdists[j])
		}
	}

	for _, name := range slices.Sorted(maps.Keys(p.hashes)) {
		_, ours := p.from(a.facts.Commit, name)
		same := slices.ContainsFunc(files, func(f wheel.Dist) bool { return f.SHA256 == p.hashes[name] })
		if !ours && !same && github.IsOfPackages(name, files) {
			return nil, nil, fmt.Errorf("the release %s has a %s that is not known to be of commit %.7s: "+
				"delete it there, or tag a new version", a.facts.Tag, name, a.facts.Commit)
		}
	}
	return lanes, lists.SortedSet(notes), nil
}
