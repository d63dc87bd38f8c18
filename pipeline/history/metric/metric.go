// Package metric reads what benchmarks measured, and tells a regression from noise.
package metric

import (
	"fmt"
	"math"
	"strconv"

	"nightwheel/pipeline/sys/words"
)

// Series is what is measured night after night, within a lane's suite on a platform.
// Values compare only if all of it is the same.
type Series struct {
	Name string `json:"name"`
	Unit string `json:"unit,omitempty"`
	// Higher is set if more is better.
	Higher bool   `json:"higher,omitempty"`
	GPU    string `json:"gpu,omitempty"`
	Sweep  string `json:"sweep,omitempty"`
}

func (s Series) String() string {
	return words.Join(" ", s.Name, words.When(s.Sweep != "", "["+s.Sweep+"]"), words.Prefixed("on ", s.GPU))
}

// A Scale shows the values of a series in a unit that suits their size.
type Scale struct {
	Unit string
	// size is the unit in that of the series, and from the least value that it is used for.
	size, from float64
}

// scales has those of the units that nightwheel itself measures in, the smallest first.
var scales = map[string][]Scale{
	seconds: {{"ns", 1e-9, 0}, {"µs", 1e-6, 1e-6}, {"ms", 1e-3, 1e-3}, {"s", 1, 1}, {"min", 60, 300}, {"h", 3600, 18000}},
	"MB":    {{"B", 1e-6, 0}, {"kB", 1e-3, 1e-3}, {"MB", 1, 1}, {"GB", 1e3, 1e3}},
}

// ScaleFor gives the scale in which that value reads best.
func (s Series) ScaleFor(value float64) Scale {
	best := Scale{Unit: s.Unit, size: 1}
	for _, scale := range scales[s.Unit] {
		if value != 0 && math.Abs(value) >= scale.from {
			best = scale
		}
	}
	return best
}

// Of converts a value of the series.
func (s Scale) Of(value float64) float64 { return value / s.size }

// Digits gives a number in four digits.
func Digits(number float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.4g", number), 64)
	return fmt.Sprintf("%.9g", rounded)
}

// Show gives a value with its unit.
func (s Series) Show(value float64) string {
	scale := s.ScaleFor(value)
	return words.Join(" ", Digits(scale.Of(value)), scale.Unit)
}

// Point is a series on one night.
type Point struct {
	Series
	Value float64 `json:"value"`
	// Samples is set if it was measured more than once. Value is then their median.
	Samples []float64 `json:"samples,omitempty"`
	// Baseline is what it was compared with.
	Baseline Baseline `json:"baseline,omitzero"`
	// Regressed is set if it failed its job. Accepted is the reason for which it starts a new baseline.
	Regressed bool   `json:"regressed,omitempty"`
	Accepted  string `json:"accepted,omitempty"`
	// Noisy is set if its noise hides losses far beyond the limit.
	Noisy bool `json:"noisy,omitempty"`
}

// Loss is the share of its baseline by which it is worse. That of a gain is negative.
func (p Point) Loss() float64 {
	if p.Baseline.Nights == 0 || p.Value == p.Baseline.Value {
		return 0
	}
	return p.worse(p.Value, p.Baseline.Value) / math.Abs(p.Baseline.Value)
}

func (s Series) worse(value, than float64) float64 {
	if s.Higher {
		return than - value
	}
	return value - than
}

// negligible is the share below which a change or a noise would read 0.0%.
const negligible = 0.0005

// Unchanged reports whether it is too close to its baseline to speak of.
func (p Point) Unchanged() bool {
	return math.Abs(p.Loss()) < negligible && !p.Regressed && p.Accepted == ""
}

// Change puts the loss in words.
func (p Point) Change() string {
	loss, way := p.Loss(), "worse"
	if loss < 0 {
		way = "better"
	}
	switch size, times := math.Abs(loss), p.Value/p.Baseline.Value; {
	case p.Baseline.Nights == 0:
		return "new"
	case p.Unchanged():
		return "unchanged"
	case size < negligible:
		return "under 0.1% " + way
	case math.IsInf(size, 0):
		return way
	case times >= 10:
		return Digits(math.Round(times)) + " times " + way
	default:
		return fmt.Sprintf("%.1f%% %s", 100*size, way)
	}
}

// Account is a sentence that sets it against its baseline.
func (p Point) Account() string {
	return fmt.Sprintf("%s is %s: %s against %s", p.Series, p.Change(), p.Show(p.Value), p.Show(p.Baseline.Value))
}
