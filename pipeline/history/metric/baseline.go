package metric

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/montanaflynn/stats"
)

const (
	// Window is how many promoted nights a baseline looks back on.
	Window = 30
	// Enough is how many nights it takes to know a series' noise.
	Enough = 5
	// settled is how many nights fix its level.
	settled = 10
	// sigmas is the width of the band of noise.
	// With 3% of noise, it lets 50 series pass on 99 nights of 100 and still shows a loss of a fifth.
	sigmas = 3.8
)

// Baseline is what the earlier nights lead one to expect. Its zero value knows nothing.
type Baseline struct {
	Value float64 `json:"value"`
	// Noise is the share of Value by which a night may differ by chance.
	Noise float64 `json:"noise"`
	// Nights is how many Noise rests on. Settled is set once Value no longer follows them downwards.
	Nights  int  `json:"nights"`
	Settled bool `json:"settled,omitempty"`
}

// HasBand reports whether its noise is known, and small enough for a band around its value to mean something.
func (b Baseline) HasBand() bool { return b.Nights >= Enough && b.Noise < 0.5 }

// ShowNoise puts the noise in words, or gives "" while it is unknown.
func (b Baseline) ShowNoise() string {
	switch {
	case b.Nights < Enough:
		return ""
	case !b.HasBand():
		return "very noisy"
	case b.Noise < negligible:
		return "steady"
	}
	return fmt.Sprintf("±%.1f%%", 100*b.Noise)
}

// BaselineOf takes a series' promoted nights, newest first.
// Its level is the median of the first nights, and from then on moves only for a clear gain or an accepted change,
// so a drift adds up against it.
func BaselineOf(nights []Point) Baseline {
	since, accepted := nights, slices.IndexFunc(nights, func(p Point) bool { return p.Accepted != "" })
	if accepted >= 0 {
		since = slices.Clone(nights[:accepted+1])
		since[accepted].Baseline = Baseline{}
	}
	all, level := sound(nights), sound(since)
	level = level[:min(len(level), settled)]
	if i := slices.IndexFunc(nights, func(p Point) bool {
		return p.Baseline.Nights >= Enough
	}); i >= 0 && len(all) < Enough {
		// A long failure has pushed out the nights that it rested on.
		kept := nights[i].Baseline
		if accepted >= 0 {
			kept.Value, kept.Settled = median(level), false
		}
		return kept
	} else if len(level) == 0 {
		return Baseline{}
	}

	sigma := spread(all)
	if oldest := nights[len(nights)-1].Baseline; len(nights) == Window && oldest.Settled {
		// That night's noise rests on the nights before the window, and steadies the estimate.
		sigma = math.Hypot(sigma, oldest.Noise/band(settled)) / math.Sqrt2
	}
	b := Baseline{Value: median(level), Nights: len(all), Settled: len(level) == settled}
	if i := slices.IndexFunc(since, func(p Point) bool { return p.Baseline.Settled }); i >= 0 {
		if kept := since[i].Baseline.Value; !b.Settled || since[i].worse(kept, b.Value) <= sigmas*sigma*math.Abs(kept) {
			b.Value, b.Settled = kept, true
		}
	}
	b.Noise = math.Round(1e4*band(len(level))*sigma) / 1e4
	return b
}

// band is the noise in standard deviations, around a level that is an estimate too:
// a median of n has a variance of π/2n.
func band(n int) float64 { return sigmas * math.Sqrt(1+math.Pi/2/float64(n)) }

// spread is the relative standard deviation. It goes by the steps from one night to the next, less
// any leaps, so that neither a drift nor a change of level passes for noise.
func spread(values []float64) float64 {
	var squares []float64
	for i := 1; i < len(values); i++ {
		a, b := values[i-1], values[i]
		step := 2 * (a - b) / cmp.Or(math.Abs(a)+math.Abs(b), 1)
		squares = append(squares, step*step)
	}
	const leap = 6 // times the median step
	limit := leap * leap * median(squares)
	if slices.Sort(squares); limit == 0 && len(squares) > 1 {
		// Coarse values mostly stand still. Then only a step that has no equal is a leap.
		limit = squares[len(squares)-2]
	}
	mean, err := stats.Mean(slices.DeleteFunc(squares, func(square float64) bool { return square > limit }))
	if err != nil {
		return 0
	}
	return math.Sqrt(mean / 2)
}

// sound gives the values, less the regressions of a job that is not required.
func sound(points []Point) (all []float64) {
	for _, p := range points {
		if !p.Regressed {
			all = append(all, p.Value)
		}
	}
	return all
}

func median(values []float64) float64 {
	middle, _ := stats.Median(values) // no caller uses that of none
	return middle
}

// Expected is a series with its baseline.
type Expected struct {
	Series
	Baseline Baseline `json:"baseline"`
	// Current is set if the last promoted night had it.
	Current bool `json:"current,omitempty"`
}

// Baselines has a lane's, by PLATFORM/SUITE.
type Baselines map[string][]Expected

// BySuite has a lane's points, by PLATFORM/SUITE.
type BySuite map[string][]Point

// Withheld is the night of a lane that was left out of a promotion.
// It hands on its baselines, and none of its values counts.
func (n BySuite) Withheld() BySuite {
	withheld := BySuite{}
	for job, points := range n {
		for _, p := range points {
			withheld[job] = append(withheld[job], Point{Series: p.Series, Baseline: p.Baseline, Regressed: true})
		}
	}
	return withheld
}

// BaselinesOf takes a lane's promoted nights, newest first.
func BaselinesOf(nights []BySuite) Baselines {
	all, tracks := Baselines{}, map[string]map[Series][]Point{}
	for i, night := range nights[:min(len(nights), Window)] {
		for job, points := range night {
			if tracks[job] == nil {
				tracks[job] = map[Series][]Point{}
			}
			for _, p := range points {
				if tracks[job][p.Series] == nil {
					all[job] = append(all[job], Expected{Series: p.Series, Current: i == 0})
				}
				tracks[job][p.Series] = append(tracks[job][p.Series], p)
			}
		}
	}
	for job, expected := range all {
		for i, e := range expected {
			expected[i].Baseline = BaselineOf(tracks[job][e.Series])
		}
	}
	return all
}
