package site

import (
	"context"
	"slices"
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

// Latest gives the builds that a latest/ offers, of all projects, newest first.
func (s Site) Latest(ctx context.Context) (latest []Build, _ error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	for _, h := range st.latest() {
		if h.yanked == "" {
			latest = append(latest, h.record.Build)
		}
	}
	return slices.Compact(latest), nil
}
