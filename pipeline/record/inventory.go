package record

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// Inventory gathers what each lane was built and tested with.
func (r *Run) Inventory() inventory.Lanes {
	night, at := make(inventory.Lanes, len(r.Builds)), map[string]*inventory.Lane{}
	for i, build := range r.TestedBuilds() {
		night[i] = inventory.Lane{
			Name: build.Lane, Variant: build.Variant, Arch: build.Arch, Environments: slices.Clone(build.Environments),
			Needs: build.Libraries, Cases: map[string]int{},
			Suites: r.suiteDigests(build.Lane),
			Steps:  map[string]inventory.Step{}, Occasion: inventory.Occasion{Tier: r.Tier},
			Settings: build.Settings, Declares: build.Declares,
		}
		for _, a := range build.Audits {
			night[i].Audits = append(night[i].Audits, a.Audit)
		}
		if build.Status != Skipped {
			night[i].Steps[inventory.Build] = inventory.Step{Broke: build.Status.Broke(), Config: build.Config}
		}
		at[build.Lane] = &night[i]
	}
	for _, job := range r.AllJobs() {
		lane := at[job.Lane]
		if lane == nil {
			continue
		}
		lane.Needs = slices.Concat(job.Needs, lane.Needs)
		for _, e := range job.Environments {
			lane.Environments = inventory.With(lane.Environments, e)
		}
		if job.Cases != nil && job.Status == Passed {
			lane.Cases[job.Whole().InLane()] += job.Cases.Ran()
		}
		if job.Status != Skipped {
			lane.Steps[job.InLane()] = job.step()
		}
	}
	for i, lane := range night {
		night[i].Needs = withTorch(lane.Needs, TorchRequirement(r.Builds[i].Audits))
	}
	return night
}

// withTorch puts the torch that the wheels need in the place of any looser mention of it.
func withTorch(needs []string, requirement string) []string {
	if requirement == "" {
		return needs
	}
	return append([]string{requirement}, slices.DeleteFunc(slices.Clone(needs), NamesTorch.MatchString)...)
}

// suiteDigests does not depend on how shards have split the commands, nor on the order in which a list gave them.
func (r *Run) suiteDigests(lane string) map[string]string {
	lines, digests := map[string][]string{}, map[string]string{}
	for _, job := range r.Jobs {
		if job.Lane != lane {
			continue
		}
		suite := job.Whole().InLane()
		lines[suite] = append(lines[suite], job.Definition.SuiteDigest())
		for _, command := range job.Commands {
			if !command.Setup {
				lines[suite] = append(lines[suite], command.Run)
			}
		}
	}
	for suite, all := range lines {
		digests[suite] = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", lists.SortedSet(all))))
	}
	return digests
}

// History is the run as a night among others.
func (r *Run) History() inventory.Lanes {
	night := r.Inventory()
	for i := range night {
		night[i].Occasion = inventory.Occasion{
			Date: r.Date, Commit: r.Commit, Branch: r.Branch, Tier: r.Tier,
			Promoted: r.Promoted && r.Gaps[night[i].Name] == "",
		}
	}
	return night
}

func (j Job) step() inventory.Step {
	var hosts, drivers []string
	for _, rank := range j.Ranks {
		if rank.Machine != "" {
			hosts, drivers = append(hosts, rank.Host+" ("+rank.Machine+")"), append(drivers, rank.Driver)
		}
	}
	step := inventory.Step{
		Broke: j.Status.Broke(), Flaky: j.Flaky, Config: j.Definition.Digest(),
		Driver: words.Commas(lists.SortedSet(drivers)...), Times: j.Sharding.Times,
	}
	if j.Status == Passed && len(j.Ranks) > 0 && j.Ranks[0].GPUs > 0 {
		step.Seconds = j.Seconds
	}
	if hosts = lists.SortedSet(hosts); len(hosts) > 0 {
		step.HostNames, step.Hosts = words.Few(4, hosts), fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, hosts)))
	}
	return step
}
