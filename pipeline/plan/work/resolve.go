package work

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/sys/words"
)

// Call is what every function's work is made from.
type Call struct {
	Plan *plan.Plan
	// Stored is what the caller brought, if anything.
	Stored stored.Runs
	// Part is set if the night is spread over CI.
	Part spread.Part
	// Artifacts holds the stored logs. Those of a failure are moved out of its next try's way.
	Artifacts artifacts.Folder
}

// rules say how a function treats what is stored.
type rules struct {
	// only names the lanes that the call is for, unless that is all of them.
	only []string
	// builds gives the action for a lane that has no stored build to reuse, and jobs that for a job with no stored pass.
	builds func(plan.Lane) Action
	jobs   Action
}

func always(a Action) func(plan.Lane) Action { return func(plan.Lane) Action { return a } }

// resolve settles each lane and job of own, which is all or a part of the call's plan.
func (c Call) resolve(own *plan.Plan, r rules, stages Stages) Work {
	w := Work{Part: c.Part, Stages: stages}
	open := c.opener()
	lanes, stands := map[string]Lane{}, map[string]bool{}
	for _, planned := range own.Lanes {
		lane := c.lane(planned, r, open)
		if lane.Action == Do {
			w.Needs |= plan.ForBuild
		}
		w.Lanes, lanes[lane.Name], stands[lane.Name] = append(w.Lanes, lane), lane, lane.Action != Do
	}
	for _, planned := range own.Jobs {
		for _, job := range c.jobs(planned, r, lanes) {
			w.Jobs, stands[job.ID.String()] = append(w.Jobs, job), job.Action != Do
		}
	}
	if w.Staging {
		w.Needs |= plan.ForPublish
	}
	if reason := own.PublishesNowhere(); reason != "" {
		w.Refusals = []string{reason}
	}
	w.Plan = own.Without(func(id plan.JobID) bool { return r.jobs == Report || stands[id.String()] })
	w.Carried = c.carried(stands)
	return w
}

// files are a stored build's.
type files struct {
	wheels []*wheel.Wheel
	sdists []wheel.Dist
	err    error
}

// opener reads each lane's files once, however many lanes ask. A build that did not pass has none.
func (c Call) opener() func(lane string) files {
	opened := map[string]files{}
	return func(lane string) files {
		f, known := opened[lane]
		if build := c.Stored.Build(lane); !known && build.Status == record.Passed {
			f.wheels, f.sdists, f.err = c.Stored.Open(build)
			opened[lane] = f
		}
		return f
	}
}

func (c Call) lane(planned plan.Lane, r rules, open func(lane string) files) Lane {
	build := c.Stored.Build(planned.Name)
	lane := Lane{
		Lane: planned, Action: r.builds(planned), Stored: build, Rivals: c.Plan.Rivals(planned),
		Recorded: plan.Includes(r.only, planned.Name),
	}
	travels := planned.Wheel || build.Pushed.Address != ""
	// A publish that was refused only reports its builds, and has none of their wheels.
	built := build.Status == record.Passed && (len(build.Wheels) > 0 || !planned.Wheel)
	if built && travels {
		lane.Action = Reuse
	}
	lane.NeedsImage = !planned.IsCompanion || lane.Action == Do
	if lane.Install = c.Stored.Job(plan.InstallJob(planned.Name)); lane.Recorded && c.Part.Kind() != spread.Test {
		lane.Install = c.setAside(lane.Install)
	}

	switch {
	case lane.Action == Do:
		lane.Stored = record.Build{
			Previous: build.Previous, Times: build.Times, Baselines: build.Baselines, Tries: build.Tries,
		}
		if build.Status != "" && build.Status.Broke() {
			build.Tries, build.Log = nil, c.Artifacts.SetAsideLog(build.Log)
			lane.Stored.Tries = append(slices.Clip(lane.Stored.Tries), build)
		}
	case lane.Action == Report && build.Status == "":
		lane.Stored.Outcome = unreported
	case lane.Action == Report:
	case !travels:
		lane.Fault = errors.New("the lane has no wheel, and its image does not travel between calls: " +
			"give it a registry, or use run or nightly")
	case !built:
		lane.Fault = errors.New("the wheels hold no build of this lane: build it, or leave it out with --lanes")
	case !build.IsOf(planned):
		lane.Fault = errors.New("the wheels were built for another Python, processor, variant or set of packages " +
			"than this config gives the lane: build them again")
	default:
		own := open(planned.Name)
		lane.Audits = c.Stored.Audits(planned.Name)
		wheelsOf := func(rival string) []*wheel.Wheel { return open(rival).wheels }
		picked, clash := plan.PickWheels(planned, own.wheels, lane.Rivals, wheelsOf)
		if lane.Wheels, lane.Sdists, lane.Fault = picked, own.sdists, own.err; clash != nil {
			lane.Fault = job.Failed("%v", clash)
		}
	}
	return lane
}

// jobs gives one for the planned job, unless there are several stored ones to report,
// which ran under different configs.
func (c Call) jobs(planned plan.Job, r rules, lanes map[string]Lane) (jobs []Job) {
	standing := func(action Action, result record.Job) Job {
		// It is this config that says what is required.
		result.Required = planned.Decisive() && !result.HadNothingToRun()
		return Job{Job: planned, Action: action, Stored: result}
	}
	if r.jobs == Report {
		for _, result := range c.Stored.Jobs {
			if result.JobID != planned.ID {
				continue
			}
			if lane := lanes[result.Lane]; result.Status == record.Passed && lane.gaveWay(result.Tested) {
				result.Outcome, result.Flaky = testedAnother, false
			}
			jobs = append(jobs, standing(Report, result))
		}
		if jobs == nil && c.Part.Name != "" {
			jobs = []Job{standing(Report, record.Job{JobID: planned.ID, Definition: planned.Definition, Outcome: unreported})}
		}
		return jobs
	}
	earlier := c.Stored.Job(planned.ID)
	if c.stillHolds(earlier, planned, lanes) {
		return []Job{standing(Reuse, earlier)}
	}
	return []Job{{Job: planned, Stored: c.setAside(earlier)}}
}

// stillHolds reports whether a stored result is a pass of that very job, on the bytes that its lane will have.
func (c Call) stillHolds(earlier record.Job, planned plan.Job, lanes map[string]Lane) bool {
	lane := lanes[planned.ID.Lane]
	// A job's definition says neither.
	alike := c.Stored.Tier == c.Plan.Tier && c.Stored.Local == c.Plan.Options.Local
	if !alike || lane.Action != Reuse || earlier.Definition.Differences(planned.Definition) != "" {
		return false
	}
	isBuiltAnew := func(rival plan.Lane) bool {
		other, own := lanes[rival.Name]
		return own && other.Action == Do
	}
	displaced := slices.ContainsFunc(lane.Wheels, (*wheel.Wheel).Shared) && slices.ContainsFunc(lane.Rivals, isBuiltAnew)
	sameBytes := lane.Fault != nil || slices.Equal(earlier.Tested, lane.products()) && !displaced
	return earlier.HadNothingToRun() || earlier.Clean() && sameBytes
}

// products are what the jobs of a reused lane must have tested.
func (l Lane) products() []string {
	build := record.Build{Image: l.Stored.Image}
	for _, w := range l.Wheels {
		build.Wheels = append(build.Wheels, record.Wheel{SHA256: w.SHA256})
	}
	return build.Products()
}

// gaveWay reports whether a rival's wheel has taken the place of one of the lane's own since those were tested.
func (l Lane) gaveWay(tested []string) bool {
	return len(l.Wheels) > 0 && slices.Equal(tested, l.Stored.Products()) && !slices.Equal(tested, l.products())
}

func (c Call) setAside(earlier record.Job) record.Job {
	if earlier.Status != "" && earlier.Status.Broke() {
		return c.Artifacts.SetAside(earlier)
	}
	return earlier
}

// carried also keeps the failures of the stored hooks and targets, which have no tries of their own.
func (c Call) carried(stands map[string]bool) Carried {
	const lead = "in an earlier try of this run, "
	s := c.Stored
	kept := Carried{Project: s.Project, Night: s.Night, RerunOf: s.Tries, Swapped: s.Swapped}
	for _, warning := range s.Warnings {
		if strings.HasPrefix(warning, lead) {
			kept.Warnings = append(kept.Warnings, warning)
		}
	}
	for _, h := range s.Hooks {
		if h.Status.Broke() {
			log := words.Prefixed("; log: ", c.Artifacts.SetAsideLog(h.Log))
			kept.Warnings = append(kept.Warnings,
				fmt.Sprintf("%shook %s after %s failed: %s%s", lead, h.Name, h.After, h.Reason, log))
		} else if h.Status == record.Passed && stands[h.After] {
			kept.Hooks = append(kept.Hooks, h)
		}
	}
	for _, t := range s.Publishes {
		if t.Status.Broke() {
			kept.Warnings = append(kept.Warnings, fmt.Sprintf("%starget %s failed: %s", lead, t.Target, t.Reason))
		}
	}
	return kept
}
