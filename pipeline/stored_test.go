package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/pages"
)

// Each folder of testdata/stored has what that commit's module wrote, and must never change: the artifacts of a red
// night, with a site that also has a promoted night and a yanked one. That of 7b07044 has a release too.
func TestWhatEarlierReleasesHaveStoredOpensWhole(t *testing.T) {
	for release, health := range map[string][]string{"9f9440a": nil, "7b07044": {"2026-12-22", "2026-12-21", "2026-12-20"}} {
		dir := t.TempDir()
		expect.NoError(t, os.CopyFS(dir, os.DirFS("../testdata/stored/"+release)))
		config, err := os.ReadFile(dir + "/nightwheel.toml")
		expect.NoError(t, err)
		wheels, _ := filepath.Glob(dir + "/site/*/files/*/*")

		w := newWorld(t, string(config)).from(dir)
		w.Facts.Date, w.Facts.Commit, w.Facts.Version = w.stored.Date, w.stored.Commit, w.stored.Version
		w.Facts.Publish, w.Facts.HasSite = false, true
		w.points = []metric.Point{{Series: metric.Series{Name: "ring", Unit: "GB/s", Higher: true}, Value: 100}}
		p := w.pipeline(work.Rerun)
		p.Site = pages.NewOwn(dir+"/site", "", target.Means{RunID: "rerun", Identity: "kern", Plan: p.Plan})

		earlier := p.History(t.Context(), 9, false)
		expect.NoError(t, earlier.Err())
		expect.Equal(t, release+": the health page", dates(earlier.OnSites().Reported()), health)
		promoted := lists.Filter(earlier.OnSites(), func(n history.Night) bool { return n.Promoted })
		expect.Equal(t, release+": promotions", dates(promoted), []string{"2026-12-21", "2026-12-20"})
		// The first release recorded no lanes, so the lists pick all tests once.
		notYanked := words.When(health != nil, promoted[1].Commit)
		expect.Equal(t, release+": the previous commit", earlier.Previous(t.Context(), "a", w), notYanked)
		expect.Equal(t, release+": a list that was empty", w.stored.Jobs[1].HadNothingToRun(), true)
		expect.Equal(t, release+": baselines", len(earlier.Baselines("a", nil)) > 0, health != nil)

		run := p.Run(t.Context()).Record
		expect.Equal(t, release, []any{run.Status, run.Promoted, jobOf(run, "a/local/unit").Flaky}, []any{record.Passed, true, true})
		expect.List(t, w.called("build"))
		latest, err := os.ReadFile(dir + "/site/nightly/latest/index.html")
		expect.NoError(t, err)
		expect.Contains(t, string(latest), run.Builds[0].Wheels[0].SHA256)
		left, _ := filepath.Glob(dir + "/site/*/files/*/*")
		expect.List(t, left, wheels...)

		built, err := stored.ReadWheels(dir + "/dist")
		expect.NoError(t, err)
		expect.Same(t, built.Builds[0].Wheels, run.Builds[0].Wheels)
	}
}

func dates(nights history.Nights) (all []string) {
	for _, night := range nights {
		all = append(all, night.Date)
	}
	return all
}
