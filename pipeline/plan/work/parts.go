package work

import (
	"slices"
	"strings"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/sys/lists"
)

// Part does one part of a night that is spread over CI. Each is a rerun of what the parts before it have left,
// so a second attempt needs nothing special.
func Part(c Call) (Work, error) {
	if c.Part.Kind() == spread.Publish {
		// What no part has reported did not run.
		w := c.resolve(c.Plan, rules{builds: always(Report), jobs: Report}, wholeRun)
		w.Errors, w.Warnings = c.Stored.Errors, slices.Concat(c.Stored.Warnings, w.Warnings)
		return w, nil
	}
	var w Work
	if c.Part.Kind() == spread.Plan {
		w = c.planPart()
	} else if own, err := c.Part.Narrow(c.Plan); err != nil {
		w = Work{Plan: c.Plan, Part: c.Part, Stages: Stages{Refusals: []string{err.Error()}}}
	} else if c.Part.Kind() == spread.Build {
		w = c.buildPart(own)
	} else {
		w = c.testPart(own)
	}
	w.Withheld = []string{"this is one part of the night; the part that publishes decides"}
	return w, nil
}

// planPart refuses what can be known without an image or a platform, and names the other parts.
func (c Call) planPart() Work {
	w := c.resolve(c.Plan, doAll, Stages{
		Needs: plan.ForTest, Checks: true, MaySkip: c.maySkip(), ReadsHistory: c.maySkip(),
	})
	w.Jobs = nil
	for i := range w.Lanes {
		w.Lanes[i].NeedsImage, w.Lanes[i].Recorded = false, false
	}
	f := c.Plan.Facts
	night := spread.Facts{
		ID: f.Night, Date: f.Date, Commit: f.Commit, Previous: f.Previous, Branch: f.Branch,
		Version: f.Version, Tag: f.Tag,
	}
	var err error
	if w.Parts, err = spread.Divide(c.Plan, night); err != nil {
		w.Parts, w.Refusals = spread.Report(c.Plan, night), strings.Split(err.Error(), "\n")
	}
	return w
}

// buildPart builds its lanes, stages them and installs them.
func (c Call) buildPart(own *plan.Plan) Work {
	names := c.Part.Lanes(c.Plan)
	builds := func(lane plan.Lane) Action {
		if slices.Contains(names, lane.Name) {
			return Do
		}
		return Report
	}
	stages := Stages{Checks: true, ReadsHistory: true, HandsOn: own.UsesBuilds(), Staging: !own.Lanes[0].IsCompanion}
	return c.resolve(own, rules{only: names, builds: builds}, stages)
}

// testPart runs some of a lane's jobs. It makes no image if none of them is left, or can run.
func (c Call) testPart(own *plan.Plan) Work {
	install := c.Stored.Job(plan.InstallJob(c.Part.Lane()))
	for i, job := range own.Jobs {
		// What it needs of other parts has ended.
		whole, _ := lists.Find(c.Plan.Jobs, func(j plan.Job) bool { return j.ID == job.ID })
		whole.Needs = lists.Filter(whole.Needs, func(id plan.JobID) bool { return !slices.Contains(job.Needs, id) })
		own.Jobs[i] = gate.Admit(whole, install, c.Stored.Job)
		own.Jobs[i].Needs = job.Needs
	}
	w := c.resolve(own, rules{only: []string{c.Part.Lane()}, builds: always(Report)}, Stages{})
	if w.Lanes[0].Action == Reuse && slices.ContainsFunc(w.Plan.Jobs, func(j plan.Job) bool { return j.Skip == "" }) {
		w.Needs, w.Checks = plan.ForTest, true
	} else {
		w.Lanes[0].NeedsImage = false
	}
	return w
}
