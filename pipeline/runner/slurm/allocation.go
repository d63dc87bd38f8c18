package slurm

import (
	"context"
	"fmt"
	"strings"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/retry"
)

type allocation struct {
	login *remote.Host
	id    string
}

type allocationState struct{ id, name, reason, nodes string }

func (a allocation) state(ctx context.Context) (allocationState, error) {
	out, err := a.login.Output(ctx, "scontrol", "--oneliner", "show", "job", a.id)
	fields := map[string]string{}
	for field := range strings.FieldsSeq(out) {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = value
	}
	state := allocationState{a.id, fields["JobState"], fields["Reason"], fields["NodeList"]}
	return state, err
}

// settled waits out COMPLETING, which hides for a while what ended a job.
func (a allocation) settled(ctx context.Context) (allocationState, error) {
	for deadline := time.Now().Add(2 * time.Minute); ; {
		state, err := a.state(ctx)
		if err != nil || state.name != "COMPLETING" || time.Now().After(deadline) || retry.Sleep(ctx, time.Second) != nil {
			return state, err
		}
	}
}

// ended says how Slurm ended the job, if it did.
func (s allocationState) ended() error {
	switch s.name {
	case "PENDING", "CONFIGURING", "RUNNING":
		return nil
	case "TIMEOUT", "DEADLINE":
		return job.Halt{Status: record.Timeout, Reason: fmt.Sprintf("Slurm job %s reached its time limit", s.id)}
	case "PREEMPTED":
		return fmt.Errorf("job %s was preempted in Slurm", s.id)
	case "NODE_FAIL":
		return fmt.Errorf("a node of Slurm job %s failed", s.id)
	}
	return fmt.Errorf("job %s was ended in Slurm: %s", s.id, s.name)
}
