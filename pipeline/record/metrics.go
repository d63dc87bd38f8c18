package record

import (
	"fmt"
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
	return fmt.Sprintf("no command wrote results into the metrics file %s: "+
		"have one write it in the working folder, or mend the suite's metrics", words.Commas(globs...))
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
