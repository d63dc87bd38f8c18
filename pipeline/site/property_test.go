package site_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/site"
	"nightwheel/pipeline/site/sitetest"
)

// TestMain fixes the seed; -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "20261225"), flag.Set("rapid.checks", "20")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// drawn reports failures to rapid, so that it can shrink them.
type drawn struct {
	testing.TB
	rapid *rapid.T
}

func (d drawn) Fatal(args ...any)                 { d.rapid.Fatal(args...) }
func (d drawn) Fatalf(format string, args ...any) { d.rapid.Fatalf(format, args...) }

func TestAnySequenceKeepsLinksWholeAndLatestPromoted(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		t := drawn{t, rt}
		s, clock := newSite(t), now
		s.KeepDays = rapid.IntRange(0, 4).Draw(rt, "keep-days")
		var runs []sitetest.Run
		passed := map[string]bool{} // the hashes that were ever offered for promotion
		settled := true

		// act lets time pass and runs an operation, which one time in four is killed.
		act := func(operation func(site.Site) error) {
			clock = clock.Add(time.Duration(rapid.IntRange(0, 13).Draw(rt, "hours")) * time.Hour)
			target := s
			if rapid.IntRange(0, 3).Draw(rt, "luck") == 3 {
				target = killedAt(s, rapid.IntRange(1, 30).Draw(rt, "step"))
			}
			err := operation(target)
			if !errors.Is(err, errKilled) && !errors.Is(err, site.ErrNoSuchBuild) {
				expect.NoError(t, err)
			}
			settled = settled && !errors.Is(err, errKilled)
		}
		pick := func() sitetest.Run {
			if len(runs) == 0 {
				rt.Skip("nothing is staged")
			}
			return runs[rapid.IntRange(0, len(runs)-1).Draw(rt, "run")]
		}

		rt.Repeat(map[string]func(*rapid.T){
			"stage": func(rt *rapid.T) {
				r := newRun(t, fmt.Sprint("2026-12-", rapid.IntRange(10, 19).Draw(rt, "day")),
					rapid.SampledFrom([]string{"aaaaaaa", "bbbbbbb"}).Draw(rt, "commit"),
					rapid.SampledFrom([]string{"these", "those"}).Draw(rt, "bytes"),
					rapid.SampledFrom([][]string{{""}, {"cu128"}, {"", "cu128"}}).Draw(rt, "variants")...)
				r.Branch = rapid.SampledFrom([]string{"main", "main/fix", ""}).Draw(rt, "branch")
				runs = append(runs, r)
				act(func(s site.Site) error {
					_, err := s.Stage(t.Context(), r.Build, r.Files, clock)
					return err
				})
			},
			"conclude": func(rt *rapid.T) {
				r := pick()
				v := rapid.SampledFrom([]site.Verdict{promote, fail, {Passed: true}, {Promote: true}}).Draw(rt, "verdict")
				for _, f := range r.Files {
					passed[f.SHA256] = passed[f.SHA256] || v.Passed && v.Promote
				}
				act(func(s site.Site) error {
					_, _, err := s.Conclude(t.Context(), r.Build, v, clock)
					return err
				})
			},
			"yank": func(*rapid.T) {
				version := pick().Files[0].Version
				act(func(s site.Site) error { return s.Yank(t.Context(), version, "broken", clock) })
			},
			"": func(*rapid.T) {
				sitetest.CheckLinks(t, s.Store)
				for page := range sitetest.Paths(t, s.Store) {
					dir, _ := strings.CutSuffix(page, "index.html")
					if !strings.HasSuffix(dir, "/latest/") && !strings.HasSuffix(dir, "/simple/demo-lib/") {
						continue
					}
					for _, link := range sitetest.Links(t, s.Store, dir) {
						if !passed[strings.Split(link, "/")[2]] {
							t.Fatalf("%s lists %s, which was not promoted", dir, link)
						}
					}
				}
			},
		})
		if !settled || len(runs) == 0 {
			touch(t, s, clock)
		}
		wantSettled(t, s)
	})
}
