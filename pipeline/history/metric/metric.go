// Package metric reads what benchmarks measured, and tells a regression from noise.
package metric

import (
	"fmt"
	"math"
	"strconv"

	"nightwheel/pipeline/sys/words"
)

// Series is what is measured night after night, within a lane's suite on a platform. Values compare only if all of it is the same.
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

// Show gives a value with its unit, in four digits.
func (s Series) Show(value float64) string {
	unit := s.Unit
	if unit == seconds && value != 0 {
		for _, smaller := range []string{"ms", "µs", "ns"} {
			if math.Abs(value) < 1 {
				value, unit = value*1000, smaller
			}
		}
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.4g", value), 64)
	return words.Join(" ", fmt.Sprintf("%.9g", rounded), unit)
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

// Change puts the loss in words.
func (p Point) Change() string {
	loss, way := p.Loss(), "worse"
	if loss < 0 {
		way = "better"
	}
	switch size := math.Abs(loss); {
	case p.Baseline.Nights == 0:
		return "new"
	case size == 0:
		return "unchanged"
	case math.IsInf(size, 0):
		return way
	default:
		return fmt.Sprintf("%.1f%% %s", 100*size, way)
	}
}

// Account is a sentence that sets it against its baseline.
func (p Point) Account() string {
	return fmt.Sprintf("%s is %s: %s against %s", p.Series, p.Change(), p.Show(p.Value), p.Show(p.Baseline.Value))
}
