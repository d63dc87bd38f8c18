package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/secret"
)

// Steps shows a run's work in the progress display, and times its stages.
type Steps struct {
	Redactor *secret.Redactor

	mu     sync.Mutex
	stages []span
}

type span struct {
	name       string
	start, end time.Time
}

// do runs a part of a stage, unless the run has been cancelled.
func (s *Steps) do(ctx context.Context, stage, subject string, work func(context.Context) error) record.Outcome {
	start := time.Now()
	ctx, done := progress.Start(ctx, s.Redactor, stage+" "+subject)
	progress.Say(ctx, "started")
	if stage == "stage" || stage == "promote" {
		defer progress.FollowUpload(ctx)()
	}
	err := context.Cause(ctx)
	if err == nil {
		err = work(ctx)
	}
	done(&err)
	outcome := job.Outcome(start, err)
	progress.Say(ctx, fmt.Sprintf("%s after %.1fs", outcome.Status, outcome.Seconds))

	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.stages, func(s span) bool { return s.name == stage }); i < 0 {
		s.stages = append(s.stages, span{stage, start, time.Now()})
	} else if s.stages[i].end = time.Now(); start.Before(s.stages[i].start) {
		s.stages[i].start = start
	}
	return outcome
}

func (s *Steps) times() (stages []record.Stage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stage := range s.stages {
		stages = append(stages, record.Stage{Name: stage.name, Seconds: seconds(stage.end.Sub(stage.start))})
	}
	return stages
}

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

// inSequence is the outcome of two steps in a row: the first failure, and the time of both.
func inSequence(first, second record.Outcome) record.Outcome {
	both := first
	if first.Status == record.Passed {
		both = second
	}
	both.Seconds = first.Seconds + second.Seconds
	return both
}

// outcomeOf is for what is too short to be a step.
func outcomeOf(err error) record.Outcome { return job.Outcome(time.Now(), err) }
