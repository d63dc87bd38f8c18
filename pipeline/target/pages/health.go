package pages

import (
	"context"
	"time"

	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/sys/store"
)

func (h hosted) book(files store.Store) health.Book {
	return health.Book{Store: files, Dir: h.settings.HealthDir(), Details: h.details}
}

// Nights gives none for a site that is to have no health page.
func (h hosted) Nights(ctx context.Context, count int) (nights health.Nights, err error) {
	if !h.health {
		return nil, nil
	}
	err = h.host.View(ctx, func(files store.Store) (err error) {
		nights, err = h.book(files).Recent(ctx, count)
		return err
	})
	return nights, err
}

// AddNight also has the install page link to a health page that is new.
func (h hosted) AddNight(ctx context.Context, night health.Night) error {
	if !h.health {
		return nil
	}
	return h.host.Update(ctx, "Record the night of "+night.Date, func(files store.Store) error {
		first, err := h.book(files).Add(ctx, night)
		if err == nil && first {
			err = h.in(files).Refresh(ctx, time.Now())
		}
		return err
	})
}
