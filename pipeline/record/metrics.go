package record

import (
	"fmt"
	"maps"
	"slices"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/sys/words"
)

// Regression is the reason for which points fail their job, if any do.
func Regression(points []metric.Point) string {
	failing := metric.Regressions(points)
	if len(failing) == 0 {
		return ""
	}
	worst := failing[0]
	return worst.Account() + words.When(len(worst.Samples) > 1, fmt.Sprintf(", measured %d times", len(worst.Samples))) +
		words.When(len(failing) > 1, fmt.Sprintf("; %d more series regressed", len(failing)-1))
}

// Unwritten is the reason for which a job fails that has not written these metrics files.
func Unwritten(globs []string) string {
	return fmt.Sprintf("no command wrote results into the metrics file %s: have one write it in the working folder, or mend the suite's metrics", words.Commas(globs...))
}

func (j Job) accepts() bool {
	return j.Accepted != "" || slices.ContainsFunc(j.Metrics, func(p metric.Point) bool { return p.Accepted != "" })
}

// Metrics gives a lane's points, with those of a suite's shards together.
func (r *Run) Metrics(lane string) metric.BySuite {
	night := metric.BySuite{}
	for _, j := range r.Jobs {
		if name := j.Whole().InLane(); j.Lane == lane && len(j.Metrics) > 0 {
			night[name] = metric.Worst(append(night[name], j.Metrics...))
		}
	}
	return night
}

// Vanished warns of the series of the last promoted night that a suite has passed without, on the same GPUs.
func (r *Run) Vanished() (warnings []string) {
	for _, build := range r.Builds {
		tonight := r.Metrics(build.Lane)
		for _, suite := range slices.Sorted(maps.Keys(build.Baselines)) {
			jobs := slices.DeleteFunc(slices.Clone(r.Jobs), func(j Job) bool { return j.Lane != build.Lane || j.Whole().InLane() != suite })
			if len(jobs) == 0 || len(jobs) < jobs[0].Sharding.Of || slices.ContainsFunc(jobs, func(j Job) bool { return j.Status != Passed && j.Reason != NothingLeft }) {
				continue
			}
			var gone []string
			for _, e := range build.Baselines[suite] {
				alike := len(tonight[suite]) == 0 || slices.ContainsFunc(tonight[suite], func(p metric.Point) bool { return p.GPU == e.GPU })
				if e.Current && alike && !slices.ContainsFunc(tonight[suite], func(p metric.Point) bool { return p.Series == e.Series }) {
					gone = append(gone, e.String())
				}
			}
			if len(gone) > 0 {
				warnings = append(warnings, fmt.Sprintf("%s/%s no longer measures %s, as it did on the last promoted night", build.Lane, suite, words.Few(8, gone)))
			}
		}
	}
	return warnings
}

// TooNoisy warns of the series that max-regression does not guard as the config asks.
func (r *Run) TooNoisy() (warnings []string) {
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
