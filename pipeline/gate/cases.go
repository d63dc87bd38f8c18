package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// reviewCases fails the jobs of each suite that passed with fewer than half the test cases of the last promoted
// night, unless the call accepts that. A suite that has changed since gives only a warning, and a list none.
func reviewCases(p *plan.Plan, run *record.Run, last inventory.Lanes) (jobs []record.Job, warnings []string) {
	jobs, tonight := slices.Clone(run.Jobs), run.Inventory()
	shards := map[plan.JobID][]int{}
	for i, job := range jobs {
		shards[job.Whole()] = append(shards[job.Whole()], i)
	}
	for _, planned := range p.AllJobs() {
		id := planned.ID.Whole()
		places := shards[id]
		delete(shards, id)
		var own []record.Job
		for _, i := range places {
			own = append(own, jobs[i])
		}
		now, _ := tonight.Find(id.Lane)
		then, _ := last.Find(id.Lane)
		ran, before := now.Cases[id.InLane()], then.Cases[id.InLane()]
		if 2*ran >= before || !isWholeAndPassed(own, planned.Suite.Shards) {
			continue
		}

		loss := fmt.Sprintf("ran %s, and on the last promoted night %d", words.Count(ran, "test case"), before)
		switch accepted := acceptance(p, own); {
		case !now.SameSuite(then, id.InLane(), planned.HasList()):
			if !planned.HasList() {
				warnings = append(warnings, fmt.Sprintf("%s %s; its suite has changed since", id, loss))
			}
		case accepted != "":
			warnings = append(warnings, fmt.Sprintf("%s %s; accepted: %s", id, loss, accepted))
			for _, i := range places {
				jobs[i].Accepted = accepted
				jobs[i] = jobs[i].After(record.Job{}) // the try that was held back makes it no flake
			}
		default:
			for _, i := range places {
				fail(&jobs[i], record.Failed, "the suite "+loss+": see why the others did not run, "+
					"or if that is intended, run again with --accept-regression=REASON")
			}
		}
	}
	return jobs, warnings
}

// acceptance is the call's reason, or else that of the run which it carries on.
func acceptance(p *plan.Plan, shards []record.Job) string {
	return cmp.Or(strings.TrimSpace(p.Options.AcceptRegression), shards[0].Accepted)
}

// isWholeAndPassed is whether the records are those of a whole suite, with nothing else against it.
func isWholeAndPassed(shards []record.Job, planned int) bool {
	passed := func(j record.Job) bool { return j.Status == record.Passed }
	allSound := len(lists.Filter(shards, sound)) == len(shards)
	return len(shards) >= planned && slices.ContainsFunc(shards, passed) && allSound
}
