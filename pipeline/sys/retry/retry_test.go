package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"nightwheel/pipeline/sys/expect"
)

func TestTriesEndWithAnAnswerTheLimitOrTheContext(t *testing.T) {
	busy, refused := errors.New("busy"), errors.New("refused")
	later := After(time.Minute, busy)
	for name, c := range map[string]struct {
		answers []error
		limit   int
		timeout time.Duration
		want    error
		took    time.Duration
	}{
		"a pass":               {[]error{later, nil}, 3, time.Hour, nil, time.Minute},
		"a final error":        {[]error{later, refused}, 3, time.Hour, refused, time.Minute},
		"no pause at the end":  {[]error{later, later, later}, 3, time.Hour, busy, 2 * time.Minute},
		"always one try":       {[]error{later}, 0, time.Hour, busy, 0},
		"an interrupted pause": {[]error{later}, 3, time.Second, busy, time.Second},
		"an ended context":     {[]error{After(0, busy)}, 3, 0, busy, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			start, last := time.Now(), 0
			err := Do(ctx, c.limit, func(n int) error {
				last = n
				return c.answers[n-1]
			})
			expect.Equal(t, name, []any{err, last, time.Since(start)}, []any{c.want, len(c.answers), c.took})
		})
	}
}
