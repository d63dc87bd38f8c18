package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
)

var errNoGood = errors.New("no night is known on which the job passed: " +
	"give --good REF, or a site or --from that knows of one")

func (s *search) lastGood(aim Aim) string {
	if passed, _ := s.History.Course(aim.Lane, aim.step()); passed.Commit != "" || s.From == nil {
		return passed.Commit
	}
	if i := slices.IndexFunc(s.From.Builds, func(b record.Build) bool {
		return b.Lane == aim.Lane
	}); i >= 0 && aim.isBuild() {
		return s.From.Builds[i].LastPassedCommit
	}
	job, _ := aim.job(s.From)
	return job.LastPassedCommit
}

// settleGood takes the place where the two part for a good commit that is on another branch.
func (s *search) settleGood(ctx context.Context) error {
	commit, err := s.Commits.Resolve(ctx, s.Good)
	if err != nil {
		return fmt.Errorf("--good: %w", err)
	}
	if s.Good, err = s.Commits.Fork(ctx, commit, s.Bad); err == nil && s.Good == s.Bad && commit != s.Bad {
		return fmt.Errorf("the good commit %.7s comes after the bad one, %.7s: swap --good and --bad", commit, s.Bad)
	}
	return err
}

// checkBad finds the suspect that fails at the bad end, and the least that must run to show it.
func (s *search) checkBad(ctx context.Context) error {
	unjudged := false
	for _, whole := range s.Suspects {
		if s.aim = whole; s.From != nil && whole.within(s.From) != whole {
			s.aim = whole.within(s.From)
			// The config may have lost that command since, and then the whole job runs.
			v, run, err := s.try(ctx, Probe{Commit: s.Bad}, "the bad end")
			if err != nil || v == bad && whole.within(run) == s.aim {
				return err
			}
			s.sought = nil
		}
		s.aim = whole
		if v, err := s.lookAtBad(ctx); v == bad || err != nil {
			return err
		} else if v == skipped {
			unjudged = true
		}
	}
	if unjudged {
		return fmt.Errorf("the bad commit %.7s cannot be judged: mend what stops it, or give another with --bad", s.Bad)
	}
	return s.nothingFails("pass")
}

func (s *search) nothingFails(reason string) error {
	return fmt.Errorf("nothing fails at %.7s: the jobs that were tried %s. "+
		"For a flaky failure add --repeat N; for an earlier night's, --bad REF or --locked", s.Bad, reason)
}

// lookAtBad runs a whole job, and aims at whatever breaks first.
func (s *search) lookAtBad(ctx context.Context) (verdict, error) {
	whole, start := s.aim, time.Now()
	run := s.run(ctx, Probe{Aim: whole, Commit: s.Bad})
	if s.aim = whole.within(run); len(run.Builds) > 0 && run.Builds[0].Status != record.Passed {
		s.aim = Aim{}
		s.aim.Lane = whole.Lane
	}
	v, err := s.note(ctx, Probe{Commit: s.Bad}, "the bad end", run, start)
	job, _ := whole.job(run)
	s.failsWhole = v == bad
	// The command may fail only after those before it.
	passedTest := func(c record.Command) bool { return !c.Setup && c.Status == record.Passed }
	if v == bad && err == nil && slices.ContainsFunc(job.Commands, passedTest) && s.aim != whole {
		if v, _, err = s.try(ctx, Probe{Commit: s.Bad}, "the bad end, that command alone"); v != bad {
			s.aim = whole
		}
		return bad, err
	}
	return v, err
}

// checkGood also gives what the good end was built and tested with.
// Its verdict is skipped if something stops that commit early today, which is then the aim.
func (s *search) checkGood(ctx context.Context) (verdict, inventory.Lane, error) {
	if s.Good == s.Bad {
		return bad, s.today, s.checkWhole(ctx)
	}
	// Wheels that other packages built would hide a fault of today's.
	probe := Probe{Commit: s.Good, Night: s.onSite(s.Good, s.today.BuiltAlike)}
	v, run, err := s.try(ctx, probe, "the good end")
	if v.or(bad) == bad && err == nil && s.aim.Command != "" && !s.aim.Setup {
		// The command may pass only after those before it.
		alone := s.aim
		s.aim.Command = ""
		if again, _, err := s.try(ctx, probe, "the good end, the whole job"); again == good || err != nil {
			return again, inventory.Lane{}, cmp.Or(err, s.checkWhole(ctx))
		}
		s.aim = alone
	}
	if v == skipped && err == nil {
		night, _ := s.History.Course(s.aim.Lane, s.aim.step())
		if obstacle := s.obstacle(run); night.Commit == s.Good &&
			(obstacle.isBuild() || obstacle.Setup && obstacle.judged(run)) {
			// It passed once, so whatever stops it today is what there is to find.
			s.aim = obstacle
		} else {
			err = fmt.Errorf("the good commit %.7s cannot be judged: mend what stops it, or give another with --good", s.Good)
		}
	}
	today, _ := run.Inventory().Find(s.aim.Lane)
	return v, today, err
}

// checkWhole is for a command that has failed alone wherever it was tried, as one does that needs those before it.
func (s *search) checkWhole(ctx context.Context) error {
	if s.failsWhole || s.aim.Setup || s.aim.isBuild() {
		return nil
	}
	s.aim.Command, s.sought = "", nil
	v, _, err := s.try(ctx, Probe{Commit: s.Bad}, "the bad end, the whole job")
	if v != bad && err == nil {
		return s.nothingFails("pass as a whole")
	}
	return err
}

// obstacle is the aim at what broke in a run before the failure could show.
func (s *search) obstacle(run *record.Run) (aim Aim) {
	if len(run.Builds) > 0 && run.Builds[0].Status != record.Passed {
		aim.Lane = s.aim.Lane
		return aim
	}
	return s.aim.within(run)
}
