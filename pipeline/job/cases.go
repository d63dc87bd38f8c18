package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/record"
)

// weighTry adds a try of a command to the job's evidence, and gives that command's first fault, if it has one.
func (j *job) weighTry(index int, name string, try evidence.Try, command *record.Command) error {
	if index == len(j.evidence) {
		j.evidence = append(j.evidence, evidence.Command{Name: name})
	}
	own := j.evidence[len(j.evidence)-1:]
	own[0].Tries = append(own[0].Tries, try)
	if !j.CountsTests {
		return nil
	}
	verdict := evidence.Weigh(evidence.Job{Commands: own, Unfinished: true})
	command.Flaky = len(verdict.Flakes) > 0
	if len(verdict.Faults) > 0 {
		return j.failure(verdict.Faults[0])
	}
	return nil
}

func (j *job) failure(fault evidence.Fault) error {
	if len(j.ranks) > 1 {
		return Failed("%s: %s", j.ranks[fault.Rank], fault.Reason)
	}
	return Failed("%s", fault.Reason)
}

// weighJob puts the cases in the job's result, and has the last word on a job whose commands all passed.
func (j *job) weighJob() error {
	verdict := evidence.Weigh(evidence.Job{Commands: j.evidence, Globs: j.Suite.JUnit})
	if len(j.Suite.JUnit)+len(verdict.Cases) > 0 {
		j.result.Cases = record.CountCases(verdict.Cases)
		j.result.Cases.Flaky, j.result.NeverRan = verdict.Flakes, verdict.OnlySkipped()
	}
	if !j.CountsTests {
		return nil
	}
	if len(verdict.Faults) > 0 {
		return fmt.Errorf("%s: %w", verdict.Faults[0].Command, j.failure(verdict.Faults[0]))
	}

	// A job that lacks some of its suite's commands may lack their files too.
	if j.Sharded() {
		j.result.Sharding.NoJUnit = verdict.Unwritten
	} else if reason := record.MissingJUnit(verdict.Unwritten, j.result.Commands); reason != "" && j.runsWholeSuite() {
		return Failed("%s", reason)
	}
	idle := j.whyIdle(verdict.Cases)
	if idle != "" && !j.Sharded() {
		return Halt{Status: record.Skipped, Reason: idle}
	}
	j.result.Sharding.Idle = idle // the other shards may have run some
	return nil
}

func (j *job) runsWholeSuite() bool { return !j.Narrowed && len(j.Steps) > 0 }

// whyIdle is the reason for a job that has cases, and skipped them all.
func (j *job) whyIdle(cases []evidence.Case) string {
	reasons := map[string]int{}
	for _, c := range cases {
		if c.Outcome != evidence.Skipped {
			return ""
		}
		reasons[c.Reason]++
	}
	if len(cases) == 0 {
		return ""
	}
	why := ""
	if reason := commonest(reasons); reason != "" {
		why = fmt.Sprintf(", most often for %.200q", j.Artifacts.Redactor.String(reason))
	}
	return fmt.Sprintf("no test ran: %d skipped%s; give the suite what its tests need (requires, gpus, platforms), "+
		"or set required = false", len(cases), why)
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
