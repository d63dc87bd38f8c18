package pipeline

import (
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
)

// chore is a job of nightwheel's own making, for one container on the engine.
func chore(id plan.JobID, suite config.Suite) plan.Job {
	suite.Nodes, suite.JobTimeout, suite.Grace = 1, 2*suite.Timeout, 10*time.Second
	return plan.Job{ID: id, Platform: config.LocalPlatform(), Suite: suite}
}

// lastExit is that of the last command that a chore ran.
func lastExit(result report.Job) (exit report.Exit) {
	for _, command := range result.Commands {
		if len(command.Ranks) > 0 {
			exit = command.Ranks[0]
		}
	}
	return exit
}
