package call

import (
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// withPrevious gives the plan with the commit of the last promoted build, if a list will want it and the source told none.
// It asks the run's own site, then each target.
func (c *Call) withPrevious(ctx context.Context) *plan.Plan {
	p := *c.Plan
	lists := slices.ContainsFunc(p.Jobs, plan.Job.HasList)
	// A call that publishes stored runs runs no list.
	// Among the parts of a night, only the builds have the sites' secrets, and they hand the commit on.
	if !lists || c.Part.Name != "" && c.Part.Kind() != spread.Build || c.Stored != nil && c.Publish && !c.resumes() || p.Facts.Previous != "" {
		return c.Plan
	}
	wired := c.Pipeline()
	held, _ := wired.Site.Holdings(ctx) // the run reports a site of its own that cannot be read
	p.Facts.Previous = c.lastPromoted(ctx, held)
	for _, planned := range p.Targets {
		if p.Facts.Previous != "" {
			break
		}
		t, err := wired.Targets.Open(planned, nil)
		if keeper, isSite := t.(target.Site); isSite {
			held, err = keeper.Holdings(ctx)
			p.Facts.Previous = c.lastPromoted(ctx, held)
		}
		if err != nil {
			p.Warnings = append(slices.Clip(p.Warnings), fmt.Sprintf("lists get no previous commit from %s: %v", planned.Name, err))
		}
	}
	return &p
}

// lastPromoted picks this project's among a site's latest builds. One with no name is known by its commits.
func (c *Call) lastPromoted(ctx context.Context, held site.Holdings) (commit string) {
	name := c.Plan.Facts.Project.Name
	for _, build := range held.Latest {
		if name != "" && wheel.Normalize(build.Project) == wheel.Normalize(name) || name == "" && c.project.Built.Has(ctx, build.Commit) {
			return build.Commit
		}
	}
	return ""
}
