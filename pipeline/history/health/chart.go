package health

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record/inventory"
)

// A chart's own units. The plot keeps a margin for its marks.
const (
	width, height, margin = 300, 80, 7
	// maxCharts keeps a page under 1 MB.
	maxCharts = 600
)

// chart is a series over a page's nights.
type chart struct {
	Job string
	// Point is the newest, with the baseline that the band shows.
	metric.Point
	// Line is the values as SVG's points, oldest first.
	Line string
	// Level and the band from Top are in the chart's units, and From and To are days.
	Level, Top, Band int
	From, To         string
	Low, High        float64
	Marks            []mark

	nights []int
	points []metric.Point
}

// mark is a night that stands out: the last, a regression, or an accepted change.
type mark struct {
	X, Y int
	Kind string
}

// charts are those of a page. More counts the series that it has no room for.
type charts struct {
	Series, Builds []*chart
	More           int
}

// Charts has the largest changes first.
func (p page) Charts() (c charts) {
	type key struct {
		job string
		metric.Series
	}
	all := map[key]*chart{}
	for i, n := range p.Nights {
		for lane, jobs := range n.Metrics {
			for job, points := range jobs {
				for _, point := range points {
					k := key{lane + "/" + job, point.Series}
					if all[k] == nil {
						all[k] = &chart{Job: k.job, Point: point}
					}
					all[k].nights, all[k].points = append(all[k].nights, i), append(all[k].points, point)
				}
			}
		}
	}
	for _, one := range slices.SortedFunc(maps.Values(all), byChange) {
		switch _, step, _ := strings.Cut(one.Job, "/"); {
		case step == inventory.Build:
			one.Baseline = metric.BaselineOf(one.points[1:])
			c.Builds = append(c.Builds, one.plot(p.Nights))
		case len(c.Series) < maxCharts:
			c.Series = append(c.Series, one.plot(p.Nights))
		default:
			c.More++
		}
	}
	return c
}

func byChange(a, b *chart) int {
	return cmp.Or(
		cmp.Compare(min(a.nights[0], 1), min(b.nights[0], 1)), // what the newest night lacks comes last
		cmp.Compare(math.Abs(b.Loss()), math.Abs(a.Loss())), cmp.Compare(a.Job, b.Job), cmp.Compare(a.String()+a.Unit, b.String()+b.Unit))
}

func (c *chart) plot(nights history.Nights) *chart {
	c.Low, c.High = c.Value, c.Value
	for _, p := range c.points {
		c.Low, c.High = min(c.Low, p.Value), max(c.High, p.Value)
	}
	level, noise := c.Value, 0.0
	if c.Baseline.Nights > 0 {
		level, noise = c.Baseline.Value, c.Baseline.Noise*math.Abs(c.Baseline.Value)
	}
	// A little room, so that a steady series does not fill the chart with its last digit.
	room := cmp.Or(max(1.3*noise, math.Abs(level)/50), 1)
	bottom, top := min(c.Low, level-room), max(c.High, level+room)
	y := func(value float64) int { return margin + int(math.Round((top-value)/(top-bottom)*(height-2*margin))) }
	c.Level, c.Top, c.Band = y(level), y(level+noise), y(level-noise)-y(level+noise)
	c.From, c.To = nights[len(nights)-1].Date, nights[0].Date

	var line []string
	for i, p := range slices.Backward(c.points) {
		x := width - margin - c.nights[i]*(width-2*margin)/max(len(nights)-1, 1)
		line = append(line, fmt.Sprintf("%d,%d", x, y(p.Value)))
		switch {
		case p.Regressed && len(c.Marks) < 3 || p.Regressed && i == 0:
			c.Marks = append(c.Marks, mark{x, y(p.Value), "regressed"})
		case p.Accepted != "":
			c.Marks = append(c.Marks, mark{x, y(p.Value), "accepted"})
		case i == 0:
			c.Marks = append(c.Marks, mark{x, y(p.Value), "last"})
		}
	}
	c.Line = strings.Join(line, " ")
	return c
}

// Noise is the band's half width in words.
func (c *chart) Noise() string { return fmt.Sprintf("±%.1f%%", 100*c.Baseline.Noise) }

// Known is whether enough nights stand behind the band.
func (c *chart) Known() bool { return c.Baseline.Nights >= metric.Enough }
