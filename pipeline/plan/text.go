package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// String is the plan for people to read.
func (p *Plan) String() string {
	var pg page
	p.writeHead(&pg)
	pg.section("Lanes" + words.When(len(p.Lanes) > p.Config.Parallel, fmt.Sprintf(", %d at a time", p.Config.Parallel)))
	for _, lane := range p.Lanes {
		p.writeLane(&pg, lane)
	}
	pg.list("Jobs", p.jobLines())
	writeOnce(&pg, "Platforms", p.Jobs, func(id JobID) string { return id.Platform }, p.writePlatform)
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
	pg.field("source", words.Commas(source.Repo, source.Ref, words.Prefixed("following ", source.Follow),
		words.When(source.Dir != ".", "folder "+source.Dir)))
	pg.field("commit", words.Commas(version.ShortCommit(facts.Commit)+words.Prefixed(" on ", facts.Branch),
		words.Prefixed("after ", version.ShortCommit(facts.Previous))))
	pg.field("release", words.Prefixed("of the tag ", facts.Tag))
	pg.field("date", facts.Date)
	pg.field("tier", p.Tier)
	for _, swap := range p.Swaps {
		pg.field("swap", swap.Name+" for "+swap.Ref+" of "+swap.Repo)
	}
}

func (p *Plan) writeLane(pg *page, lane Lane) {
	pg.entry(lane.Name)
	pg.field("package", words.When(len(p.Facts.Others) > 0, words.Join(" ", lane.Project.Name, "in", lane.Dir)))
	pg.field("tested with", words.Commas(lane.Companions...))
	pg.field("image", lane.Image)
	pg.field("dockerfile", lane.Dockerfile)
	pg.field("build-args", assignments(lane.BuildArgs)...)
	pg.field("runtime-image", lane.RuntimeImage)
	pg.field("python", words.Commas(lane.Python, lane.Arch, lane.Interpreter))
	pg.field("version", words.When(lane.Variant != "", lane.Version))
	pg.field("required", words.When(!lane.Required && !lane.IsCompanion, "no: the other lanes are promoted without it"))
	pg.field("shell-init", lane.ShellInit)
	pg.field("apt", strings.Join(lane.Apt, " "))
	pg.field("dnf", strings.Join(lane.Dnf, " "))
	pg.field("pip", words.Commas(lane.Pip...))
	pg.field("indexes", lane.IndexURLs()...)
	pg.field("assumes", words.Commas(lane.Assumes...))
	pg.field("env", assignments(lane.Env)...)
	pg.field("config-settings", assignments(lane.ConfigSettings)...)
	pg.field("before", lane.Before...)
	pg.field("command", lane.Command)
	pg.field("runs-on", words.Commas(lane.RunsOn...))
	if lane.Registry != nil && !lane.Wheel {
		pg.field("registry", lane.Registry.Image)
	}
	pg.field("build", words.Commas(
		cmp.Or(words.When(lane.Wheel, "wheel"), "no wheel"), words.When(lane.MakesSdist, "sdist"),
		words.When(!lane.Isolation, "no isolation"), lane.Manylinux, words.When(lane.Repair, "repaired"),
		words.When(lane.Strip, "stripped"),
		"within "+words.Duration(lane.Timeout), words.When(lane.Retries > 0, fmt.Sprintf("%d tries", lane.Retries+1))))
}

func (p *Plan) jobLines() []string {
	width := 0
	for _, job := range p.Jobs {
		width = max(width, len(job.ID.String()))
	}
	var lines []string
	for _, job := range p.Jobs {
		gpus := cmp.Or(words.When(job.GPUs > 0, words.Count(job.GPUs, "GPU")+words.When(job.Suite.Nodes > 1, " each")),
			words.When(job.GPU != "", "any GPUs found"), "no GPU")
		var needs []string
		for _, id := range job.Needs {
			needs = slices.Compact(append(needs, words.When(id.Platform != job.ID.Platform, id.Platform+"/")+id.Suite))
		}
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, job.ID, words.Commas(
			words.Count(job.Suite.Nodes, "node"), gpus, words.Prefixed("after ", strings.Join(needs, " and ")),
			words.When(!job.Decisive(), "not required"), words.Prefixed("skipped: ", job.Skip))))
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

func (p *Plan) writePlatform(pg *page, job Job) {
	platform := job.Platform
	pg.fields(p.runsOn(platform))
	if platform.SSH.Key != "" {
		pg.field("ssh", words.Commas("key "+platform.SSH.Key, words.Prefixed("through ", platform.SSH.Jump),
			cmp.Or(words.When(platform.SSH.CheckHostKeys, "host keys in "+platform.SSH.KnownHosts), "host keys not checked")))
	}
	if platform.Registry != nil {
		pg.field("registry", platform.Registry.Image)
	}
	pg.field("runs-on", words.Commas(platform.RunsOn...))
	pg.field("gpu", platform.GPU)
	pg.field("container", words.Commas(platform.Runtime,
		words.Prefixed("network ", platform.Network), words.Prefixed("ipc ", platform.IPC),
		words.When(platform.ShmSize > 0, "shm "+platform.ShmSize.String()), words.When(platform.Privileged, "privileged")))
	pg.field("devices", strings.Join(platform.Devices, " "))
	pg.field("ulimits", pairs(platform.Ulimits))
	pg.field("mounts", platform.Mounts...)
	pg.field("run-args", strings.Join(platform.RunArgs, " "))
	pg.field("args-from", platform.ArgsFrom)
	pg.field("env", assignments(platform.Env)...)
}

func writeSuite(pg *page, job Job) {
	suite := job.Suite
	pg.field("image", words.When(suite.InRuntimeImage, "the runtime image"))
	wanted, notOffered := suite.SplitImports()
	imports := cmp.Or(words.Commas(wanted...), words.When(wanted == nil, "the top-level packages"), "none")
	pg.field("imports", imports+words.Prefixed("; not offered: ", words.Commas(notOffered...)))
	pg.field("requires", words.Commas(suite.Requires...))
	pg.field("sources", words.Commas(suite.Sources...))
	pg.field("env", assignments(suite.Env)...)
	pg.field("time", words.Commas(
		words.Duration(suite.Timeout)+" for a command", words.Duration(suite.JobTimeout)+" in all",
		words.When(suite.Retries > 0, fmt.Sprintf("%d tries", suite.Retries+1)),
		words.When(suite.FailFast, "stops at the first failure"),
	))
	pg.field("lanes", words.Commas(suite.Lanes...))
	pg.field("shards", job.howSplit())
	pg.field("before", stepLines(job.Before, suite)...)
	pg.field("run", stepLines(job.Steps, suite)...)
	pg.field("keep", words.Commas(suite.Keep...))
	pg.field("junit", words.Commas(suite.JUnit...))
	pg.field("metrics", words.When(len(suite.Metrics) > 0, words.Join("; ", words.Commas(suite.Metrics...),
		words.When(suite.MaxRegression != "", "at most "+suite.MaxRegression+" worse"))))
}

// stepLines shows a named step's command under its name, and a sweep's command once, after its last name.
func stepLines(steps []Step, suite config.Suite) []string {
	var lines []string
	for i, step := range steps {
		command := words.When(step.Lists, "each line printed by ") +
			strings.TrimSpace(pairs(step.Env)+" "+strings.TrimSpace(step.Run))
		timeout := words.When(step.Timeout != suite.Timeout, "  ("+words.Duration(step.Timeout)+")")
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
	pg.field("channel", words.Commas(p.Channel(), cmp.Or(words.When(p.Facts.IsRelease(), "releases kept for good"),
		words.When(site.KeepDays > 0, "builds kept for "+words.Count(site.KeepDays, "day")), "all builds kept")))
	for _, target := range slices.Concat(p.Targets, p.Listeners) {
		p.writeTarget(pg, target)
	}
	for _, hook := range p.Hooks {
		pg.entry("hook " + hook.Name)
		pg.field("after", words.Commas("each "+strings.Join(hook.After, " and "), words.When(!hook.Required, "not required")))
		pg.field("run", strings.TrimSpace(hook.Run))
	}
}

func (p *Plan) writeTarget(pg *page, t Target) {
	pg.entry("target " + t.Name)
	pg.fields(t.keys().Describe(t, p))
	pg.field("secrets", words.Commas(p.secretsOf(t)...))
	verdict := cmp.Or(words.When(t.Promotes, "promotes if every required job passes"),
		words.When(t.Stages, "promotes nothing: "+t.Reason), "writes nothing: "+t.Reason)
	if t.listens() {
		verdict = cmp.Or(words.When(t.Promotes, "tells it of the result"), "tells it nothing: "+t.Reason)
	}
	pg.field("this run", words.Commas(verdict, words.When(!t.Required, "not required")))
}

func (p *Plan) secretLines() []string {
	secrets, width := p.secrets(), 0
	for _, s := range secrets {
		width = max(width, len(s.name))
	}
	var lines []string
	for _, s := range secrets {
		needed := slices.ContainsFunc(s.uses, func(use secretUse) bool { return !use.optional })
		state := cmp.Or(words.When(slices.Contains(p.Facts.Secrets, s.name), "given"),
			words.When(needed, "missing"), "optional")
		lines = append(lines, fmt.Sprintf("%-*s  %-8s  %s", width, s.name, state, users(s.uses)))
	}
	return lines
}
