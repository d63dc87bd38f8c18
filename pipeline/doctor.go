package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
)

// Doctor checks every lane's image, platform and target, and says what to mend. It builds no wheel and writes nothing.
func (p *Pipeline) Doctor(ctx context.Context) (string, error) {
	var checks []*check
	add := func(subject string, err error, fine string) {
		finding := runner.Finding{Level: runner.OK, Text: fine}
		if err != nil {
			finding = runner.Finding{Level: runner.Problem, Text: err.Error()}
		}
		checks = append(checks, &check{subject: subject, findings: []runner.Finding{finding}})
	}
	add("secrets", p.Plan.MissingSecrets(plan.ForBuild|plan.ForTest), "all that builds and tests need are there")
	add("suites", p.missingFiles(), "their sources and requirements files are there")
	p.makeImages(ctx, true)
	for _, l := range p.lanes {
		if !l.ok() {
			add("lane "+l.Name, errors.New(l.result.Reason), "")
		} else if l.runtime.Container != nil {
			add("lane "+l.Name, nil, "Python "+l.Python+", glibc "+l.runtime.Glibc)
		}
	}
	checks = append(checks, p.checkPlatforms(ctx)...)
	if !p.Plan.Options.Local {
		for _, planned := range p.Plan.Targets {
			_, err := p.openTarget(ctx, planned)
			add("target "+planned.Name, err, "takes the credentials")
		}
	}

	var text strings.Builder
	healthy := true
	for _, c := range checks {
		for _, finding := range c.findings {
			fmt.Fprintf(&text, "%-8s %s: %s\n", finding.Level, c.subject, finding.Text)
			healthy = healthy && finding.Level != runner.Problem
		}
	}
	if !healthy {
		return "", errors.New(p.Redactor.String("there are problems to mend\n\n" + text.String()))
	}
	return p.Redactor.String(text.String()), nil
}
