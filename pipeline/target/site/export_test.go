package site

import (
	"context"
	"time"
)

// Yank withdraws a typed version of any project, as the yank function does on one site.
func (s Site) Yank(ctx context.Context, typed, reason string, now time.Time) error {
	y, err := s.Find(ctx, "", typed)
	if err != nil {
		return err
	}
	y.Reason = reason
	return s.Withdraw(ctx, y, now)
}
