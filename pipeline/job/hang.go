package job

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"nightwheel/pipeline/job/supervisor"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/progress"
)

// examine notes where a rank's overdue command waits. Whatever goes wrong on the way costs only evidence.
func (j *job) examine(ctx context.Context, examine supervisor.Examine, exit *record.Exit) {
	_, done := progress.Start(ctx, j.Artifacts.Redactor, fmt.Sprint("take the stacks of rank ", exit.Rank))
	var err error
	defer done(&err)

	var spy string
	if j.Spy != nil {
		spy = j.Spy()
	}
	var symbols []string
	for _, a := range j.Audits {
		if a.SymbolsDir != "" {
			symbols = append(symbols, a.SymbolsDir)
		}
	}
	var found struct {
		Stacks     []record.Stack
		GPUs, Text string
	}
	if err = json.Unmarshal(examine(spy, j.GPU, symbols), &found); err != nil {
		return
	}
	exit.Stacks, exit.GPUs, exit.StacksLog = found.Stacks, found.GPUs, strings.TrimSuffix(exit.Log, ".log")+".stacks.log"
	err = j.Artifacts.Write(exit.StacksLog, found.Text)
}
