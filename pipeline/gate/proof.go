package gate

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// proof is how far the results vouch for every lane and required job of the config.
type proof struct {
	// broken is what went wrong, and missing what was not done.
	broken, missing []string
	failed          bool
}

func (p *proof) add(to *[]string, format string, args ...any) {
	*to = append(*to, fmt.Sprintf(format, args...))
}

// against gives the reasons to tell. For a part of a run, the plan's own stands for all that is missing.
func (p *proof) against(planned *plan.Plan) []string {
	if len(planned.Withheld) > 0 {
		return p.broken
	}
	return slices.Concat(p.broken, p.missing)
}

func (e Evidence) prove() proof {
	p := proof{broken: slices.Clone(e.Errors)}
	if e.Tier != e.Plan.Config.Tier {
		p.add(&p.missing, "the runs took the tier %q, not the config's %q", e.Tier, e.Plan.Config.Tier)
	}
	built := p.builds(e.Plan.Lanes, e.Builds)

	records := map[plan.JobID][]record.Job{}
	for _, job := range e.Jobs {
		records[job.JobID] = append(records[job.JobID], job)
	}
	tested := map[string]bool{}
	for _, required := range e.Plan.Required {
		if len(records[required.JobID]) == 0 {
			p.add(&p.missing, "required job %s did not run", required)
		}
		// Every record counts, so that a pass in one run cannot hide a failure in another.
		for _, job := range records[required.JobID] {
			p.job(job, required.Definition, built[job.Lane])
			tested[job.Lane] = tested[job.Lane] || job.Status == record.Passed
		}
	}

	if len(p.broken)+len(p.missing) == 0 {
		for _, lane := range e.Plan.Lanes {
			if !tested[lane.Name] {
				p.add(&p.missing, "no required job had anything to run for lane %s", lane.Name)
			}
		}
	}
	return p
}

// builds checks that each lane was built, and gives what the builds that passed have made.
func (p *proof) builds(lanes []plan.Lane, builds []record.Build) map[string][]string {
	passed, products := map[string]record.Build{}, map[string][]string{}
	for _, build := range builds {
		p.failed = p.failed || build.Status.Broke()
		if build.Status == record.Passed {
			passed[build.Lane], products[build.Lane] = build, build.Products()
		}
	}
	for _, lane := range lanes {
		switch build := passed[lane.Name]; {
		case len(products[lane.Name]) == 0:
			p.add(&p.broken, "lane %s has no build that passed", lane.Name)
		case !build.IsOf(lane):
			p.add(&p.broken, "lane %s was built for another Python, processor, variant or set of packages "+
				"than this config gives it: build it again", lane.Name)
		}
	}
	return products
}

// job checks that a record is that of the required job, and that it passed on the lane's products.
func (p *proof) job(job record.Job, wanted plan.Definition, products []string) {
	p.failed = p.failed || job.Status.Broke()
	switch differences := job.Definition.Differences(wanted); {
	case job.Status != record.Passed && !job.HadNothingToRun():
		p.add(&p.broken, "required job %s did not pass (%s)", job, job.Status.Settled())
	case !job.Definition.Recorded():
		p.add(&p.missing, "the record of required job %s does not say what it ran, as an older nightwheel wrote it: "+
			"run that job again with rerun --from", job)
	case differences != "":
		p.add(&p.missing, "required job %s ran under a config that differs from this one in its %s: "+
			"test again with this config, and leave that run out", job, differences)
	case job.HadNothingToRun():
	case !job.Clean():
		p.add(&p.broken, "required job %s is recorded as passed, but %s failed in it: run that job again with rerun --from",
			job, words.Count(len(job.Cases.Failed), "test case"))
	case len(job.Tested) == 0 || !slices.Equal(lists.SortedSet(job.Tested), products):
		p.add(&p.broken, "required job %s did not test what lane %s built", job, job.Lane)
	}
}
