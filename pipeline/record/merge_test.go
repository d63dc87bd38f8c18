package record_test

import (
	"errors"
	"reflect"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
	"nightwheel/pipeline/sys/expect"
)

func TestMergeJoinsPartsAndDropsWhatTheyPublished(t *testing.T) {
	a, b := recordtest.GoodNight(), recordtest.GoodNight()
	a.Jobs, b.Jobs, b.Builds, b.Withheld = a.Jobs[:1], b.Jobs[1:], b.Builds[1:], []string{"a part"}
	got, err := record.Merge([]*record.Run{a, b})
	expect.NoError(t, err)
	gate.Judge(got)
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
			gate.Judge(merged)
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
		expect.Error(t, errors.Join(err, other.Unfit()), want)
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
