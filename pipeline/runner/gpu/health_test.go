package gpu

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"nightwheel/pipeline/sys/expect"
)

// The answer races with the script's wait for it, so the test asks often, on a busy machine.
func TestAQuickAnswerEndsTheWaitForTheDriver(t *testing.T) {
	const limit = time.Minute
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	noGPUs := func(ctx context.Context, args []string) ([]byte, int, error) {
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Dir, command.Env = dir, append(command.Environ(), "NIGHTWHEEL_SYSFS="+dir, "NIGHTWHEEL_DEV="+dir)
		out, err := command.Output()
		return out, 0, err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for range 400 {
		group.Go(func() error {
			_, err := Examine(ctx, "amd", noGPUs, nil, limit)
			return err
		})
	}
	expect.NoError(t, group.Wait())
}
