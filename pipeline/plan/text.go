package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/version"
)

// String is the plan for people to read.
func (p *Plan) String() string {
	var pg page
	p.writeHead(&pg)
	pg.section("Lanes" + when(len(p.Lanes) > p.Config.Parallel, fmt.Sprintf(", %d at a time", p.Config.Parallel)))
	for _, lane := range p.Lanes {
		writeLane(&pg, lane)
	}
	pg.list("Jobs", p.jobLines())
	writeOnce(&pg, "Platforms", p.Jobs, func(id JobID) string { return id.Platform }, writePlatform)
	writeOnce(&pg, "Suites", p.Jobs, func(id JobID) string { return id.Suite }, writeSuite)
	pg.list("Left out", p.LeftOut)
	p.writePublishing(&pg)
	pg.list("Secrets", p.secretLines())
	pg.list("Nothing is promoted, because", p.Withheld)
	pg.list("Warnings", p.Warnings)
	return pg.String()
}

func (p *Plan) writeHead(pg *page) {
	facts, source := p.Facts, p.Config.Source
	pg.WriteString(strings.TrimSpace(facts.Project.Name+" "+facts.Version) + "\n")
	pg.field("config", cmp.Or(p.Config.File, "none, so the defaults"))
	pg.field("source", commas(source.Repo, source.Ref, prefixed("following ", source.Follow), when(source.Dir != ".", "folder "+source.Dir)))
	pg.field("commit", commas(version.ShortCommit(facts.Commit)+prefixed(" on ", facts.Branch), prefixed("after ", version.ShortCommit(facts.Previous))))
	pg.field("date", facts.Date)
	pg.field("tier", p.Tier)
	for _, swap := range p.Swaps {
		pg.field("swap", swap.Name+" for "+swap.Ref+" of "+swap.Repo)
	}
}

func writeLane(pg *page, lane Lane) {
	pg.entry(lane.Name)
	pg.field("image", lane.Image)
	pg.field("dockerfile", lane.Dockerfile)
	pg.field("build-args", assignments(lane.BuildArgs)...)
	pg.field("runtime-image", lane.RuntimeImage)
	pg.field("python", commas(lane.Python, lane.Interpreter))
	pg.field("version", when(lane.Variant != "", lane.Version))
	pg.field("shell-init", lane.ShellInit)
	pg.field("apt", strings.Join(lane.Apt, " "))
	pg.field("pip", commas(lane.Pip...))
	pg.field("env", assignments(lane.Env)...)
	pg.field("config-settings", assignments(lane.ConfigSettings)...)
	pg.field("before", lane.Before...)
	pg.field("command", lane.Command)
	pg.field("build", commas(
		cmp.Or(when(lane.Wheel, "wheel"), "no wheel"), when(!lane.Isolation, "no isolation"), lane.Manylinux, when(lane.Repair, "repaired"),
		"within "+duration(lane.Timeout), when(lane.Retries > 0, fmt.Sprintf("%d tries", lane.Retries+1))))
}

func (p *Plan) jobLines() []string {
	width := 0
	for _, job := range p.Jobs {
		width = max(width, len(job.ID.String()))
	}
	var lines []string
	for _, job := range p.Jobs {
		gpus := cmp.Or(when(job.GPUs > 0, count(job.GPUs, "GPU")+when(job.Suite.Nodes > 1, " each")), when(job.GPU != "", "any GPUs found"), "no GPU")
		var needs []string
		for _, id := range job.Needs {
			needs = append(needs, when(id.Platform != job.ID.Platform, id.Platform+"/")+id.Suite)
		}
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, job.ID, commas(
			count(job.Suite.Nodes, "node"), gpus, prefixed("after ", strings.Join(needs, " and ")),
			when(!job.Suite.Required, "not required"), prefixed("skipped: ", job.Skip))))
	}
	return lines
}

// writeOnce writes a section with an entry for each name that the jobs have.
func writeOnce(pg *page, title string, jobs []Job, name func(JobID) string, write func(*page, Job)) {
	written := map[string]bool{}
	for _, job := range jobs {
		if len(written) == 0 {
			pg.section(title)
		}
		if key := name(job.ID); !written[key] {
			written[key] = true
			pg.entry(key)
			write(pg, job)
		}
	}
}

func writePlatform(pg *page, job Job) {
	platform := job.Platform
	var hosts []string
	for _, node := range platform.Nodes {
		hosts = append(hosts, commas(fmt.Sprintf("%s@%s, port %d", platform.SSH.User, node.Host, node.Port), node.Ifname))
	}
	pg.field("runs on", append(hosts, when(!platform.Remote(), "the engine's machine"))...)
	if slurm := platform.Slurm; slurm != nil {
		pg.field("slurm", commas(platform.SSH.User+"@"+slurm.Login, prefixed("partition ", slurm.Partition), prefixed("account ", slurm.Account),
			prefixed("constraint ", slurm.Constraint), strings.Join(slurm.Options, " "), "up to "+duration(slurm.QueueTimeout)+" in the queue"))
	}
	if platform.Remote() {
		pg.field("ssh", commas("key "+platform.SSH.Key, prefixed("through ", platform.SSH.Jump),
			cmp.Or(when(platform.SSH.CheckHostKeys, "host keys in "+platform.SSH.KnownHosts), "host keys not checked")))
	}
	if platform.Registry != nil {
		pg.field("registry", platform.Registry.Image)
	}
	pg.field("gpu", platform.GPU)
	pg.field("container", commas(platform.Runtime, prefixed("network ", platform.Network), prefixed("ipc ", platform.IPC),
		when(platform.ShmSize > 0, "shm "+platform.ShmSize.String()), when(platform.Privileged, "privileged")))
	pg.field("devices", strings.Join(platform.Devices, " "))
	pg.field("ulimits", pairs(platform.Ulimits))
	pg.field("mounts", platform.Mounts...)
	pg.field("run-args", strings.Join(platform.RunArgs, " "))
	pg.field("args-from", platform.ArgsFrom)
	pg.field("env", assignments(platform.Env)...)
}

func writeSuite(pg *page, job Job) {
	suite := job.Suite
	pg.field("image", when(suite.InRuntimeImage, "the runtime image"))
	pg.field("imports", cmp.Or(commas(suite.Imports...), when(suite.Imports == nil, "the top-level packages"), "none"))
	pg.field("requires", commas(suite.Requires...))
	pg.field("sources", commas(suite.Sources...))
	pg.field("env", assignments(suite.Env)...)
	pg.field("time", commas(duration(suite.Timeout)+" for a command", duration(suite.JobTimeout)+" in all", when(suite.FailFast, "stops at the first failure")))
	pg.field("before", stepLines(job.Before, suite)...)
	pg.field("run", stepLines(job.Steps, suite)...)
	pg.field("keep", commas(suite.Keep...))
	pg.field("junit", commas(suite.JUnit...))
}

// stepLines shows a named step's command under its name, and a sweep's command once, after its last name.
func stepLines(steps []Step, suite config.Suite) []string {
	var lines []string
	for i, step := range steps {
		command := when(step.Lists, "each line printed by ") + strings.TrimSpace(pairs(step.Env)+" "+strings.TrimSpace(step.Run))
		timeout := when(step.Timeout != suite.Timeout, "  ("+duration(step.Timeout)+")")
		switch {
		case step.Name == title(step.Run):
			lines = append(lines, command+timeout)
		case step.Sweep != nil && i+1 < len(steps) && steps[i+1].Run == step.Run && pairs(steps[i+1].Env) == pairs(step.Env):
			lines = append(lines, step.Name+timeout)
		default:
			lines = append(lines, step.Name+timeout, "  "+strings.ReplaceAll(command, "\n", "\n  "))
		}
	}
	return lines
}

func (p *Plan) writePublishing(pg *page) {
	site := p.Config.Site
	pg.section("Publishing")
	pg.entry("site")
	pg.field("channel", commas(site.Channel, cmp.Or(when(site.KeepDays > 0, "builds kept for "+count(site.KeepDays, "day")), "all builds kept")))
	for _, target := range p.Targets {
		p.writeTarget(pg, target)
	}
	for _, hook := range p.Hooks {
		pg.entry("hook " + hook.Name)
		pg.field("after", commas("each "+strings.Join(hook.After, " and "), when(!hook.Required, "not required")))
		pg.field("run", strings.TrimSpace(hook.Run))
	}
}

func (p *Plan) writeTarget(pg *page, t Target) {
	pg.entry("target " + t.Name)
	pg.field(t.Type, commas(
		when(t.Type == config.GitTarget, cmp.Or(t.Repo, "the repository that CI runs in")), prefixed("branch ", t.Branch), when(t.RewriteHistory, "history rewritten"),
		t.Endpoint, prefixed("bucket ", t.Bucket), prefixed("under ", t.Prefix),
		when(t.Type == config.PyPITarget, cmp.Or(t.URL, "twine's default index")), t.Image))
	pg.field("served at", when(t.IsSite(), t.URL))
	for _, lane := range p.Lanes {
		switch {
		case !t.Takes(lane.Name):
		case t.Type == config.PyPITarget && lane.Wheel:
			pg.field("lane", lane.Name+" as "+commas(t.PackageName(cmp.Or(p.Facts.Project.Name, "PROJECT"), lane), cmp.Or(lane.Manylinux, t.Manylinux)))
		case t.Type == config.RegistryTarget:
			pg.field("lane", lane.Name+" as "+commas(commas(t.ImageTags(t.Tags, lane, p.Facts)...), prefixed("once promoted ", commas(t.ImageTags(t.MovingTags, lane, p.Facts)...))))
		}
	}
	pg.field("secrets", commas(t.Token, t.AccessKey, t.SecretKey))
	verdict := cmp.Or(when(t.Promotes, "promotes if every required job passes"), when(t.Stages, "promotes nothing: "+t.Reason), "writes nothing: "+t.Reason)
	pg.field("this run", commas(verdict, when(!t.Required, "not required")))
}

func (p *Plan) secretLines() []string {
	secrets, width := p.secrets(), 0
	for _, s := range secrets {
		width = max(width, len(s.name))
	}
	var lines []string
	for _, s := range secrets {
		needed := slices.ContainsFunc(s.uses, func(use secretUse) bool { return !use.optional })
		state := cmp.Or(when(slices.Contains(p.Facts.Secrets, s.name), "given"), when(needed, "missing"), "optional")
		lines = append(lines, fmt.Sprintf("%-*s  %-8s  %s", width, s.name, state, users(s.uses)))
	}
	return lines
}
