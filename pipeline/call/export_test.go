package call

import (
	"context"
	"time"

	"nightwheel/pipeline"
)

// Keeping gives the call's keeper, and what ends it as Run does.
func (c *Call) Keeping(ctx context.Context) (pipeline.Keeper, func() error) {
	k := c.newKeeper(ctx)
	return k, func() error {
		k.stop()
		return k.finish()
	}
}

// CacheDeadline is that of the call's remote cache.
func (c *Call) CacheDeadline() time.Time { return c.remote.Deadline }
