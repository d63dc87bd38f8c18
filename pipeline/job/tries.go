package job

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
)

// runStep tries a step on all ranks until it passes, a rank is lost, or its retries or the job's time are spent.
func (j *job) runStep(ctx context.Context, index int, step plan.Step, deadline time.Time) (record.Command, error) {
	var tries []record.Command
	for {
		command, err := j.tryStep(ctx, index, step, time.Until(deadline))
		if err == nil || command.Status == record.Error || len(tries) >= step.Retries || ctx.Err() != nil || time.Now().After(deadline) {
			command.Tries, command.Flaky = tries, err == nil && (command.Flaky || len(tries) > 0)
			return command, err
		}

		tries = append(tries, command)
		for i, r := range j.ranks {
			exit, try := &command.Ranks[i], fmt.Sprint("try", len(tries))
			r.Mark(j.Suite.Metrics)
			exit.Log, exit.StacksLog = j.renamed(exit.Log, try), j.renamed(exit.StacksLog, try)
		}
	}
}

// renamed moves a log out of the next one's way.
func (j *job) renamed(log, mark string) string {
	stem, exists := strings.CutSuffix(log, ".log")
	if !exists {
		return log
	}
	name := stem + "." + mark + ".log"
	j.warn(os.Rename(j.Artifacts.Path(log), j.Artifacts.Path(name)))
	return name
}
