package evidence

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// attempt is one outcome of a test in one session.
type attempt struct {
	Note
	session *session
	key     string
}

// history has all that a command's sessions did on a rank, over all its tries.
type history struct {
	attempts []attempt
	byKey    map[string][]attempt
	lastTry  int
}

func historyOf(sessions []*session, lastTry int) history {
	h := history{byKey: map[string][]attempt{}, lastTry: lastTry}
	for _, s := range sessions {
		results := slices.Clip(s.results)
		if s.end == nil && !s.alive && !s.stopped {
			for _, crashed := range s.unfinished() {
				crashed.Outcome, crashed.Reason = Failed, "the process ended in this test"
				results = append(results, crashed)
			}
		}
		for _, note := range results {
			a := attempt{note, s, s.key(note.Name)}
			h.attempts, h.byKey[a.key] = append(h.attempts, a), append(h.byKey[a.key], a)
		}
	}
	return h
}

// follows is whether a is a later try of the earlier one's test. Sessions that overlap are peers, such as the ranks
// of torchrun, and one's pass says nothing of another's failure.
func (a attempt) follows(earlier attempt) bool {
	switch s := earlier.session; {
	case a.Outcome == Unrun, !sameFile(a.File, earlier.File):
		return false
	case a.session == s:
		return a.Order > earlier.Order && (earlier.Outcome == Rerun || s.end != nil && s.end.Status == statusOK)
	default:
		return a.session.first() > s.last()
	}
}

// sameFile compares cleaned paths, and gives an unknown one the benefit.
func sameFile(a, b string) bool { return a == "" || b == "" || path.Clean(a) == path.Clean(b) }

// after gives the later tries of a test. Those of a broken module or class are the tests in it.
func (h history) after(earlier attempt) (later []attempt) {
	candidates := h.byKey[earlier.key]
	if earlier.Outcome == Broken {
		candidates = h.attempts
	}
	for _, a := range candidates {
		rest, within := strings.CutPrefix(a.key, earlier.key)
		if within && (rest == "" || strings.ContainsAny(rest[:1], ":/.")) && a.follows(earlier) {
			later = append(later, a)
		}
	}
	return later
}

// counted is a case that we saw, with its name in JUnit.
type counted struct {
	Case
	junitName string
}

// settle gives the cases that count, and the names of those that were collected and never ran.
// A failure stands until that same test passes, and is then a flake.
func (h history) settle() (cases, flakes []counted, unrun []string) {
	for _, a := range h.attempts {
		c := counted{Case{Name: a.Name, Outcome: a.Outcome, Reason: a.Reason}, a.session.junitName(a.Name)}
		switch {
		case a.Outcome == Unrun:
			if len(h.after(a)) == 0 {
				unrun = append(unrun, a.Name)
			}
		case a.Outcome.isFailure():
			later := h.after(a)
			failsAgain := func(l attempt) bool { return l.key == a.key && l.Outcome.isFailure() }
			switch c.Outcome = Failed; {
			case slices.ContainsFunc(later, failsAgain): // that one speaks for both
			case slices.ContainsFunc(later, func(l attempt) bool { return l.Outcome.isPass() }):
				flakes = append(flakes, c)
			default:
				c.Reason = cmp.Or(c.Reason, "it did not pass")
				cases = append(cases, c)
			}
		case !h.isRepeated(a):
			cases = append(cases, c)
		}
	}
	return cases, flakes, unrun
}

// isRepeated is whether a case ran again only because others had failed. It counts once, as on a night without them.
func (h history) isRepeated(a attempt) bool {
	s := a.session
	wasRetried := s.try < h.lastTry || s.end == nil || s.end.Status != statusOK
	return wasRetried && len(h.after(a)) > 0
}
