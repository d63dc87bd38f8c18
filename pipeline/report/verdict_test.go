package report

import (
	"reflect"
	"strings"
	"testing"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/plan"
)

func TestJudge(t *testing.T) {
	statuses := []Status{Passed, Skipped, Timeout, Failed, Error, "", "unheard of"}
	strict := []Status{Passed, Failed, Failed, Failed, Error, Error, Error}
	lenient := []Status{Passed, Passed, Passed, Passed, Passed, Passed, Passed}
	for name, c := range map[string]struct {
		set  func(*Run, Status)
		want []Status
	}{
		"build":            {func(r *Run, s Status) { r.Builds[0].Status = s }, strict},
		"required job":     {func(r *Run, s Status) { r.Jobs[0].Status = s }, strict},
		"required hook":    {func(r *Run, s Status) { r.Hooks[0].Status = s }, strict},
		"required publish": {func(r *Run, s Status) { r.Publishes[0].Status = s }, []Status{Passed, Passed, Failed, Failed, Error, Error, Error}},
		"optional job":     {func(r *Run, s Status) { r.Jobs[0].Status, r.Jobs[0].Required = s, false }, lenient},
		"optional hook":    {func(r *Run, s Status) { r.Hooks[0].Status, r.Hooks[0].Required = s, false }, lenient},
		"optional publish": {func(r *Run, s Status) { r.Publishes[0].Status, r.Publishes[0].Required = s, false }, lenient},
		"job in a broken run": {
			func(r *Run, s Status) { r.Jobs[0].Status, r.Errors = s, []string{"no engine"} },
			[]Status{Error, Error, Error, Error, Error, Error, Error},
		},
	} {
		for i, status := range statuses {
			run := goodNight()
			c.set(run, status)
			if run.Judge(); run.Status != c.want[i] {
				t.Errorf("%s that is %q: the run is %s, want %s", name, status, run.Status, c.want[i])
			}
		}
	}
}

func TestOnlyTestedBytesAreProven(t *testing.T) {
	const other = "required job py312/mi355x/unit did not test what lane py312 built"
	for name, c := range map[string]struct {
		spoil func(*Run)
		want  string
	}{
		"all is well":      {func(*Run) {}, ""},
		"job absent":       {func(r *Run) { r.Jobs = r.Jobs[1:] }, "required job py312/mi355x/unit did not run"},
		"job skipped":      {func(r *Run) { r.Jobs[0].Status = Skipped }, "required job py312/mi355x/unit did not pass (skipped)"},
		"one wheel of two": {func(r *Run) { r.Jobs[0].Tested = []string{"aa"} }, other},
		"a wheel more":     {func(r *Run) { r.Jobs[0].Tested = []string{"aa", "bb", "dd"} }, other},
		"another image":    {func(r *Run) { r.Builds[1].Image = "sha256:dd" }, "required job py313/mi355x/ring did not test what lane py313 built"},
		"build failed":     {func(r *Run) { r.Builds[0].Status = Failed }, "lane py312 has no build that passed; " + other},
		"nothing at all":   {func(r *Run) { r.Builds[0].Wheels, r.Jobs[0].Tested = nil, nil }, "lane py312 has no build that passed; " + other},
	} {
		run := goodNight()
		c.spoil(run)
		reasons := run.Unproven([]string{"py312", "py313"}, []plan.JobID{jobID("py312", "unit"), jobID("py313", "ring")})
		if got := strings.Join(reasons, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMergeJoinsPartsAndDropsWhatTheyPublished(t *testing.T) {
	a, b := goodNight(), goodNight()
	a.Jobs, b.Jobs, b.Builds, b.Withheld = a.Jobs[:1], b.Jobs[1:], b.Builds[1:], []string{"a part"}
	got, err := Merge([]*Run{a, b})
	expect.NoError(t, err)
	want := goodNight()
	want.ID, want.Seconds, want.Promoted, want.Install, want.Stages, want.Publishes, want.Hooks = "", 0, false, nil, nil, nil, nil
	if !reflect.DeepEqual(got.clone(), want.clone()) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestMergeNeverLosesAFailure(t *testing.T) {
	for want, spoil := range map[Status]func(*Run){
		Failed: func(r *Run) {
			r.Jobs[0].Status, r.Builds[1] = Timeout, Build{Lane: "py313", Outcome: Outcome{Status: Failed}}
		},
		Error: func(r *Run) { r.Errors = []string{"no engine"} },
	} {
		bad := goodNight()
		spoil(bad)
		for _, runs := range [][]*Run{{goodNight(), bad}, {bad, goodNight()}} {
			merged, err := Merge(runs)
			expect.NoError(t, err)
			if merged.Status != want || len(merged.Jobs) != 2 || merged.Jobs[0].Status != bad.Jobs[0].Status || merged.Builds[1].Status != bad.Builds[1].Status {
				t.Errorf("want %s, got %+v", want, merged)
			}
		}
	}
}

func TestMergeRefusesRunsThatDoNotBelongTogether(t *testing.T) {
	for want, spoil := range map[string]func(*Run){
		"run 2 of 2: it built commit fff": func(r *Run) { r.Commit = "fff" },
		"it built demo_kit 9":             func(r *Run) { r.Version = "9" },
		"uncommitted":                     func(r *Run) { r.Dirty = true },
		"--local":                         func(r *Run) { r.Local = true },
		"swapped":                         func(r *Run) { r.Swapped = map[string]string{"triton": "fff"} },
		`tier "smoke"`:                    func(r *Run) { r.Tier = "smoke" },
		"lane py312 has the hashes [aa]":  func(r *Run) { r.Builds[0].Wheels = r.Builds[0].Wheels[:1] },
		"lane py313 has the hashes [dd]":  func(r *Run) { r.Builds[1].Image = "dd" },
	} {
		other := goodNight()
		spoil(other)
		_, err := Merge([]*Run{goodNight(), other})
		expect.Error(t, err, want)
	}
	_, err := Merge(nil)
	expect.Error(t, err, "no runs")
}
