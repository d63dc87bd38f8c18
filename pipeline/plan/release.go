package plan

import (
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// ReleaseChannel is the folder of a site that holds its releases.
const ReleaseChannel = "release"

// IsRelease is false for a nightly.
func (f Facts) IsRelease() bool { return f.Tag != "" }

// Kind is what a target must take to take this run.
func (f Facts) Kind() string {
	if f.IsRelease() {
		return config.Releases
	}
	return config.Nightlies
}

// Channel is the site's top folder for this run.
func (p *Plan) Channel() string {
	if p.Facts.IsRelease() {
		return ReleaseChannel
	}
	return p.Config.Site.Channel
}

// checkRelease refuses what would not be the tag's own code under the tag's own version.
func (p *planner) checkRelease() {
	f := p.Facts
	if f.Dirty {
		p.fail("a release is built from its tag alone, and the checkout has uncommitted changes: " +
			"stash them, or call from a fresh clone")
	}
	for _, dir := range p.Config.Dirs() {
		if own := f.ProjectIn(dir).Version; own != "" && !version.Equal(own, f.Version) {
			p.fail("the tag is %s, but the project%s calls itself %s: "+
				"tag a commit that has the version %s, or name the tag after that version",
				f.Tag, words.When(len(f.Others) > 0, " in "+dir), own, f.Version)
		}
	}
	if p.Config.Site.Channel == ReleaseChannel {
		p.refuse("site.channel",
			"is that of the nightlies, and releases go to %q by themselves; give the nightlies another", ReleaseChannel)
	}
}

// makesSdist is true for the first of a package's lanes that wants one.
func (p *planner) makesSdist(lane config.Lane) bool {
	wanted := p.Facts.IsRelease() && lane.Command == ""
	if lane.Sdist != nil {
		wanted = *lane.Sdist
	}
	return wanted && lane.Wheel &&
		!slices.ContainsFunc(p.allLanes, func(other Lane) bool { return other.MakesSdist && other.Dir == lane.Dir })
}
