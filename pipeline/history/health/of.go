// Package health keeps a project's nights on its site for a year, and shows them: as a page, a badge and a grid.
package health

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

const (
	// format is the number of a night's format.
	format    = 1
	maxFlaky  = 50
	maxCauses = 20
	maxText   = history.MaxText
)

func line(text string) string { return logtext.Line(text, maxText) }

// Of makes a night of a record that has no secrets left.
func Of(run *record.Run, link string, ended time.Time) history.Night {
	n := history.Night{
		Format: format, ID: cmp.Or(slices.Concat([]string{run.Night}, run.RerunOf, []string{run.ID})...),
		Project: run.Project, Version: run.Version,
		Date: run.Date, Ended: ended.UTC(), Commit: run.Commit, Status: run.Status, Promoted: run.Promoted,
		Cause: summary.Cause(run), Link: link,
		Gaps: slices.Sorted(maps.Keys(run.Gaps)), Jobs: map[string]history.State{}, Metrics: map[string]metric.BySuite{},
	}
	n.Branch, n.CommitTime, n.Lanes = run.Branch, run.CommitTime, run.History()
	reasons := summary.ReasonsOf(run)
	outlines := outlinesOf(reasons)
	n.Outline = words.When(n.Red(), outlines.Headline())
	n.Causes, n.Outlines = reasons.Lines(maxCauses), outlines.Lines(maxCauses)
	for _, b := range run.Builds {
		n.Jobs[b.Lane+"/build"] = history.StateOf(b.Status, len(b.Tries) > 0)
		n.Metrics[b.Lane] = run.Metrics(b.Lane)
		if b.Status == record.Passed {
			n.Metrics[b.Lane][inventory.Build] = costOf(b)
		}
	}
	for _, j := range run.Installs {
		n.Jobs[j.Lane+"/install"] = history.StateOf(j.Status, j.Flaky)
	}
	for _, j := range run.Jobs {
		n.Jobs[j.String()] = history.StateOf(j.Status, j.Flaky)
		n.Flaky = lists.AppendNew(n.Flaky, flakyIn(j)...)
	}
	n.Flaky = n.Flaky[:min(len(n.Flaky), maxFlaky)]
	return n
}

func costOf(b record.Build) (points []metric.Point) {
	if !b.Reused {
		points = append(points, metric.Point{Series: metric.Series{Name: "time", Unit: "s"}, Value: b.Seconds})
	}
	size := metric.Point{Series: metric.Series{Name: "wheel size", Unit: "MB"}}
	for _, w := range b.Wheels {
		size.Value += float64(w.Size) / 1e6
	}
	if len(b.Wheels) > 0 {
		points = append(points, size)
	}
	return points
}

// flakyIn leaves out the lane and the shard, so that a command is one and the same in all of those.
func flakyIn(j record.Job) (names []string) {
	for _, c := range j.Commands {
		failedBefore := slices.ContainsFunc(j.Tries, func(try record.Job) bool {
			first, _ := try.FirstBroken()
			return j.Flaky && first.Name == c.Name
		})
		if c.Flaky || failedBefore {
			names = append(names, line(j.Whole().InLane()+": "+c.Name))
		}
	}
	return names
}
