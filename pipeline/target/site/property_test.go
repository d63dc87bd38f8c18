package site_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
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

// event is a record, as the docs describe it.
type event struct {
	Kind  string
	Build site.Build
	Files []struct{ Name, Variant string }
	Yank  site.Yank
}

func events(t testing.TB, s site.Site) map[string]event {
	events := map[string]event{}
	for path := range sitetest.Paths(t, s.Store) {
		if name := strings.TrimPrefix(path, "nightly/"); strings.HasPrefix(name, "records/") {
			var e event
			expect.NoError(t, json.Unmarshal([]byte(get(t, s, name)), &e))
			events[name] = e
		}
	}
	return events
}

// wantOnlyItsOwnRemoved checks which records an operation of a run took from the site.
func wantOnlyItsOwnRemoved(t testing.TB, s site.Site, by site.Build, before map[string]event) {
	after := events(t, s)
	for name, e := range before {
		own := e.Kind != "yanked" && e.Build.Project == by.Project && (!s.Guest || e.Kind != "promoted" && e.Build.Branch == by.Branch)
		if _, stays := after[name]; !stays && !own {
			t.Fatalf("%+v (guest: %t) removed %+v", by, s.Guest, e)
		}
	}
}

// wantNewestInLatest checks that each latest/ lists a wheel of each project's last day with a good promotion, and no other.
func wantNewestInLatest(t testing.TB, s site.Site) {
	all := events(t, s)
	yanked := func(b site.Build, variant string) bool {
		for _, e := range all {
			if y := e.Yank; y.Project == b.Project && y.Version == b.Version && (y.Variant == "" || y.Variant == variant) {
				return true
			}
		}
		return false
	}
	want := map[string]map[string]string{} // a folder and a project, to a wheel's name up to its date
	for _, e := range all {
		for _, f := range e.Files {
			if e.Kind != "promoted" {
				continue
			}
			dir := path.Join("nightly", f.Variant, "latest") + "/"
			if want[dir] == nil {
				want[dir] = map[string]string{}
			}
			if dated, _, _ := strings.Cut(f.Name, "+"); !yanked(e.Build, f.Variant) {
				want[dir][e.Build.Project] = max(want[dir][e.Build.Project], dated)
			}
		}
	}
	for dir, projects := range want {
		var got []string
		for _, link := range sitetest.Links(t, s.Store, dir) {
			dated, _, _ := strings.Cut(path.Base(link), "+")
			got = append(got, dated)
		}
		expect.List(t, got, slices.Sorted(maps.Values(projects))...)
	}
}

func TestAnySequenceKeepsLinksWholeAndLatestPromoted(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		t := drawn{t, rt}
		s, clock := newSite(t), now
		s.KeepDays = rapid.IntRange(0, 4).Draw(rt, "keep-days")
		var runs []sitetest.Run
		passed := map[string]bool{} // the hashes that were ever offered for promotion
		guests := map[string]bool{} // by run
		var latestPages []string    // all that there ever were
		settled := true

		// act lets time pass and runs an operation of a run, which one time in four is killed.
		act := func(r sitetest.Run, operation func(site.Site) error) {
			clock = clock.Add(time.Duration(rapid.IntRange(0, 13).Draw(rt, "hours")) * time.Hour)
			target, before := s, events(t, s)
			if rapid.IntRange(0, 3).Draw(rt, "luck") == 3 {
				target = killedAt(s, rapid.IntRange(1, 30).Draw(rt, "step"))
			}
			if guests[r.Run] {
				target.Guest, target.KeepDays = true, 1
			}
			err := operation(target)
			target.Store = s.Store
			wantOnlyItsOwnRemoved(t, target, r.Build, before)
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
				r = r.Of(t, rapid.SampledFrom([]string{"Demo.Lib", "other"}).Draw(rt, "project"))
				guests[r.Run] = rapid.IntRange(0, 3).Draw(rt, "guest") == 3
				runs = append(runs, r)
				act(r, func(s site.Site) error {
					_, err := s.Stage(t.Context(), r.Build, r.Files, clock)
					return err
				})
			},
			"conclude": func(rt *rapid.T) {
				r := pick()
				v := rapid.SampledFrom([]site.Verdict{promote, fail, {Passed: true}, {Promote: true}}).Draw(rt, "verdict")
				for _, f := range r.Files {
					passed[f.SHA256] = passed[f.SHA256] || v.Passed && v.Promote && !guests[r.Run]
				}
				act(r, func(s site.Site) error {
					_, _, err := s.Conclude(t.Context(), r.Build, v, clock)
					return err
				})
			},
			"yank": func(*rapid.T) {
				r := pick()
				act(r, func(s site.Site) error {
					y, err := s.Find(t.Context(), r.Project, r.Files[len(r.Files)-1].Version)
					if err != nil {
						return err
					}
					return s.Withdraw(t.Context(), y, clock)
				})
			},
			"": func(*rapid.T) {
				sitetest.CheckLinks(t, s.Store)
				wantPresent(t, s, true, latestPages...)
				if settled {
					wantNewestInLatest(t, s)
				}
				for page := range sitetest.Paths(t, s.Store) {
					dir, _ := strings.CutSuffix(page, "index.html")
					if strings.HasSuffix(dir, "/latest/") {
						latestPages = append(latestPages, page)
					} else if !strings.HasSuffix(dir, "/simple/demo-lib/") && !strings.HasSuffix(dir, "/simple/other/") {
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
		wantNewestInLatest(t, s)
	})
}
