package evidence_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/sys/expect"
)

// TestMain fixes the seed; -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "20270102"), flag.Set("rapid.checks", "2000")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// maker makes up what a job could leave, and knows by its own simple account whether that job failed.
type maker struct {
	*rapid.T
	notes  int
	failed bool
}

func (m *maker) rarely(what string) bool { return rapid.IntRange(0, 11).Draw(m.T, what) == 7 }

func (m *maker) upTo(most int, what string) int { return rapid.IntRange(1, most).Draw(m.T, what) }

// session runs some tests, and keeps in failing those whose last word is a failure.
func (m *maker) session(failing map[string]bool) (notes []evidence.Note, cases []evidence.Case, ended bool) {
	id := fmt.Sprint(m.notes)
	note := func(n evidence.Note) {
		m.notes++
		n.Session, n.Order = id, m.notes
		notes = append(notes, n)
	}
	note(evidence.Note{Kind: evidence.Begin, Runner: "pytest", PIDs: []string{id}})
	note(evidence.Note{Kind: evidence.Ready})
	status := 0
	for _, name := range []string{"a", "b", "c"}[:m.upTo(3, "tests")] {
		note(evidence.Note{Kind: evidence.Start, Name: name})
		if m.rarely("crash") {
			failing[name] = true
			return notes, nil, false
		}
		outcome := evidence.Passed
		switch {
		case m.rarely("fail"):
			outcome, status, failing[name] = evidence.Failed, 1, true
		case m.rarely("skip"):
			outcome = evidence.Skipped
		default:
			delete(failing, name)
		}
		note(evidence.Note{Kind: evidence.Result, Name: name, Outcome: outcome})
		cases = append(cases, evidence.Case{Name: name, Outcome: outcome})
	}
	note(evidence.Note{Kind: evidence.End, Status: status, Count: len(notes) + 1})
	return notes, cases, true
}

// tries gives one rank's side of a command. A tool that we do not count writes other.xml.
func (m *maker) tries(count int) (tries []evidence.Rank) {
	failing := map[string]bool{}
	for try := range count {
		var rank evidence.Rank
		sound := true
		for i := range m.upTo(2, "sessions") {
			notes, cases, ended := m.session(failing)
			rank.Notes, sound = append(rank.Notes, notes...), sound && ended
			if ended {
				rank.Reports = append(rank.Reports, evidence.Report{Path: fmt.Sprint(i, ".xml"), Cases: cases})
			}
		}
		other := evidence.Report{Path: "other.xml", Globs: []string{"other.xml"}}
		other.Cases = []evidence.Case{{Name: "z", Outcome: evidence.Passed}}
		if m.rarely("the other tool fails") {
			other.Cases[0].Outcome, sound = evidence.Failed, false
		}
		if rank.Reports = append(rank.Reports, other); m.rarely("exit code") {
			rank.Code, sound = 1, false
		}
		tries, m.failed = append(tries, rank), m.failed || try == count-1 && (!sound || len(failing) > 0)
	}
	return tries
}

func (m *maker) job() evidence.Job {
	job, ranks := evidence.Job{Globs: []string{"other.xml"}}, m.upTo(2, "ranks")
	for c := range m.upTo(2, "commands") {
		command := evidence.Command{Name: fmt.Sprint(c), Tries: make([]evidence.Try, m.upTo(2, "tries"))}
		for range ranks {
			for i, rank := range m.tries(len(command.Tries)) {
				command.Tries[i] = append(command.Tries[i], rank)
			}
		}
		job.Commands = append(job.Commands, command)
	}
	return job
}

func passes(job evidence.Job) bool {
	v := evidence.Weigh(job)
	return len(v.Faults)+len(v.Unwritten) == 0
}

func ranksOf(job evidence.Job) (ranks []*evidence.Rank) {
	for _, command := range job.Commands {
		for _, try := range command.Tries {
			for i := range try {
				ranks = append(ranks, &try[i])
			}
		}
	}
	return ranks
}

// spoil does to the evidence one of the things that can happen to it.
func spoil(t *rapid.T, job evidence.Job) {
	rank := rapid.SampledFrom(ranksOf(job)).Draw(t, "where")
	which := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "which") }
	switch how := rapid.IntRange(0, 4).Draw(t, "how"); {
	case how == 0 && len(rank.Notes) > 0 && isLastTry(job, rank): // a note is lost without a trace
		if i := which(len(rank.Notes)); rank.Notes[i].Kind != evidence.Damaged {
			rank.Notes = slices.Delete(rank.Notes, i, i+1)
		}
	case how == 1: // the file of notes is cut, or a writer that cannot add to it removes it
		rank.Notes = append(rank.Notes[:which(len(rank.Notes)+1)], evidence.Note{Kind: evidence.Damaged})
	case how == 2 && len(rank.Reports) > 0: // a JUnit file is cut, or too large
		report := &rank.Reports[which(len(rank.Reports))]
		report.Cases, report.Problem = nil, "it is cut short"
	case how == 3: // the JUnit files of a runner that we count are never written
		rank.Reports = slices.DeleteFunc(rank.Reports, func(r evidence.Report) bool { return r.Path != "other.xml" })
	case how == 4: // a name is never written
		for _, rank := range ranksOf(job) {
			rank.Reports = slices.DeleteFunc(rank.Reports, func(r evidence.Report) bool { return r.Path == "other.xml" })
		}
	}
}

func isLastTry(job evidence.Job, rank *evidence.Rank) bool {
	return slices.ContainsFunc(job.Commands, func(c evidence.Command) bool {
		return slices.Contains(ranksOf(evidence.Job{Commands: []evidence.Command{{Tries: c.Tries[len(c.Tries)-1:]}}}), rank)
	})
}

func TestNoLossTruncationOrReorderingTurnsAFailureIntoAPass(t *testing.T) {
	seen := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		m := &maker{T: t}
		job := m.job()
		seen[m.failed]++
		expect.Equal(t, "passes as it is", passes(job), !m.failed)

		before := evidence.Weigh(job)
		for _, rank := range ranksOf(job) {
			rank.Notes = rapid.Permutation(rank.Notes).Draw(t, "notes")
			rank.Reports = rapid.Permutation(rank.Reports).Draw(t, "files")
		}
		expect.Equal(t, "the verdict in another order", evidence.Weigh(job), before)

		for range m.upTo(4, "mishaps") {
			spoil(t, job)
			expect.Equal(t, "a failure passes", m.failed && passes(job), false)
		}
	})
	expect.Equal(t, "both kinds of job were tried", min(seen[true], seen[false]) > 0, true)
}
