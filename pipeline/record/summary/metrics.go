package summary

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

func tabulateMetrics(r *record.Run, p *page) {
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
	slices.SortStableFunc(all, func(a, b row) int { return metric.ByChange(a.Point, b.Point) })
	var rows [][]string
	for _, m := range all[:min(len(all), most)] {
		b := m.Baseline
		rows = append(rows, []string{
			name(m.job), literal(m.String(), maxNote), name(m.Show(m.Value)),
			words.When(b.Nights > 0, name(m.Show(b.Value))), m.Change(),
			b.ShowNoise(),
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
