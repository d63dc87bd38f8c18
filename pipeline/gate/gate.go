// Package gate makes every judgement: of tries, shards, metrics and hooks, of a run's status, of whether a night may be
// skipped, and of what may be promoted where. It reads no clock, file or server, and stages carry out its answers.
package gate

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/target/site"
)

// Evidence is all that a decision rests on.
type Evidence struct {
	Plan *plan.Plan
	// Tier is the one that the jobs ran, and Errors are what went wrong with the run itself.
	Tier   string
	Errors []string

	Builds []record.Build
	// Installs come with staging, so stored runs are proven without them.
	Installs []record.Job
	Jobs     []record.Job
	Hooks    []record.Hook

	// Targets are those that the run has reached, by name. Site is the one among its own artifacts.
	Targets map[string]Target
	Site    Target
}

// Target is how a place to publish to stands.
type Target struct {
	// Failed is set once anything has gone wrong on it, and Promoted once it has promoted this build.
	Failed, Promoted bool
	// Yanks are all that it holds, of any project and version.
	Yanks []site.Yank
}

// Decision is the gate's answer.
type Decision struct {
	// Unproven says why the results do not vouch for a full run, whatever the plan and the targets allow.
	Unproven []string
	// Gaps maps each optional lane that is promoted nowhere to the reason.
	Gaps map[string]string
	// Targets has a verdict for each of the plan's. Site is that for the run's own site, and so for the run.
	Targets map[string]Verdict
	Site    Verdict
}

// Verdict is what one target is to do. Its zero value promotes nothing.
type Verdict struct {
	site.Verdict
	// Reasons says all that stands against a promotion.
	Reasons []string
	// Failed is set if a build or a required job was tried and did not pass.
	Failed bool
	// Yanked are the lanes that stay withdrawn, even if the others are promoted.
	Yanked []string
}

// Promotes is whether a lane's build is to be promoted.
func (v Verdict) Promotes(lane string) bool {
	return v.Promote && !slices.Contains(v.Yanked, lane) && !v.LeavesOut(lane)
}

// Decide gives each target its verdict. It is asked again as targets answer.
func Decide(e Evidence) Decision {
	night := (&record.Run{Tier: e.Tier, Builds: e.Builds, Installs: e.Installs, Jobs: e.Jobs}).Inventory()
	e.Hooks = slices.Concat(e.Hooks, e.unrecordedHooks())
	// A companion needs no proof of its own: no lane passes without its wheels.
	e = e.of(func(name string) bool {
		lane, _ := e.Plan.Lane(name)
		return !lane.IsCompanion
	})
	required := e.of(func(lane string) bool { return !e.Plan.Optional(lane) })
	proof, gaps := required.prove(), e.gaps()
	yanks := e.yanks(site.Verdict{Gaps: gaps.lanes}.LeavesOut)
	against := slices.Concat(e.Plan.Withheld, required.failedInstalls(), proof.against(e.Plan), gaps.all)
	installBroke := slices.ContainsFunc(required.Installs, func(j record.Job) bool { return j.Status.Broke() })
	common := Verdict{Failed: proof.failed || gaps.failed || installBroke, Yanked: yanks.lanes}
	common.Passed, common.Gaps, common.Yanks = len(against) == 0, gaps.lanes, yanks.held
	common.Results, common.Inventory = e.results(), night
	against = slices.Concat(against, e.failedHooks(), yanks.reasons)

	d := Decision{
		Unproven: slices.Concat(proof.broken, proof.missing, gaps.unproven),
		Gaps:     gaps.reasons,
		Targets:  map[string]Verdict{},
	}
	failedTargets := e.failedTargets()
	var refusals []string
	for _, t := range e.Plan.Targets {
		own := e.refusal(t, against)
		d.Targets[t.Name] = common.unless(against, failedTargets, own)
		refusals = append(refusals, own...)
	}

	// When the call publishes, its own site tells the same story as the targets.
	switch {
	case !e.Plan.Publishes() || e.promotedAnywhere():
		d.Site = common.unless(against, e.Plan.SiteRefusals())
	case len(against)+len(failedTargets)+len(refusals) > 0:
		d.Site = common.unless(against, failedTargets, refusals)
	default:
		d.Site = common.unless([]string{"no target has promoted this build; see their notes"})
	}
	return d
}

// unless promotes if there is no reason against it.
func (v Verdict) unless(reasons ...[]string) Verdict {
	v.Reasons = slices.Concat(reasons...)
	v.Promote = len(v.Reasons) == 0
	return v
}

// failedInstalls wants of each lane with wheels that those very ones installed as they would for a user.
func (e Evidence) failedInstalls() (reasons []string) {
	for _, build := range e.Builds {
		installed := slices.ContainsFunc(e.Installs, func(j record.Job) bool {
			return j.Lane == build.Lane && j.Status == record.Passed && slices.Equal(j.Tested, build.Products())
		})
		if build.Status == record.Passed && len(build.Wheels) > 0 && !installed && !e.Plan.Options.BuildOnly {
			reasons = append(reasons, fmt.Sprintf("the wheels of lane %s did not install as they must for a user", build.Lane))
		}
	}
	return reasons
}

func (e Evidence) failedTargets() (reasons []string) {
	for _, t := range e.Plan.Targets {
		if t.Required && e.Targets[t.Name].Failed {
			reasons = append(reasons, "the required target "+t.Name+" failed")
		}
	}
	return reasons
}

// refusal gives the reasons that concern one target alone, and are not known already.
func (e Evidence) refusal(t plan.Target, known []string) (reasons []string) {
	if !t.Promotes && !slices.Contains(known, t.Reason) {
		reasons = append(reasons, t.Name+": "+t.Reason)
	}
	if !t.Required && e.Targets[t.Name].Failed {
		reasons = append(reasons, t.Name+": it failed")
	}
	return reasons
}

func (e Evidence) promotedAnywhere() bool {
	return slices.ContainsFunc(e.Plan.Targets, func(t plan.Target) bool { return e.Targets[t.Name].Promoted })
}

// results gives each lane, on each platform, the status of its first required job that did not pass.
func (e Evidence) results() (results []site.Result) {
	at, needed := map[[2]string]int{}, map[plan.JobID]bool{}
	for _, required := range e.Plan.Required {
		needed[required.JobID] = true
	}
	for _, j := range e.Jobs {
		lane, planned := e.Plan.Lane(j.Lane)
		if !planned || !j.Required && (lane.Required || !needed[j.JobID] || j.HadNothingToRun()) {
			continue
		}
		key := [2]string{j.Lane, j.Platform}
		if i, seen := at[key]; !seen {
			at[key] = len(results)
			results = append(results, site.Result{
				Platform: j.Platform, Variant: lane.Variant, Python: lane.Python, Arch: lane.Arch,
				Status: string(j.Status),
			})
		} else if results[i].Status == string(record.Passed) {
			results[i].Status = string(j.Status)
		}
		results[at[key]].Flaky = results[at[key]].Flaky || j.Flaky
	}
	return results
}
