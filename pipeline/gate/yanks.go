package gate

import (
	"slices"
	"strings"

	"nightwheel/pipeline/target/site"
)

// withdrawn is what the yanks on all targets together take of a run's build.
type withdrawn struct {
	held  []site.Yank
	lanes []string
	// reasons is set if that leaves no lane.
	reasons []string
}

func (e Evidence) yanks() (w withdrawn) {
	names, version := e.names(), e.Plan.Facts.Version
	look := func(where string, t Target) {
		for _, yank := range t.Yanks {
			for _, lane := range e.Plan.Lanes {
				if yank.Covers(names, version, lane.Variant) {
					w.held, w.lanes = appendNew(w.held, yank), appendNew(w.lanes, lane.Name)
					w.reasons = appendNew(w.reasons, where+" has this version as yanked: "+yank.Reason)
				}
			}
		}
	}
	for _, t := range e.Plan.Targets {
		look(t.Name, e.Targets[t.Name])
	}
	look("the site that the call brought", e.Site)
	if len(w.lanes) < len(e.Plan.Lanes) {
		w.reasons = nil
	}
	return w
}

// names are the project's and its wheels', as a site knows a project by either.
func (e Evidence) names() []string {
	names := []string{e.Plan.Facts.Project.Name}
	for _, build := range e.Builds {
		for _, wheel := range build.Wheels {
			name, _, _ := strings.Cut(wheel.File, "-")
			names = appendNew(names, name)
		}
	}
	return names
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
