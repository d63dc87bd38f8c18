package images

import (
	"sync"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestARunClearsTheSharedVolumeOnce(t *testing.T) {
	e := newEngine(t)
	image := Image{Container: e}
	for _, run := range []string{"first", "second"} {
		e.compile(t, objects("old", 200)...)
		var group sync.WaitGroup
		for _, lane := range objects("lane", 4) {
			group.Go(func() {
				cache, err := image.OpenCache(t.Context(), "kern", lane, run, true)
				expect.Same(t, []any{cache.Generation, err}, []any{run, nil})
				expect.Equal(t, "misses", e.compile(t, lane), 1)
			})
		}
		group.Wait()
		expect.List(t, filesIn(t, e.compiler("objects/a")), objects("lane", 4)...)
	}
	cache, err := image.OpenCache(t.Context(), "kern", "lane0", "third", false)
	expect.Same(t, []any{cache.Generation, err}, []any{"second", nil})
	room, err := image.Measure(t.Context(), cache, "third")
	expect.Same(t, []any{room.Held < 3*objectSize, room.Shared >= 4*objectSize, err}, []any{true, true, nil})
}
