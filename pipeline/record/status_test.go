package record_test

import (
	"reflect"
	"testing"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
	"nightwheel/pipeline/sys/expect"
)

func TestJudge(t *testing.T) {
	statuses := []record.Status{record.Passed, record.Skipped, record.Timeout, record.Failed, record.Error, "", "unheard of"}
	strict := []record.Status{record.Passed, record.Failed, record.Failed, record.Failed, record.Error, record.Error, record.Error}
	lenient := []record.Status{record.Passed, record.Passed, record.Passed, record.Passed, record.Passed, record.Passed, record.Passed}
	for name, c := range map[string]struct {
		set  func(*record.Run, record.Status)
		want []record.Status
	}{
		"build":            {func(r *record.Run, s record.Status) { r.Builds[0].Status = s }, strict},
		"required job":     {func(r *record.Run, s record.Status) { r.Jobs[0].Status = s }, strict},
		"required hook":    {func(r *record.Run, s record.Status) { r.Hooks[0].Status = s }, strict},
		"required publish": {func(r *record.Run, s record.Status) { r.Publishes[0].Status = s }, []record.Status{record.Passed, record.Passed, record.Failed, record.Failed, record.Error, record.Error, record.Error}},
		"optional job":     {func(r *record.Run, s record.Status) { r.Jobs[0].Status, r.Jobs[0].Required = s, false }, lenient},
		"optional hook":    {func(r *record.Run, s record.Status) { r.Hooks[0].Status, r.Hooks[0].Required = s, false }, lenient},
		"optional publish": {func(r *record.Run, s record.Status) { r.Publishes[0].Status, r.Publishes[0].Required = s, false }, lenient},
		"job in a broken run": {
			func(r *record.Run, s record.Status) { r.Jobs[0].Status, r.Errors = s, []string{"no engine"} },
			[]record.Status{record.Error, record.Error, record.Error, record.Error, record.Error, record.Error, record.Error},
		},
	} {
		for i, status := range statuses {
			run := recordtest.GoodNight()
			c.set(run, status)
			if run.Judge(); run.Status != c.want[i] {
				t.Errorf("%s that is %q: the run is %s, want %s", name, status, run.Status, c.want[i])
			}
		}
	}
}

func TestMergeJoinsPartsAndDropsWhatTheyPublished(t *testing.T) {
	a, b := recordtest.GoodNight(), recordtest.GoodNight()
	a.Jobs, b.Jobs, b.Builds, b.Withheld = a.Jobs[:1], b.Jobs[1:], b.Builds[1:], []string{"a part"}
	got, err := record.Merge([]*record.Run{a, b})
	expect.NoError(t, err)
	want := recordtest.GoodNight()
	want.ID, want.Seconds, want.Promoted, want.Install, want.Stages, want.Publishes, want.Hooks = "", 0, false, nil, nil, nil, nil
	if !reflect.DeepEqual(record.Clone(got), record.Clone(want)) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestMergeNeverLosesAFailure(t *testing.T) {
	for want, spoil := range map[record.Status]func(*record.Run){
		record.Failed: func(r *record.Run) {
			r.Jobs[0].Status, r.Builds[1] = record.Timeout, record.Build{Lane: "py313", Outcome: record.Outcome{Status: record.Failed}}
		},
		record.Error: func(r *record.Run) { r.Errors = []string{"no engine"} },
	} {
		bad := recordtest.GoodNight()
		spoil(bad)
		for _, runs := range [][]*record.Run{{recordtest.GoodNight(), bad}, {bad, recordtest.GoodNight()}} {
			merged, err := record.Merge(runs)
			expect.NoError(t, err)
			if merged.Status != want || len(merged.Jobs) != 2 || merged.Jobs[0].Status != bad.Jobs[0].Status || merged.Builds[1].Status != bad.Builds[1].Status {
				t.Errorf("want %s, got %+v", want, merged)
			}
		}
	}
}

func TestMergeRefusesRunsThatDoNotBelongTogether(t *testing.T) {
	for want, spoil := range map[string]func(*record.Run){
		"run 2 of 2: it built commit fff": func(r *record.Run) { r.Commit = "fff" },
		"it built demo_kit 9":             func(r *record.Run) { r.Version = "9" },
		"uncommitted":                     func(r *record.Run) { r.Dirty = true },
		"--local":                         func(r *record.Run) { r.Local = true },
		"swapped":                         func(r *record.Run) { r.Swapped = map[string]string{"triton": "fff"} },
		`tier "smoke"`:                    func(r *record.Run) { r.Tier = "smoke" },
		"lane py312 has the hashes [aa]":  func(r *record.Run) { r.Builds[0].Wheels = r.Builds[0].Wheels[:1] },
		"lane py313 has the hashes [dd]":  func(r *record.Run) { r.Builds[1].Image = "dd" },
	} {
		other := recordtest.GoodNight()
		spoil(other)
		_, err := record.Merge([]*record.Run{recordtest.GoodNight(), other})
		expect.Error(t, err, want)
	}
	_, err := record.Merge(nil)
	expect.Error(t, err, "no runs")
}

func TestMergeKeepsApartJobsThatShareOnlyAName(t *testing.T) {
	other := recordtest.GoodNight()
	other.Jobs[0].Definition.Commands = plan.Part{Digest: "other"}
	merged, err := record.Merge([]*record.Run{recordtest.GoodNight(), other, recordtest.GoodNight()})
	expect.NoError(t, err)
	expect.Same(t, len(merged.Jobs), 3)
}

func TestMergeTakesTheNameThatOnlyOneRunKnew(t *testing.T) {
	unnamed := recordtest.GoodNight()
	unnamed.Project = ""
	merged, err := record.Merge([]*record.Run{unnamed, recordtest.GoodNight(), unnamed})
	expect.NoError(t, err)
	expect.Same(t, merged.Project, "demo_kit")
}
