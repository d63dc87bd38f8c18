package backend

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

func nightly(files store.Store) site.Site {
	return site.Site{Store: files, Channel: "nightly", KeepDays: 30}
}

func publish(t testing.TB, host store.Host, r sitetest.Run) error {
	return host.Update(t.Context(), "Publish "+r.Date, func(files store.Store) error {
		return r.Publish(t, nightly(files), sitetest.Promote)
	})
}

// night publishes a new build.
func night(t testing.TB, host store.Host, date string) sitetest.Run {
	t.Helper()
	r := sitetest.NewRun(t, date, "1a2b3c4", date)
	expect.NoError(t, publish(t, host, r))
	return r
}

// wantOffered checks that every link resolves, and that the index has these builds alone.
func wantOffered(t *testing.T, host store.Host, runs ...sitetest.Run) {
	t.Helper()
	var want []string
	for _, r := range runs {
		want = append(want, r.Path())
	}
	expect.NoError(t, host.View(t.Context(), func(files store.Store) error {
		sitetest.CheckLinks(t, files)
		if got := sitetest.Links(t, files, "nightly/simple/demo-lib/"); !slices.Equal(got, want) {
			return fmt.Errorf("the index has %q, want %q", got, want)
		}
		return nil
	}))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
	if strings.Contains(err.Error(), secret) {
		t.Fatalf("the secret is in %v", err)
	}
}

const user, secret = "publisher", "an-open-sesame"

// publishAtOnce lets three writers, each with a host of its own, race.
func publishAtOnce(t *testing.T, newHost func() store.Host) {
	var runs []sitetest.Run
	var writers sync.WaitGroup
	for _, date := range []string{"2026-12-23", "2026-12-24", "2026-12-25"} {
		host, r := newHost(), sitetest.NewRun(t, date, "1a2b3c4", date)
		runs = append(runs, r)
		writers.Go(func() {
			if err := publish(t, host, r); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantOffered(t, newHost(), runs...)
}
