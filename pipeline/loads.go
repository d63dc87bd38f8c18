package pipeline

import (
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
)

// deferredBy names what a lane's install has left for its jobs to load. It is nil only if there was no install.
func deferredBy(installs []record.Job) []string {
	if len(installs) == 0 {
		return nil
	}
	return append([]string{}, installs[0].Deferred...)
}

func (p Pipeline) withInstallsJudged(r results) results {
	r.installs = gate.JudgeInstalls(p.Plan.Required, r.installs, r.jobs)
	return r
}
