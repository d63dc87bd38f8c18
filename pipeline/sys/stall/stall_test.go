package stall

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// sitOut waits for a remote that never answers.
func sitOut(t *testing.T, remote string) error {
	ctx, watch := Start(t.Context(), remote)
	defer watch.Stop()
	<-ctx.Done()
	return context.Cause(ctx)
}

func TestTheLimitIsAMinuteSinceTheLastMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, watch := Start(t.Context(), "https://example.com")
		defer watch.Stop()
		for range 100 {
			time.Sleep(59 * time.Second)
			watch.Moved()
		}
		expect.NoError(t, ctx.Err())
		time.Sleep(61 * time.Second)
		expect.Error(t, context.Cause(ctx), "https://example.com was silent for 60 seconds")
	})
}

func TestAStallNamesTheRemoteWithoutItsCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for remote, want := range map[string]string{
			"https://ci:s3@cret@example.com/lib": "https://example.com/lib",
			"https://example.com/lib?key=s3cret": "https://example.com/lib",
			"https://example.com/team@2/lib":     "https://example.com/team@2/lib",
			"git@example.com:team/lib":           "example.com:team/lib",
		} {
			named, _, _ := strings.Cut(sitOut(t, remote).Error(), " ")
			expect.Same(t, named, want)
		}
	})
}

func TestBreakerEndsAfterTwoStallsInARowAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Breaker
		p.Note(sitOut(t, "server"))
		time.Sleep(time.Hour)
		p.Note(sitOut(t, "server"))
		p.Note(errors.New("refused"))
		p.Note(p.last) // one that waited beside it
		expect.NoError(t, p.Err())

		p.Note(sitOut(t, "server"))
		expect.Error(t, p.Err(), "server was silent")
		time.Sleep(limit)
		expect.NoError(t, p.Err())
	})
}
