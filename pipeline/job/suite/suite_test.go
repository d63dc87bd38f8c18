package suite

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestAJobStartsAnewOnlyIfItsMachineryFailedFirst(t *testing.T) {
	// The job's status comes before those of its commands.
	job := func(statuses ...record.Status) record.Job {
		j := record.Job{Outcome: record.Outcome{Status: statuses[0]}}
		for _, status := range statuses[1:] {
			j.Commands = append(j.Commands, record.Command{Outcome: record.Outcome{Status: status}})
		}
		return j
	}
	for name, c := range map[string]struct {
		job  record.Job
		want bool
	}{
		"no host came up":               {job(record.Error), true},
		"a rank was lost":               {job(record.Error, record.Passed, record.Error, record.Skipped), true},
		"a test failed before the loss": {job(record.Error, record.Failed, record.Error), false},
		"a test hung before the loss":   {job(record.Error, record.Timeout, record.Error), false},
		"a test failed":                 {job(record.Failed, record.Failed), false},
		"the queue was too long":        {job(record.Timeout), false},
		"no GPU":                        {job(record.Skipped), false},
		"a pass":                        {job(record.Passed, record.Passed), false},
	} {
		expect.Equal(t, name, machineryFailed(c.job), c.want)
	}
}
