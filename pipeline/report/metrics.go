package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"nightwheel/pipeline/metric"
	"nightwheel/pipeline/words"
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
func (r *Run) Metrics(lane string) metric.Night {
	night := metric.Night{}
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
			if len(jobs) == 0 || len(jobs) < jobs[0].Share.Of || slices.ContainsFunc(jobs, func(j Job) bool { return j.Status != Passed && j.Reason != NothingLeft }) {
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

func (r *Run) tabulateMetrics(p *page) {
	const most = 100
	type row struct {
		metric.Point
		job string
	}
	var all []row
	for _, j := range r.Jobs {
		for _, point := range j.Metrics {
			all = append(all, row{point, j.Whole().String()})
		}
	}
	if len(all) == 0 {
		return
	}
	slices.SortStableFunc(all, func(a, b row) int { return cmp.Compare(math.Abs(b.Loss()), math.Abs(a.Loss())) })
	var rows [][]string
	for _, m := range all[:min(len(all), most)] {
		b := m.Baseline
		rows = append(rows, []string{
			name(m.job), literal(m.String(), maxNote), name(m.Show(m.Value)), words.When(b.Nights > 0, name(m.Show(b.Value))), m.Change(),
			words.When(b.Nights >= metric.Enough, fmt.Sprintf("±%.1f%%", 100*b.Noise)),
			words.Join("; ", words.When(m.Regressed, "regression"), words.Prefixed("accepted: ", literal(m.Accepted, maxNote)),
				words.When(m.Noisy, "too noisy to judge"),
				words.When(b.Nights < metric.Enough, fmt.Sprintf("too little history: %d of %d nights", b.Nights, metric.Enough))),
		})
	}
	p.add("### Metrics")
	p.table([]string{"job", "series", "tonight", "baseline", "change", "noise", "notes"}, rows)
	if len(all) > most {
		p.addf("And %d more with smaller changes, in run.json.", len(all)-most)
	}
	if slices.ContainsFunc(all, func(m row) bool { return m.Regressed }) {
		p.add("If the change is intended, run again with `--accept-regression=REASON`.")
	}
}
