package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// These are pytest's exit codes.
const (
	statusOK = iota
	statusTestsFailed
	_
	statusInternalError
	statusUsageError
	statusNoTests
)

// session is one run of pytest or unittest on a rank.
type session struct {
	// command and try are those in which it began. stopped is whether that try was ended from outside.
	command, try int
	stopped      bool
	// notes are in their order. The others are nil if there is no such note.
	notes             []Note
	begin, ready, end *Note
	results           []Note
	// alive is set if its process outlived the last command, and handedOver if it only started other sessions.
	alive, handedOver bool
}

// sessionsOf gives a rank's sessions in the order of their starts, less those that a test started.
func sessionsOf(job Job, rank int) []*session {
	byID := map[string]*session{}
	for c, command := range job.Commands {
		for t, try := range command.Tries {
			for _, note := range try[rank].Notes {
				if note.Session == "" {
					continue
				}
				if byID[note.Session] == nil {
					byID[note.Session] = &session{command: c, try: t, stopped: try[rank].Stopped}
				}
				byID[note.Session].notes = append(byID[note.Session].notes, note)
			}
		}
	}
	all, alive := slices.Collect(maps.Values(byID)), leftRunning(job, rank)
	for _, s := range all {
		s.index()
		_, s.alive = alive[s.pid()]
	}
	slices.SortFunc(all, func(a, b *session) int { return cmp.Compare(a.first(), b.first()) })
	return outermost(all)
}

// leftRunning gives the processes that outlived the last command, each with whether it looks like a test runner.
func leftRunning(job Job, rank int) map[string]bool {
	tries, alive := job.Commands[len(job.Commands)-1].Tries, map[string]bool{}
	for _, note := range tries[len(tries)-1][rank].Notes {
		if note.Kind == Alive {
			alive[note.PIDs[0]] = note.Runner != ""
		}
	}
	return alive
}

func (s *session) index() {
	slices.SortFunc(s.notes, func(a, b Note) int { return cmp.Compare(a.Order, b.Order) })
	for i, note := range s.notes {
		switch note.Kind {
		case Begin:
			s.begin = &s.notes[i]
		case Ready:
			s.ready = &s.notes[i]
		case End:
			s.end = &s.notes[i]
		case Result:
			s.results = append(s.results, note)
		case Start, Alive, Damaged:
		}
	}
}

// outermost drops each session that began below one that was running tests. One that began below a session which
// never got to its tests is that session's heir, as when a conftest.py starts pytest anew under a launcher.
func outermost(all []*session) (kept []*session) {
	byPID := map[string][]*session{}
	for _, s := range all {
		nested := false
		for _, pid := range s.pids() {
			for _, outer := range byPID[pid] {
				if outer.end != nil && outer.end.Order < s.first() {
					continue
				}
				outer.handedOver = len(outer.notes) == 1 || len(outer.notes) == 2 && outer.end != nil && outer.end.Count == 2
				nested = nested || outer.ready != nil && outer.ready.Order < s.first() && outer.runsDuring(s)
			}
		}
		if byPID[s.pid()] = append(byPID[s.pid()], s); !nested {
			kept = append(kept, s)
		}
	}
	return kept
}

// runsDuring is false if the process was gone before the other began, and only its number has come back.
func (s *session) runsDuring(other *session) bool {
	return s.end != nil || s.alive || s.command == other.command && s.try == other.try
}

func (s *session) first() int { return s.notes[0].Order }

func (s *session) last() int { return s.notes[len(s.notes)-1].Order }

func (s *session) pids() []string {
	if s.begin == nil {
		return nil
	}
	return s.begin.PIDs
}

func (s *session) pid() string { return cmp.Or(s.pids()...) }

// key names a test whichever folder its runner took for the root.
func (s *session) key(name string) string {
	if s.ready == nil || s.ready.File == "" {
		return name
	}
	file, rest, isTest := strings.Cut(name, "::")
	return path.Join(s.ready.File, file) + words.When(isTest, "::"+rest)
}

// junitName is what the runner's own JUnit file calls a test.
func (s *session) junitName(name string) string {
	if s.ready == nil || s.ready.File == "" {
		return name
	}
	file, rest, _ := strings.Cut(name, "::")
	rest, parameters, has := strings.Cut(rest, "[")
	module := strings.ReplaceAll(strings.TrimSuffix(file, ".py"), "/", ".")
	return words.Join(".", s.ready.Name, module, strings.ReplaceAll(rest, "::", ".")) + words.When(has, "["+parameters)
}

func (s *session) hasFailure() bool {
	return slices.ContainsFunc(s.results, func(n Note) bool { return n.Outcome == Failed || n.Outcome == Broken })
}

// unfinished gives the Start of each test that has no outcome. Under xdist there may be several.
func (s *session) unfinished() []Note {
	open := map[string]Note{}
	for _, note := range s.notes {
		if note.Kind == Start {
			open[note.Name] = note
		} else if note.Kind == Result && note.Outcome != Unrun {
			delete(open, note.Name)
		}
	}
	return slices.SortedFunc(maps.Values(open), func(a, b Note) int { return cmp.Compare(a.Order, b.Order) })
}

// place says where the session was when it stopped.
func (s *session) place() string {
	var names []string
	for _, note := range s.unfinished() {
		names = append(names, note.Name)
	}
	if len(names) > 0 {
		return "in " + words.Few(4, names)
	}
	for _, note := range slices.Backward(s.results) {
		if note.Outcome != Unrun {
			return "after " + note.Name
		}
	}
	return "before its first test"
}

const lostNotes = "the record of the test cases is incomplete, so a failure may be missing from it: " +
	"see that the disk has room, and that no command deletes files beside the working folder"

// isIncomplete is whether some of its notes did not arrive.
func (s *session) isIncomplete() bool {
	return s.begin == nil || s.end != nil && s.end.Count != len(s.notes)
}

// fault says what is wrong with how the session ended, apart from its cases.
func (s *session) fault() string {
	if s.handedOver {
		return ""
	}
	switch runner := s.begin.Runner; {
	case s.end == nil && s.alive:
		return fmt.Sprintf("%s was still running, %s, when the last command ended: have a command wait for it",
			runner, s.place())
	case s.end == nil:
		return fmt.Sprintf("%s began and did not end: its process exited or was killed %s; "+
			"look there for a crash, or for a call of os._exit or of exit in native code", runner, s.place())
	case s.end.Reason != "":
		return fmt.Sprintf("%s was stopped %s (%s), so tests may not have run: mend that, or skip the tests that cannot run",
			runner, s.place(), lastLine(s.end.Reason))
	case s.end.Status == statusOK, s.end.Status == statusNoTests, s.end.Status == statusTestsFailed && s.hasFailure():
		return ""
	default:
		meaning := words.When(s.end.Status == statusInternalError, ", an internal error") +
			words.When(s.end.Status == statusUsageError, ", a wrong argument or a conftest.py that does not load")
		return fmt.Sprintf("%s ended with status %d%s: see the command's log", runner, s.end.Status, meaning)
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}
