package backend

import (
	"fmt"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

// BenchmarkNight stages, promotes and prunes one build, each night from a new host as a run does.
func BenchmarkNight(b *testing.B) {
	for _, kind := range []struct {
		name  string
		start func(*testing.B) func() store.Host
	}{
		{"folder", func(b *testing.B) func() store.Host {
			files := store.Folder(b.TempDir())
			return func() store.Host { return store.Direct(files) }
		}},
		{"git", func(b *testing.B) func() store.Host {
			r := newRemote(b)
			return func() store.Host { return r.host(GitOptions{MaxSiteSize: 1e9}) }
		}},
		{"s3", func(b *testing.B) func() store.Host {
			o := startMinIO(b)
			return func() store.Host { return s3(b, o) }
		}},
	} {
		for _, builds := range []int{30, 300} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, builds), func(b *testing.B) {
				newHost := kind.start(b)
				update := func(host store.Host, change func(site.Site) error) {
					expect.NoError(b, host.Update(b.Context(), "Publish", func(files store.Store) error {
						return change(site.Site{Store: files, Channel: "nightly", KeepDays: builds})
					}))
				}
				update(newHost(), func(s site.Site) error {
					sitetest.Fill(b, s, builds)
					return nil
				})
				for date := sitetest.Now; b.Loop(); date = date.AddDate(0, 0, 1) {
					host, r := newHost(), sitetest.NewRun(b, date.Format(time.DateOnly), "1a2b3c4", "")
					update(host, func(s site.Site) error {
						_, err := s.Stage(b.Context(), r.Build, r.Files, date)
						return err
					})
					update(host, func(s site.Site) error {
						_, _, err := s.Conclude(b.Context(), r.Build, sitetest.Promote, date)
						return err
					})
				}
			})
		}
	}
}
