package gate

import (
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/target/site"
)

// withdrawn is what the yanks on all targets together take of a run's build.
type withdrawn struct {
	held  []site.Yank
	lanes []string
	// reasons is set if that leaves no lane.
	reasons []string
}

const repeatsYanked = "%s has %s as yanked (%s), and this build has the same commit and packages: " +
	"a new commit or other packages lift that"

func (w *withdrawn) add(yank site.Yank, lane, reason string) {
	w.lanes, w.reasons = lists.AppendNew(w.lanes, lane), lists.AppendNew(w.reasons, reason)
	if i := slices.IndexFunc(w.held, yank.Equal); i >= 0 {
		w.held[i] = w.held[i].With(yank)
	} else {
		w.held = append(w.held, yank)
	}
}

func (e Evidence) yanks(leftOut func(lane string) bool) (w withdrawn) {
	names, version, fingerprints := e.names(), e.Plan.Facts.Version, e.fingerprints(leftOut)
	look := func(where string, t Target) {
		for _, yank := range t.Yanks {
			for _, lane := range e.Plan.Lanes {
				switch {
				case yank.Covers(names, version, lane.Variant):
					w.add(yank, lane.Name, where+" has this version as yanked: "+yank.Reason)
				case yank.CoversRepeat(names, fingerprints[lane.Variant]...):
					w.add(yank, lane.Name, fmt.Sprintf(repeatsYanked, where, yank.Version, yank.Reason))
				}
			}
		}
	}
	for _, t := range e.Plan.Targets {
		look(t.Name, e.Targets[t.Name])
	}
	look("the site that the call brought", e.Site)
	remains := func(lane plan.Lane) bool { return !leftOut(lane.Name) && !slices.Contains(w.lanes, lane.Name) }
	if slices.ContainsFunc(e.Plan.Lanes, remains) {
		w.reasons = nil
	}
	return w
}

// fingerprints maps each variant to those of its lanes, since a variant is yanked as a whole.
func (e Evidence) fingerprints(leftOut func(lane string) bool) map[string][]string {
	build := site.Build{Commit: e.Plan.Facts.Commit, Version: e.Plan.Facts.Version}
	all := map[string][]string{}
	for _, lane := range (&record.Run{Builds: e.Builds, Installs: e.Installs, Jobs: e.Jobs}).Inventory() {
		if !leftOut(lane.Name) {
			all[lane.Variant] = append(all[lane.Variant], site.Fingerprint(build, lane))
		}
	}
	return all
}

// names are the project's and its wheels', as a site knows a project by either.
func (e Evidence) names() []string {
	names := []string{e.Plan.Facts.Project.Name}
	for _, build := range e.Builds {
		for _, wheel := range build.Wheels {
			name, _, _ := strings.Cut(wheel.File, "-")
			names = lists.AppendNew(names, name)
		}
	}
	return names
}
