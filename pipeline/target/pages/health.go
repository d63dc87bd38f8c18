package pages

import (
	"context"
	"time"

	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/target/site"
)

func (h hosted) book(store site.Store) health.Book {
	return health.Book{Store: store, Dir: h.settings.HealthDir(), Details: h.details}
}

// Nights gives none for a site that is to have no health page.
func (h hosted) Nights(ctx context.Context, count int) (nights health.Nights, err error) {
	if !h.health {
		return nil, nil
	}
	err = h.host.View(ctx, func(store site.Store) (err error) {
		nights, err = h.book(store).Recent(ctx, count)
		return err
	})
	return nights, err
}

// AddNight also has the install page link to a health page that is new.
func (h hosted) AddNight(ctx context.Context, night health.Night) error {
	if !h.health {
		return nil
	}
	return h.host.Update(ctx, "Record the night of "+night.Date, func(store site.Store) error {
		first, err := h.book(store).Add(ctx, night)
		if err == nil && first {
			err = h.in(store).Refresh(ctx, time.Now())
		}
		return err
	})
}
