package summary

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

func listChanges(r *record.Run, p *page) {
	c := r.Changes
	if c == nil {
		p.list("### Moved since the last promoted night", r.Moved)
		return
	}
	p.add("### What changed since the last good night, " + name(c.Date))
	if c.Commit != r.Commit {
		lead := fmt.Sprintf("The commit, %.7s..%.7s", c.Commit, r.Commit)
		if len(c.Commits) > 0 {
			lead = fmt.Sprintf("%s, %.7s..%.7s", words.Count(len(c.Commits), "commit"), c.Commit, r.Commit)
		}
		p.add(sentence(words.Join(": ", lead, c.Link)))
		p.list("", c.Commits)
	}
	rest := slices.Concat(c.Others, r.Moved)
	if r.Dirty {
		rest = slices.Insert(rest, 0, "the checkout has uncommitted changes")
	}
	switch {
	case len(rest) > 0:
		p.list(words.When(c.Commit != r.Commit, "And beside the code:"), rest)
	case c.Commit == r.Commit:
		p.add("Nothing changed: not the commit, the config, the images, the packages, the hosts or their drivers. " +
			"That points at a flake, or at the state of a machine.")
	}
}
