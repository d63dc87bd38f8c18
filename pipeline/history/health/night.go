// Package health remembers a project's nights on its site for a year, and shows them: as a page, a badge and a grid of text.
package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

const (
	// format is the number of a night's format.
	format = 1
	// These bound what a night keeps of free text.
	maxCommits, maxFlaky, maxText = 30, 50, 300
)

// State is how a build or a job ended.
type State string

// A timeout and an error count as Failed.
const (
	Passed  State = "passed"
	Failed  State = "failed"
	Flaky   State = "flaky"
	Skipped State = "skipped"
)

// Mark tells the states apart without colour.
func (s State) Mark() string {
	return cmp.Or(map[State]string{Passed: "✓", Failed: "✕", Flaky: "≈", Skipped: "–"}[s], " ")
}

// Night is a full run, as it is remembered.
type Night struct {
	Format int `json:"format"`
	// ID is the same for a run and its reruns.
	ID      string    `json:"id"`
	Project string    `json:"project"`
	Version string    `json:"version"`
	Date    string    `json:"date"`
	Ended   time.Time `json:"ended"`
	Commit  string    `json:"commit"`
	// Commits has the hash and subject of the newest since the night before. MoreCommits counts the rest.
	Commits     []string `json:"commits,omitempty"`
	MoreCommits int      `json:"more_commits,omitempty"`

	Status   record.Status `json:"status"`
	Promoted bool          `json:"promoted"`
	// Cause may quote a log, unless Public is set. Outline never does. Older releases wrote only the first.
	Cause   string `json:"cause,omitempty"`
	Outline string `json:"outline,omitempty"`
	Public  bool   `json:"public,omitempty"`
	// Gaps names the optional lanes that were not promoted with it.
	Gaps []string `json:"gaps,omitempty"`
	// Link leads to the run in CI.
	Link string `json:"link,omitempty"`
	// Jobs has the builds as LANE/build, and the installs as LANE/install.
	Jobs map[string]State `json:"jobs"`
	// Flaky names each command that passed only on a later try.
	Flaky []string `json:"flaky,omitempty"`
	// Metrics are by lane. Those under "build" are its time and the size of its wheels.
	Metrics map[string]metric.BySuite `json:"metrics,omitempty"`
	Heard   inventory.Heard           `json:"heard,omitempty"`
}

// Of takes a record that has no secrets left.
func Of(run *record.Run, link string, ended time.Time) Night {
	n := Night{
		Format: format, ID: cmp.Or(slices.Concat([]string{run.Night}, run.RerunOf, []string{run.ID})...), Project: run.Project, Version: run.Version,
		Date: run.Date, Ended: ended.UTC(), Commit: run.Commit, Status: run.Status, Promoted: run.Promoted, Cause: line(summary.Cause(run)), Link: link,
		Gaps: slices.Sorted(maps.Keys(run.Gaps)), Jobs: map[string]State{}, Metrics: map[string]metric.BySuite{},
	}
	n.Outline = line(outline(run))
	for _, b := range run.Builds {
		n.Jobs[b.Lane+"/build"] = stateOf(b.Status, len(b.Tries) > 0)
		n.Metrics[b.Lane] = run.Metrics(b.Lane)
		if b.Status == record.Passed {
			n.Metrics[b.Lane][inventory.Build] = costOf(b)
		}
	}
	for _, j := range run.Installs {
		n.Jobs[j.Lane+"/install"] = stateOf(j.Status, j.Flaky)
	}
	for _, j := range run.Jobs {
		n.Jobs[j.String()] = stateOf(j.Status, j.Flaky)
		n.Flaky = append(n.Flaky, flakyIn(j)...)
	}
	n.Flaky = n.Flaky[:min(len(n.Flaky), maxFlaky)]
	return n
}

func line(text string) string { return logtext.Line(text, maxText) }

func stateOf(status record.Status, flaky bool) State {
	switch {
	case status.Broke():
		return Failed
	case status == record.Skipped:
		return Skipped
	case flaky:
		return Flaky
	}
	return Passed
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

// flakyIn leaves out the lane and the shard, so that a command's flakes add up over those.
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

// With is the night with these commits.
func (n Night) With(commits []string) Night {
	n.Commits, n.MoreCommits = nil, max(0, len(commits)-maxCommits)
	for _, commit := range commits[:len(commits)-n.MoreCommits] {
		n.Commits = append(n.Commits, line(commit))
	}
	return n
}

// Red is whether it did not pass.
func (n Night) Red() bool { return n.Status != record.Passed }

// State is that of the night as a whole.
func (n Night) State() State { return stateOf(n.Status, false) }

// Result is its status in words.
func (n Night) Result() string {
	return words.Commas(string(n.Status), words.When(n.Promoted, "promoted"))
}

// Accepted gives the reasons for which it took worse metrics.
func (n Night) Accepted() string {
	reasons := map[string]bool{}
	for _, lane := range n.Metrics {
		for _, points := range lane {
			for _, p := range points {
				reasons[line(p.Accepted)] = true
			}
		}
	}
	return words.Commas(slices.Sorted(maps.Keys(reasons))...)
}

// Nights are in order, the newest first.
type Nights []Night

// Merge joins those of several sites.
func Merge(all ...Nights) (merged Nights) {
	nights := slices.Concat(all...)
	slices.SortStableFunc(nights, func(a, b Night) int { return cmp.Or(cmp.Compare(b.Date, a.Date), b.Ended.Compare(a.Ended)) })
	type key struct {
		id       string
		promoted bool
	}
	seen := map[key]bool{}
	for _, n := range nights {
		if k := (key{n.ID, n.Promoted}); !seen[k] {
			seen[k], merged = true, append(merged, n)
		}
	}
	return merged
}

// Baselines gives a lane's, and whether any promoted night has that lane.
func (ns Nights) Baselines(lane string) (_ metric.Baselines, known bool) {
	var promoted []metric.BySuite
	for _, n := range ns {
		if night, has := n.Metrics[lane]; has && n.Promoted && !slices.Contains(n.Gaps, lane) {
			promoted = append(promoted, night)
		} else if has && n.Promoted {
			promoted = append(promoted, night.Withheld())
		}
	}
	baselines := metric.BaselinesOf(promoted)
	delete(baselines, inventory.Build)
	return baselines, len(promoted) > 0
}

// jobs names those of all the nights, lane by lane, each starting with its build and its install.
func (ns Nights) jobs() []string {
	all := map[string]State{}
	for _, n := range ns {
		maps.Copy(all, n.Jobs)
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Compare(sortKey(a), sortKey(b)) })
}

func sortKey(job string) string {
	lane, rest, _ := strings.Cut(job, "/")
	return lane + " " + words.When(strings.Contains(rest, "/"), "~") + rest
}
