package call

import (
	"context"
	"errors"

	"nightwheel/pipeline/history"
)

// History gives the last nights that the sites remember. One site is enough, as each has them all.
func (c *Call) History(ctx context.Context, count int) (history.Nights, error) {
	if count < 1 {
		return nil, errors.New("--nights must be at least 1")
	}
	return c.Inspector().History(ctx, count, false).Last(count)
}
