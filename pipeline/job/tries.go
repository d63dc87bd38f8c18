package job

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/retry"
)

// runStep tries a step on all ranks until it passes, a rank is lost, or its retries or the job's time are spent.
func (j *job) runStep(ctx context.Context, index int, step plan.Step, deadline time.Time) (record.Command, error) {
	var command record.Command
	var tries []record.Command
	err := retry.Do(ctx, 1+step.Retries, func(try int) (err error) {
		if try > 1 {
			tries = append(tries, command)
			for i, r := range j.ranks {
				exit, mark := &command.Ranks[i], fmt.Sprint("try", try-1)
				r.Mark(j.Suite.Metrics)
				exit.Log, exit.StacksLog = j.renamed(exit.Log, mark), j.renamed(exit.StacksLog, mark)
			}
		}
		command, err = j.tryStep(ctx, index, step, time.Until(deadline))
		if err == nil || command.Status == record.Error || time.Now().After(deadline) {
			return err
		}
		return retry.After(0, err)
	})
	command.Tries, command.Flaky = tries, err == nil && (command.Flaky || len(tries) > 0)
	return command, err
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
