package gate

import (
	"fmt"
	"maps"
	"slices"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// reviewMetrics holds each job that passed against its lane's baselines.
// One that ran in another call may have had fewer.
func reviewMetrics(p *plan.Plan, builds []record.Build, jobs []record.Job) []record.Job {
	jobs = slices.Clone(jobs)
	baselines, measured := map[string]metric.Baselines{}, map[plan.JobID]plan.Job{}
	for _, build := range builds {
		baselines[build.Lane] = build.Baselines
	}
	for _, planned := range p.AllJobs() {
		if len(planned.Suite.Metrics) > 0 {
			measured[planned.ID] = planned
		}
	}
	for i := range jobs {
		job := &jobs[i]
		if planned, is := measured[job.JobID]; is && job.Status == record.Passed {
			job.Metrics = planned.Judge(baselines[job.Lane]).Review(job.Metrics)
			if reason := record.Regression(job.Metrics); reason != "" {
				fail(job, record.Failed, reason+"; it ran without this baseline, so rerun it to have it measured again")
			}
		}
	}
	return jobs
}

// vanished warns of the series of the last promoted night that a suite has passed without, on the same GPUs.
func vanished(r *record.Run) (warnings []string) {
	for _, build := range r.Builds {
		for _, suite := range slices.Sorted(maps.Keys(build.Baselines)) {
			isOwn := func(j record.Job) bool { return j.Lane == build.Lane && j.Whole().InLane() == suite }
			jobs, tonight := lists.Filter(r.Jobs, isOwn), r.Metrics(build.Lane)[suite]
			if len(jobs) == 0 || !isWholeAndPassed(jobs, jobs[0].Sharding.Of) {
				continue
			}
			var gone []string
			for _, e := range build.Baselines[suite] {
				alike := len(tonight) == 0 || slices.ContainsFunc(tonight, func(p metric.Point) bool { return p.GPU == e.GPU })
				if e.Current && alike && !slices.ContainsFunc(tonight, func(p metric.Point) bool { return p.Series == e.Series }) {
					gone = append(gone, e.String())
				}
			}
			if len(gone) > 0 {
				warnings = append(warnings, fmt.Sprintf("%s/%s no longer measures %s, as it did on the last promoted night",
					build.Lane, suite, words.Few(8, gone)))
			}
		}
	}
	return warnings
}

// tooNoisy warns of the series that max-regression does not guard as the config asks.
func tooNoisy(r *record.Run) (warnings []string) {
	for _, j := range r.Jobs {
		var noisy []string
		for _, p := range j.Metrics {
			if p.Noisy {
				noisy = append(noisy, fmt.Sprintf("%s (±%.0f%%)", p, 100*p.Baseline.Noise))
			}
		}
		if len(noisy) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: too noisy to judge by max-regression: %s; "+
				"only a loss beyond the noise, or by a factor of two, fails it; measure for longer, or on a quieter host",
				j, words.Few(8, noisy)))
		}
	}
	return warnings
}
