package summary

import (
	"cmp"
	"fmt"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// Bisection is what bisect has found, and how.
type Bisection struct {
	Headline, Lead string
	Facts          []string
	// Aim names the failure that was looked for.
	Aim   string
	Steps []Probe
}

// Probe is one step of a Bisection.
type Probe struct {
	Commit, Subject string
	// Role says what sets it apart from a plain step.
	Role         string
	Verdict, Why string
	Build        record.Build
	Seconds      float64
}

func (b Bisection) String() string {
	var p page
	p.add(logtext.Plain(b.Headline))
	p.message(b.Lead)
	if len(b.Facts) > 0 {
		p.code(words.Join("\n", b.Facts...))
	}
	var rows [][]string
	for i, step := range b.Steps {
		wheels := cmp.Or(words.When(step.Build.FromSite, "from the site"), cacheNote(step.Build))
		rows = append(rows, []string{
			fmt.Sprint(i + 1), fmt.Sprintf("%.7s", step.Commit), literal(step.Subject, maxPadding),
			step.Verdict, duration(step.Seconds), wheels,
			words.Join("; ", literal(step.Role, maxNote), literal(step.Why, maxNote)),
		})
	}
	if len(rows) > 0 {
		p.add("The steps, for " + sentence(b.Aim))
	}
	p.table([]string{"step", "commit", "subject", "result", "time", "wheels", "notes"}, rows)
	return p.String()
}
