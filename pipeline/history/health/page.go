package health

import (
	"cmp"
	_ "embed"
	"html/template"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/sys/words"
)

//go:embed page.html
var pageSource string

var templates = template.Must(template.New("page.html").Parse(pageSource))

// page shows the last nights, or those of one month.
type page struct {
	Nights history.Nights
	Month  string
	// Months have pages of their own.
	Months []string
}

// Project is the name that the newest night with one has. One that built nothing may not know it.
func (p page) Project() (name string) {
	for _, n := range p.Nights {
		name = cmp.Or(name, n.Project)
	}
	return name
}

// row is a job's states, night by night.
type row struct {
	Job    string
	States []history.State
}

func rowsOf(ns history.Nights) (rows []row) {
	for _, job := range jobsOf(ns) {
		r := row{Job: job}
		for _, n := range ns {
			r.States = append(r.States, n.Jobs[job])
		}
		rows = append(rows, r)
	}
	return rows
}

// Rows are the grid.
func (p page) Rows() []row { return rowsOf(p.Nights) }

// Legend lists the states.
func (page) Legend() []history.State {
	return []history.State{history.Passed, history.Failed, history.Flaky, history.Skipped}
}

// Parts is the job's name, with the places at which a narrow screen may break it.
func (r row) Parts() []string { return strings.SplitAfter(r.Job, "/") }

type flake struct {
	Command, Last string
	Count         int
}

// Flakiest are the commands that most often needed another try.
func (p page) Flakiest() []flake {
	const most = 10
	all := map[string]flake{}
	for _, n := range p.Nights {
		for _, command := range n.Flaky {
			all[command] = flake{command, cmp.Or(all[command].Last, n.Date), all[command].Count + 1}
		}
	}
	flakes := slices.SortedFunc(maps.Values(all), func(a, b flake) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Command, b.Command)) })
	return flakes[:min(len(flakes), most)]
}

// jobsOf names those of all the nights, lane by lane, each starting with its build and its install.
func jobsOf(ns history.Nights) []string {
	all := map[string]history.State{}
	for _, n := range ns {
		maps.Copy(all, n.Jobs)
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Compare(sortKey(a), sortKey(b)) })
}

func sortKey(job string) string {
	lane, rest, _ := strings.Cut(job, "/")
	return lane + " " + words.When(strings.Contains(rest, "/"), "~") + rest
}
