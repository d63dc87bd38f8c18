package job

import (
	"context"
	"fmt"
	"io"
	"strings"

	"nightwheel/pipeline/job/supervisor"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/logtext"
)

// Visit is a user's shell in a job's container, in place of its commands.
type Visit struct {
	Rank int
	// As is the step whose variables the shell gets.
	As plan.Step
	// Args run the shell. Console connects the user, and hangUp waits until they have left.
	Args    []string
	Console func(context.Context) (_ io.ReadWriter, hangUp func(), _ error)
}

// host opens the shell, also after a set-up that failed: that may be what the user has come for.
func (j *job) host(ctx context.Context, v Visit, setUp error) error {
	console, hangUp, err := v.Console(ctx)
	if err != nil {
		return err
	}
	defer hangUp()

	r := &j.ranks[v.Rank]
	greeting := fmt.Sprintf("This is %s, %s.\n", j.ID, r)
	if setUp != nil {
		last := j.result.LastExit()
		excerpt := logtext.Excerpt(last.Cause, last.Tail)
		greeting += j.Artifacts.Redactor.String(fmt.Sprintf("%s\nThe set-up did not pass: %v\n", excerpt, setUp))
	}
	if v.As.Run != "" {
		greeting += "The shell has the variables of this command:\n" + v.As.Run + "\n"
	}
	_, _ = io.WriteString(console, strings.ReplaceAll(greeting, "\n", "\r\n")) // the shell meets a user who has left
	_, err = r.Run(ctx, supervisor.Command{
		Args: v.Args, Env: j.environment(r, v.As, j.ranks[0].FreePort), Timeout: j.Suite.JobTimeout, Input: console,
	}, console)
	return err
}
