package job

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"nightwheel/pipeline/report"
)

// evidence is what is known of the test cases of all ranks. A case may be in both tallies.
type evidence struct {
	// filed are in the suite's JUnit files, and seen are those that pytest and unittest were seen to run.
	filed, seen report.Tally
	// unreadable is set if a JUnit file may have more.
	unreadable bool
}

// countCases puts the cases in the job's result, each once.
func (j *job) countCases(junit []string) (e evidence) {
	for _, name := range junit {
		text, err := os.ReadFile(j.Artifacts.Path(name))
		if err == nil {
			err = e.filed.AddJUnit(text)
		}
		if err != nil {
			e.unreadable = true
			j.warn(fmt.Errorf("cannot read the JUnit file %s, so its cases do not count: %w", name, err))
		}
	}
	all := report.Tally{Cases: e.filed.Cases}
	all.Failed, all.Messages = append([]string{}, all.Failed...), maps.Clone(all.Messages)
	for _, r := range j.ranks {
		for _, c := range r.cases {
			e.seen.Add(c.Outcome, c.Name, c.Reason, c.Times)
			if !c.InJUnit || e.filed.Total == 0 {
				all.Add(c.Outcome, c.Name, c.Reason, c.Times)
			}
		}
	}
	if len(junit) > 0 || all.Total > 0 {
		j.result.Cases = &all.Cases
	}
	return e
}

// judgeCases has the last word on a job whose commands all passed.
func (j *job) judgeCases(e evidence) error {
	switch {
	case len(e.filed.Failed) > 0:
		return Failed("every command exited with 0, but the JUnit files say that %s failed", firstOf(e.filed.Failed))
	case len(e.seen.Failed) > 0:
		// "pytest || true", or a second try, is the maintainer's choice.
		j.warn(fmt.Errorf("every command exited with 0, but %s failed on the way", firstOf(e.seen.Failed)))
	case e.filed.Total+e.seen.Total > 0 && e.filed.Ran+e.seen.Ran == 0 && !e.unreadable:
		why := ""
		// JUnit does not say why a whole module was skipped.
		if reason := cmp.Or(commonest(e.seen.SkipReasons), commonest(e.filed.SkipReasons)); reason != "" {
			why = fmt.Sprintf(", most often for %.200q", j.Artifacts.Redactor.String(reason))
		}
		idle := fmt.Sprintf("no test ran: %d skipped%s; give the suite what its tests need (requires, gpus, platforms), or set required = false",
			j.result.Cases.Skipped, why)
		if !j.Sharded() {
			return Halt{report.Skipped, idle}
		}
		j.result.Share.Idle = idle // the other shards may have run some
	}
	return nil
}

func firstOf(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}

func commonest(counts map[string]int) (best string) {
	most := 0
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if counts[reason] > most && strings.TrimSpace(reason) != "" {
			best, most = reason, counts[reason]
		}
	}
	return best
}
