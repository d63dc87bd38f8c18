package bisect

import (
	"regexp"
	"slices"

	"nightwheel/pipeline/record"
)

// A failure is the way in which a probe failed. It tells a test that fails from one that the commit does not have.
type failure struct {
	command string
	// symptoms are the names of the failed cases, or else the first error.
	symptoms []string
}

// volatile matches the words of an error that change from run to run: figures, and temporary paths.
var volatile = regexp.MustCompile(`\S*(\d|/tmp/)\S*`)

// failure describes a run that judge has found bad for that reason.
func (a Aim) failure(run *record.Run, why string) failure {
	job, _ := a.job(run)
	command, _ := job.FirstBroken()
	switch {
	case job.Status == record.Timeout: // a hang is not always caught in the same place
		return failure{command.Name, []string{string(record.Timeout)}}
	case job.Cases != nil && len(job.Cases.Failed) > 0:
		return failure{command.Name, job.Cases.Failed}
	}
	return failure{command.Name, []string{volatile.ReplaceAllString(why, "")}}
}

// includes reports whether f shows all that sought does.
func (f failure) includes(sought failure) bool {
	absent := func(symptom string) bool { return !slices.Contains(f.symptoms, symptom) }
	return f.command == sought.command && !slices.ContainsFunc(sought.symptoms, absent)
}
