// Package healthtest makes up the nights of a large project.
package healthtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// Today is day 0.
var Today = time.Date(2026, 12, 25, 3, 0, 0, 0, time.UTC)

// Night is promoted, and has 100 jobs and 500 series.
func Night(day int) history.Night {
	random, date := rand.New(rand.NewPCG(uint64(day), 0)), Today.AddDate(0, 0, day)
	n := history.Night{
		Format: 1, ID: date.Format("run20060102"), Project: "kern",
		Version: "1.2.dev" + date.Format("20060102") + "+g1a2b3c4",
		Date:    date.Format(time.DateOnly), Ended: date,
		Commit: "1a2b3c4", Status: record.Passed, Promoted: true,
		Link: "https://git.example.com/team/kern/actions/runs/1234567890",
		Jobs: map[string]history.State{}, Metrics: map[string]metric.BySuite{},
	}
	for i := range 100 {
		lane, job := fmt.Sprint("py312-rocm7.", i/10), fmt.Sprint("mi300x/collectives", i%10)
		if n.Jobs[lane+"/"+job] = history.Passed; i%10 == 0 {
			n.Metrics[lane] = metric.BySuite{}
		}
		for k := range 5 {
			n.Metrics[lane][job] = append(n.Metrics[lane][job], metric.Point{
				Series: metric.Series{
					Name: "all_reduce_bandwidth", Unit: "GB/s", Higher: true,
					GPU: "AMD Instinct MI300X OAM", Sweep: fmt.Sprint("SIZE=", 1024<<k),
				},
				Value:    100 + 3*random.NormFloat64(),
				Baseline: metric.Baseline{Value: 100.123456789012, Noise: 0.0971, Nights: 30, Settled: true},
			})
		}
		if i < 10 {
			n.Commits = append(n.Commits, "1a2b3c4 Overlap the copies of a dispatch with the next layer's kernel")
		}
	}
	return n
}

// Fill gives a book so many nights before today, with no pages.
func Fill(t testing.TB, book health.Book, nights int) {
	for day := -nights; day < 0; day++ {
		n := Night(day)
		text, err := json.Marshal(n)
		expect.NoError(t, err)
		name := fmt.Sprintf("%snights/%s-%06d-promoted-%s.json", book.Dir, n.Date, nights+day+1, n.ID)
		expect.NoError(t, book.Store.Put(t.Context(), name, bytes.NewReader(text), int64(len(text))))
	}
}
