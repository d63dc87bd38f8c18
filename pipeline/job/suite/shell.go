package suite

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/container"
)

// Seat is where a user's shell runs: on a rank, with the variables of a step.
type Seat struct {
	Rank int
	As   plan.Step
}

// Shell starts a job on its own platform, runs its set-up, and puts the caller's terminal in the place of its commands.
func (t Tester) Shell(ctx context.Context, j plan.Job, built build.Result, seat Seat) error {
	e, err := built.ForSuite(ctx, j)
	if err != nil {
		return err
	}
	visit, err := t.launchable(j, built, e)
	if err != nil {
		return err
	}
	visit.Steps = nil
	visit.Visit = &job.Visit{
		Rank: seat.Rank, As: seat.As, Args: images.Shell,
		Console: func(ctx context.Context) (io.ReadWriter, func(), error) { return console(ctx, built.Runtime) },
	}
	_, err = t.Launcher.Run(ctx, t.Runners[j.ID.Platform], visit)
	return err
}

// console reaches the caller's terminal through a container of the engine, since only a container can be lent it.
func console(ctx context.Context, image images.Image) (_ io.ReadWriter, hangUp func(), _ error) {
	callback, err := container.NewCallback()
	if err != nil {
		return nil, nil, err
	}
	ended := make(chan error, 1)
	go func() {
		ended <- image.Console(ctx, callback)
		callback.Close()
	}()
	conn, err := callback.Accept(time.Minute)
	if err != nil {
		return nil, nil, fmt.Errorf("shell needs a terminal, and Dagger's own display on it: %w", cmp.Or(<-ended, err))
	}
	return conn, func() {
		_ = conn.Close()
		<-ended
	}, nil
}
