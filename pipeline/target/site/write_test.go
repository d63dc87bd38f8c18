package site_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

// watched is a store that asks before each call.
type watched struct {
	store.Store
	mu     sync.Mutex
	calls  []string
	before func(step int, call string) error
}

func (w *watched) ask(call string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, call)
	if w.before == nil {
		return nil
	}
	return w.before(len(w.calls), call)
}

func (w *watched) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	if err := w.ask("list " + prefix); err != nil {
		return nil, err
	}
	return w.Store.List(ctx, prefix)
}

func (w *watched) Get(ctx context.Context, path string) ([]byte, error) {
	if err := w.ask("get " + path); err != nil {
		return nil, err
	}
	return w.Store.Get(ctx, path)
}

func (w *watched) Put(ctx context.Context, path string, content io.Reader, size int64) error {
	if err := w.ask("put " + path); err != nil {
		return err
	}
	return w.Store.Put(ctx, path, content, size)
}

func (w *watched) Delete(ctx context.Context, path string) error {
	if err := w.ask("delete " + path); err != nil {
		return err
	}
	return w.Store.Delete(ctx, path)
}

func watch(s site.Site, before func(step int, call string) error) (site.Site, *watched) {
	w := &watched{Store: s.Store, before: before}
	s.Store = w
	return s, w
}

var errKilled = errors.New("killed")

func killedAt(s site.Site, last int) site.Site {
	s, _ = watch(s, func(step int, _ string) error {
		if step >= last {
			return errKilled
		}
		return nil
	})
	return s
}

// copies fills a site once, and returns a maker of copies of it.
func copies(t testing.TB, fill func(site.Site)) func() site.Site {
	original := t.TempDir()
	fill(site.Site{Store: store.Folder(original), Channel: "nightly", KeepDays: 30})
	return func() site.Site {
		dir := t.TempDir()
		expect.NoError(t, os.CopyFS(dir, os.DirFS(original)))
		return site.Site{Store: store.Folder(dir), Channel: "nightly", KeepDays: 30}
	}
}

// wantSettled checks that the pages are those that the records give on a site with no pages and no cache.
func wantSettled(t testing.TB, s site.Site) {
	t.Helper()
	sitetest.CheckLinks(t, s.Store)
	clean := s
	clean.Store = store.Folder(t.TempDir())
	pages := func(s site.Site) map[string]string {
		pages := map[string]string{}
		for path := range sitetest.Paths(t, s.Store) {
			if strings.Contains(path, "/index.") {
				pages[path] = get(t, s, strings.TrimPrefix(path, "nightly/"))
			}
		}
		return pages
	}
	for path := range sitetest.Paths(t, s.Store) {
		if name := strings.TrimPrefix(path, "nightly/"); strings.HasPrefix(name, "records/") || strings.HasPrefix(name, "files/") {
			put(t, clean, name, get(t, s, name))
		}
	}
	touch(t, clean, now)
	got, want := pages(s), pages(clean)
	if !maps.Equal(got, want) {
		maps.DeleteFunc(got, func(path, page string) bool { return want[path] == page })
		t.Fatalf("of %d pages that the records give, these differ or are too many: %v", len(want), got)
	}
}

// touch is a write that adds no wheel and prunes nothing.
func touch(t testing.TB, s site.Site, at time.Time) {
	t.Helper()
	_, err := s.Stage(t.Context(), site.Build{Run: "touch", Project: "Demo.Lib", Date: "2000-01-01", Commit: "0"}, nil, at)
	expect.NoError(t, err)
}

func TestAPublishKilledAtAnyStepIsFinishedByTheNextRun(t *testing.T) {
	var expired sitetest.Run
	fresh := copies(t, func(s site.Site) {
		expired = night(t, s, "2026-11-20", "aaaaaaa", promote)
		night(t, s, "2026-11-21", "bbbbbbb", promote)
	})
	killed, rerun := newRun(t, "2026-12-25", "1a2b3c4", "killed"), newRun(t, "2026-12-25", "2b3c4d5", "rerun")
	for step := 1; ; step++ {
		s := fresh()
		err := killed.Publish(t, killedAt(s, step), promote)
		if err == nil {
			t.Logf("a publish has %d steps", step-1)
			return
		}
		if !errors.Is(err, errKilled) {
			t.Fatalf("step %d: %v", step, err)
		}
		sitetest.CheckLinks(t, s.Store)

		expect.NoError(t, rerun.Publish(t, s, promote))
		wantLinks(t, s, "latest/", rerun.Path())
		wantSettled(t, s)

		touch(t, s, now.Add(24*time.Hour))
		wantPresent(t, s, false, expired.Path())
		sizes, err := s.Sizes(t.Context())
		expect.NoError(t, err)
		for path := range sitetest.Paths(t, s.Store) {
			if strings.Contains(path, "/writers/") || strings.HasSuffix(path, ".whl") && sizes[path] == 0 {
				t.Fatalf("step %d: %s is still there a day later", step, path)
			}
		}
	}
}

// The yank's pages equal those from before the promotion, so digests from then must not be believed.
func TestAYankMendsAPromotionThatWasKilledAtAnyStep(t *testing.T) {
	var good sitetest.Run
	bad := newRun(t, "2026-12-25", "bbbbbbb", "bad")
	fresh := copies(t, func(s site.Site) {
		good = night(t, s, "2026-12-24", "aaaaaaa", promote)
		_, err := s.Stage(t.Context(), bad.Build, bad.Files, now)
		expect.NoError(t, err)
	})
	for step, err := 1, errKilled; err != nil; step++ {
		s := fresh()
		_, _, err = killedAt(s, step).Conclude(t.Context(), bad.Build, promote, now)
		expect.NoError(t, s.Yank(t.Context(), bad.Version, "bad", now))
		wantLinks(t, s, "latest/", good.Path())
	}
}

func TestAWholeRunBetweenAnyTwoStepsOfAnother(t *testing.T) {
	var fallback sitetest.Run
	fresh := copies(t, func(s site.Site) {
		night(t, s, "2026-10-31", "ddddddd", promote)
		fallback = night(t, s, "2026-11-01", "aaaaaaa", promote)
	})
	slow, quick := newRun(t, "2026-12-24", "bbbbbbb", "slow"), newRun(t, "2026-12-25", "ccccccc", "quick")
	for at, reached := 1, true; reached; at++ {
		s := fresh()
		reached = false
		paused, _ := watch(s, func(step int, _ string) error {
			if step != at {
				return nil
			}
			reached = true
			return quick.Publish(t, s, promote)
		})
		expect.NoError(t, slow.Publish(t, paused, promote))
		if reached {
			wantLinks(t, s, "latest/", quick.Path())
			wantLinks(t, s, "simple/demo-lib/", fallback.Path(), slow.Path(), quick.Path())
			wantSettled(t, s)
		}
	}
}

func TestWritersAtOnceAllLand(t *testing.T) {
	s := newSite(t)
	night(t, s, "2026-09-30", "ddddddd", promote)
	want := []string{night(t, s, "2026-10-01", "aaaaaaa", promote).Path()}
	var writers sync.WaitGroup
	for day := 20; day < 26; day++ {
		r := newRun(t, fmt.Sprint("2026-12-", day), "1a2b3c4", "")
		want = append(want, r.Path())
		writers.Go(func() {
			if err := r.Publish(t, s, promote); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantLinks(t, s, "simple/demo-lib/", want...)
	wantSettled(t, s)
}

func TestAStaleOrBrokenCacheIsHarmless(t *testing.T) {
	s := newSite(t)
	good := night(t, s, "2026-12-20", "aaaaaaa", promote)
	for i, cache := range []string{get(t, s, "cache.json"), "{", `{"format": 2, "pages": {}}`} {
		bad := night(t, s, fmt.Sprint("2026-12-2", i+1), "bbbbbbb", promote)
		put(t, s, "cache.json", cache)
		expect.NoError(t, s.Yank(t.Context(), bad.Version, "bad", now))
		wantLinks(t, s, "latest/", good.Path())
	}
}

func TestANightCostsTheSameCallsOn30BuildsAsOn300(t *testing.T) {
	var counts []int
	for _, builds := range []int{30, 300} {
		s := newSite(t)
		s.KeepDays = builds
		sitetest.Fill(t, s, builds)
		s, store := watch(s, nil)
		night(t, s, "2026-12-25", "1a2b3c4", promote)
		counts = append(counts, len(store.calls))
		for _, call := range store.calls {
			if strings.HasPrefix(call, "get ") && call != "get nightly/cache.json" {
				t.Errorf("%d builds: %s", builds, call)
			}
		}
	}
	t.Logf("store calls: %d", counts)
	if counts[0] != counts[1] {
		t.Error("the counts differ")
	}
}
