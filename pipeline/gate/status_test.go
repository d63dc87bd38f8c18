package gate_test

import (
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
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
			if gate.Judge(run); run.Status != c.want[i] {
				t.Errorf("%s that is %q: the run is %s, want %s", name, status, run.Status, c.want[i])
			}
		}
	}
}
