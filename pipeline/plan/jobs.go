package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/words"
)

// MaxJobs bounds the jobs of a full run.
const MaxJobs = 10_000

func (p *planner) planJobs() {
	cfg, opts := p.Config, p.Options
	if tiers := cfg.Tiers(); opts.Tier != "" && !slices.Contains(tiers, opts.Tier) {
		p.fail("--tier: %w", config.Unknown("tier", opts.Tier, tiers))
	}
	p.checkTierNames()
	if !p.planRequired() {
		return
	}

	platforms, platformNames := cfg.Platforms, cfg.PlatformNames()
	if opts.Local {
		local := config.LocalPlatform()
		platforms, platformNames = []config.Platform{local}, []string{local.Name}
		for _, platform := range cfg.Platforms {
			p.leaveOut("platform %s: --local puts the engine's machine in its place", platform.Name)
		}
	}
	platformNames = p.choose("platform", opts.Platforms, platformNames)
	for _, platform := range platforms {
		p.checkPlatform(platform, slices.Contains(platformNames, platform.Name))
	}
	platforms = slices.DeleteFunc(slices.Clone(platforms), func(pl config.Platform) bool {
		return !slices.Contains(platformNames, pl.Name)
	})
	suites := p.chooseSuites()
	if opts.BuildOnly {
		p.leaveOut("every job: the run only builds")
		return
	}

	for _, platform := range platforms {
		for _, lane := range Tested(p.Lanes) {
			if !Includes(platform.Lanes, lane.Name) {
				p.leaveOut("lane %s on %s: not among that platform's lanes", lane.Name, platform.Name)
			}
		}
	}
	p.Jobs = p.complete(cross(p.Lanes, platforms, suites), suites, p.Tier)
	for _, job := range p.Jobs {
		if job.ID.Shard == 1 {
			p.Sharded = append(p.Sharded, job.ID.Whole())
		}
	}
	p.chooseShards()
	link(p.Jobs)
	switch {
	case len(p.Jobs) > MaxJobs:
		p.fail("the run has more than the limit of %d jobs; select fewer lanes or suites", MaxJobs)
	case len(p.Jobs) == 0 && len(p.errs) == 0 && len(Tested(p.Lanes)) > 0:
		p.fail("the lanes, platforms, suites and tier that are selected have no job in common; select more")
	}
}

// planRequired works out what a full run must pass, and says whether its size is within the limit.
func (p *planner) planRequired() bool {
	suites := slices.DeleteFunc(slices.Clone(p.Config.Suites), func(suite config.Suite) bool {
		return !runsIn(suite, p.Config.Tier)
	})
	jobs := p.complete(cross(p.allLanes, p.Config.Platforms, suites), suites, p.Config.Tier)
	if len(jobs) > MaxJobs {
		p.refuse("suites", "lanes, platforms and suites give more than the limit of %d jobs", MaxJobs)
		return false
	}
	tested := map[string]bool{}
	for _, job := range jobs {
		if job.Suite.Required {
			p.Required = append(p.Required, Required{job.ID, job.Definition})
			tested[job.ID.Lane] = true
		}
	}
	for _, suite := range suites {
		isPlanned := slices.ContainsFunc(jobs, func(j Job) bool { return j.ID.Suite == suite.Name })
		isOff := suite.Platforms != nil && len(suite.Platforms) == 0
		if suite.Required && len(suite.Lanes) > 0 && !isOff && !isPlanned {
			p.refuse("suites."+suite.Name+".lanes", "none of the suite's platforms tests one of these lanes, "+
				"so nights would be promoted without it; add a lane or a platform")
		}
	}
	for _, lane := range Tested(p.allLanes) {
		if !tested[lane.Name] {
			p.refuse("lanes."+lane.Name, "no required job tests this lane, so it would be promoted untested; "+
				"add it to the lanes of a platform and a suite, or add a required suite (an empty one checks the imports)")
		}
	}
	return true
}

func (p *planner) chooseSuites() []config.Suite {
	chosen := p.choose("suite", p.suiteGlobs(), p.Config.SuiteNames())
	var suites []config.Suite
	for _, suite := range p.Config.Suites {
		if p.Options.Local {
			suite.Platforms = nil
		}
		switch {
		case !slices.Contains(chosen, suite.Name):
		case p.cannotRun(suite) != "":
			p.leaveOut("suite %s: %s", suite.Name, p.cannotRun(suite))
		default:
			suites = append(suites, suite)
		}
	}
	return suites
}

// cannotRun says why the config gives a suite no job in this run's tier.
func (p *Plan) cannotRun(suite config.Suite) string {
	switch {
	case !runsIn(suite, p.Tier):
		return "has no commands in tier " + p.Tier
	case !p.Options.Local && suite.Platforms != nil && len(suite.Platforms) == 0:
		return "lists no platform"
	case suite.Lanes != nil &&
		!slices.ContainsFunc(p.Lanes, func(lane Lane) bool { return Includes(suite.Lanes, lane.Name) }):
		return "lists no lane of this run"
	}
	return ""
}

// SuitesLeftOut names each required suite that has no job in this run, and why.
func (p *Plan) SuitesLeftOut() (lines []string) {
	planned := map[string]bool{}
	for _, job := range p.AllJobs() {
		planned[job.ID.Suite] = true
	}
	for _, suite := range p.Config.Suites {
		if !suite.Required || planned[suite.Name] {
			continue
		}
		unselected := words.When(len(p.Options.Suites) > 0 && !config.Matches(p.suiteGlobs(), suite.Name), "not selected")
		lines = append(lines, suite.Name+": "+cmp.Or(words.When(p.Options.BuildOnly, "the run only builds"), unselected,
			p.cannotRun(suite), "none of its platforms tests a lane of this run"))
	}
	return lines
}

// runsIn is false for a suite whose commands are all in other tiers.
func runsIn(suite config.Suite, tier string) bool {
	return len(suite.Tiers) == 0 || len(suite.Run)+len(suite.Tiers[tier]) > 0
}

// Includes is whether a list, which is nil for "all", has the name.
func Includes(list []string, name string) bool { return list == nil || slices.Contains(list, name) }

// cross gives a bare job for each combination that the config allows, and stops once it is past the limit.
func cross(lanes []Lane, platforms []config.Platform, suites []config.Suite) []Job {
	suitesOn := make([][]*config.Suite, len(platforms))
	for i, platform := range platforms {
		for j := range suites {
			if Includes(suites[j].Platforms, platform.Name) {
				suitesOn[i] = append(suitesOn[i], &suites[j])
			}
		}
	}
	var jobs []Job
	for _, lane := range Tested(lanes) {
		for i, platform := range platforms {
			if !Includes(platform.Lanes, lane.Name) || len(jobs) > MaxJobs {
				continue
			}
			for _, suite := range suitesOn[i] {
				if id := (JobID{Lane: lane.Name, Platform: platform.Name, Suite: suite.Name}); Includes(suite.Lanes, lane.Name) {
					jobs = append(jobs, Job{ID: id, Platform: platform, Suite: *suite, optionalLane: !lane.Required})
				}
			}
		}
	}
	return jobs
}

// complete gives bare jobs their commands in a tier, and all else that they get from the config.
func (p *planner) complete(bare []Job, suites []config.Suite, tier string) (jobs []Job) {
	steps, define := stepsOf(suites, tier), p.definer()
	for _, job := range bare {
		job.Before, job.Steps = steps[job.Suite.Name].before, steps[job.Suite.Name].run
		job.Definition, job.accept = define(job), strings.TrimSpace(p.Options.AcceptRegression)
		if jobs = append(jobs, shards(equip(job))...); len(jobs) > MaxJobs {
			break
		}
	}
	return jobs
}

// equip settles what a job gets from its platform, and whether that is enough.
func equip(job Job) Job {
	platform, suite := job.Platform, job.Suite
	job.Env = map[string]string{}
	maps.Copy(job.Env, platform.Env)
	// In the suite's PATH, $PATH is the platform's.
	maps.Copy(job.Env, Expand(suite.Env, nil, func(name string) string {
		return cmp.Or(platform.Env[name], "${"+name+"}")
	}))

	job.GPU = platform.GPU
	switch {
	case suite.GPUs != nil && *suite.GPUs == 0:
		job.GPU = ""
	case suite.GPUs != nil:
		job.GPUs = *suite.GPUs
	case platform.GPU == config.AMD || platform.GPU == config.NVIDIA:
		job.GPUs = 1
	}

	switch hosts := hostsOf(platform); {
	case hosts > 0 && suite.Nodes > hosts:
		job.Skip = fmt.Sprintf("needs %d nodes, and platform %s lists %d", suite.Nodes, platform.Name, hosts)
	case job.GPUs > 0 && job.GPU == "":
		job.Skip = fmt.Sprintf("needs %s, and platform %s has no gpu setting", words.Count(job.GPUs, "GPU"), platform.Name)
	}
	return job
}

// link makes each job wait for the suites that it needs: on its own platform
// if they run there, else on all of theirs.
func link(jobs []Job) {
	here, anywhere := map[JobID][]JobID{}, map[JobID][]JobID{}
	for _, job := range jobs {
		key := JobID{Lane: job.ID.Lane, Suite: job.ID.Suite}
		here[job.ID.Whole()], anywhere[key] = append(here[job.ID.Whole()], job.ID), append(anywhere[key], job.ID)
	}
	for i := range jobs {
		job := &jobs[i]
		for _, suite := range job.Suite.Needs {
			if ids := here[JobID{Lane: job.ID.Lane, Platform: job.ID.Platform, Suite: suite}]; ids != nil {
				job.Needs = append(job.Needs, ids...)
			} else {
				job.Needs = append(job.Needs, anywhere[JobID{Lane: job.ID.Lane, Suite: suite}]...)
			}
		}
	}
}

// Decisive is whether the night fails with this job.
func (j Job) Decisive() bool { return j.Suite.Required && !j.optionalLane }

// ListedHosts counts those of its platform. A cluster and the caller's box list none.
func (j Job) ListedHosts() int { return hostsOf(j.Platform) }
