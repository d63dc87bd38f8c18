package fleet

import (
	"context"
	"fmt"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/progress"
)

// Hold waits until no other run has the host, and removes what an earlier one left. It gives the label for
// the job's containers. Jobs that each keep to a share of the GPUs hold a host together.
func (f Fleet) Hold(ctx context.Context, h Host, j plan.Job, share bool, undo *runner.CleanUp) (label string, err error) {
	_, done := progress.Start(ctx, f.Redactor, "wait for "+h.Name)
	defer done(&err)
	label, mode := "nightwheel=ssh", "--exclusive"
	if share {
		label, mode = "nightwheel="+f.RunID, "--shared"
	}
	hold := holdScript.OnHost(f.Platform.Runtime, label, mode, Seconds(f.Platform.LinkTimeout), Seconds(runner.WindDown(j)))
	holder, _, err := h.Hold(ctx, hold...)
	if err != nil {
		return "", fmt.Errorf("take %s: %w", h.Name, err)
	}
	undo.Add(func() { holder.Finish(2 * runner.WindDown(j)) })
	return label, nil
}
