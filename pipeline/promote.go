package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/site"
)

// promote gives every site the verdict, and promotes what has earned it: sites first, uploads last.
func (p *Pipeline) promote(ctx context.Context) {
	withheld := slices.Clone(p.Plan.Withheld)
	unproven := p.unproven(&p.run)
	if len(withheld) == 0 {
		withheld = unproven
	}
	for _, hook := range p.run.Hooks {
		if hook.Required && hook.Status != report.Passed {
			withheld = append(withheld, "the required hook "+hook.Name+" did not pass")
		}
	}
	for _, t := range p.targets {
		if t.Required && t.failed() {
			withheld = append(withheld, "the required target "+t.Name+" failed")
		}
	}
	verdict := site.Verdict{Passed: len(unproven) == 0 && len(p.Plan.Withheld) == 0, Promote: len(withheld) == 0, Results: p.results()}

	order := []string{config.GitTarget, config.S3Target, config.RegistryTarget, config.PyPITarget}
	targets := slices.SortedStableFunc(slices.Values(p.targets), func(a, b *target) int {
		return slices.Index(order, a.Type) - slices.Index(order, b.Type)
	})
	for _, t := range targets {
		own := verdict
		own.Promote = verdict.Promote && t.Promotes
		p.targetStep(ctx, "promote", t, "on ", func(ctx context.Context) error { return t.conclude(ctx, own) })
		p.run.Promoted = p.run.Promoted || t.result.Promoted
		switch {
		case t.Required && t.failed() && verdict.Promote:
			verdict.Promote, withheld = false, append(withheld, "the required target "+t.Name+" failed")
		case own.Promote && t.IsSite() && !t.failed() && !t.result.Promoted && len(p.siteFiles()) > 0:
			verdict.Promote, withheld = false, append(withheld, t.Name+" has this version as yanked")
		}
	}

	// When the call publishes, its own site tells the same story as the targets.
	if p.call.Publish && len(p.Plan.Targets) > 0 {
		verdict.Promote = p.run.Promoted
		for _, t := range p.Plan.Targets {
			if !t.Promotes && len(p.Plan.Withheld) == 0 {
				withheld = append(withheld, t.Name+": "+t.Reason)
			}
		}
		p.concludeLocally(ctx, verdict)
	} else {
		p.run.Promoted = p.concludeLocally(ctx, verdict)
	}
	if !p.run.Promoted {
		p.run.Withheld = withheld
	}
}

func (p *Pipeline) concludeLocally(ctx context.Context, verdict site.Verdict) (promoted bool) {
	files := p.siteFiles()
	if len(files) == 0 {
		return verdict.Promote
	}
	var but site.Exceptions
	outcome := p.step(ctx, "promote", "on the run's site", func(ctx context.Context) (err error) {
		promoted, but, err = p.site.Conclude(ctx, p.siteBuild(nil), verdict, time.Now())
		p.run.Warnings = append(p.run.Warnings, but.Notes...)
		return err
	})
	if outcome.Status != report.Passed {
		p.run.Errors = append(p.run.Errors, outcome.Reason)
	}
	if len(p.run.Install) == 0 && !p.site.untouched() {
		p.run.Install = installCommands(p.site.Site, p.run.Date, promoted, but, files)
	}
	return promoted && outcome.Status == report.Passed
}

// unproven says why a run's jobs do not vouch for every lane of the config.
func (p *Pipeline) unproven(run *report.Run) []string {
	var lanes, reasons []string
	for _, l := range p.Plan.Lanes {
		lanes = append(lanes, l.Name)
	}
	empty, passed := map[plan.JobID]bool{}, map[string]bool{}
	for _, j := range run.Jobs {
		empty[j.JobID] = hadNothingToRun(j)
		passed[j.Lane] = passed[j.Lane] || j.Required && j.Status == report.Passed
	}
	required := slices.DeleteFunc(slices.Clone(p.Plan.Required), func(id plan.JobID) bool { return empty[id] })
	if reasons = run.Unproven(lanes, required); len(reasons) > 0 {
		return reasons
	}
	for _, lane := range lanes {
		if !passed[lane] {
			reasons = append(reasons, fmt.Sprintf("no required job had anything to run for lane %s", lane))
		}
	}
	return reasons
}

// results gives each lane, on each platform, the status of its first required job that did not pass.
func (p *Pipeline) results() (results []site.Result) {
	at := map[[2]string]int{}
	for _, j := range p.run.Jobs {
		l, planned := p.Plan.Lane(j.Lane)
		if !j.Required || !planned {
			continue
		}
		key := [2]string{j.Lane, j.Platform}
		if i, seen := at[key]; !seen {
			at[key] = len(results)
			results = append(results, site.Result{Platform: j.Platform, Variant: l.Variant, Python: l.Python, Status: string(j.Status)})
		} else if results[i].Status == string(report.Passed) {
			results[i].Status = string(j.Status)
		}
	}
	return results
}
