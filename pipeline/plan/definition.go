package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/words"
)

// Definition says what a job runs, and on what. A result proves something only for a job with the same one.
// Every key that bears on a verdict belongs in it. Stored runs are compared by it, so new lines for a config that
// gave none make its stored jobs run again.
type Definition struct {
	Commands     Part `json:"commands"`
	Requirements Part `json:"requirements"`
	Sources      Part `json:"sources"`
	Platform     Part `json:"platform"`
	Image        Part `json:"image"`
}

// Part is one side of a Definition.
type Part struct {
	// Lines are for people, and may have secrets masked. Digest is that of the lines as they were.
	Lines  []string `json:"lines"`
	Digest string   `json:"digest"`
}

// Inputs are what a suite takes from files, as far as the commit that is built does not settle them.
type Inputs struct {
	// Requirements are its own, with the files that they name written out.
	Requirements []string
	// Sources are those that come from the config's checkout, each with its hash.
	Sources []string
}

// Recorded is false for a job from a release whose records did not say what it ran.
func (d Definition) Recorded() bool { return d.Commands.Digest != "" }

// Digest stands for all the parts but the image, which is its lane's.
// It leaves out which commit the config's checkout is at.
func (d Definition) Digest() string {
	all := slices.Concat(d.Commands.Lines, d.Requirements.Lines, d.Sources.Lines, d.Platform.Lines)
	return lines(slices.DeleteFunc(all, func(line string) bool {
		return strings.HasPrefix(line, "config at: ")
	})).part().Digest[:8]
}

// SuiteDigest stands for the suite's own keys. It leaves out what the files that they name hold.
func (d Definition) SuiteDigest() string {
	all := slices.Concat(d.Commands.Lines, d.Requirements.Lines, d.Sources.Lines)
	return lines(slices.DeleteFunc(all, func(line string) bool {
		key, _, _ := strings.Cut(line, ": ")
		return slices.Contains([]string{"config at", "which is", "from the config's checkout"}, key)
	})).part().Digest[:8]
}

// Digest stands for the settings that shape the lane's images and its wheels.
func (lane Lane) Digest() string {
	l := lines(imagePart(lane, "").Lines)
	l.add("builder", lane.Image, lane.Dockerfile, lane.Interpreter, lane.ShellInit)
	l.add("build-args", assignments(lane.BuildArgs)...)
	l.add("axes", assignments(lane.Axes)...)
	l.add("with", lane.Companions...)
	l.add("before", lane.Before...)
	l.add("command", lane.Command)
	l.add("env", assignments(lane.Env)...)
	l.add("isolation", fmt.Sprint(lane.Isolation))
	l.add("config-settings", assignments(lane.ConfigSettings)...)
	l.add("manylinux", lane.Manylinux, words.When(lane.Repair, "repaired"))
	if lane.Strip {
		l.add("strip", "true")
	}
	l.add("external-libs", lane.ExternalLibs...)
	return l.part().Digest[:8]
}

// Differences names the parts in which two definitions differ.
func (d Definition) Differences(other Definition) string {
	differs := func(name string, a, b Part) string { return words.When(a.Digest != b.Digest, name) }
	return words.Commas(
		differs("commands", d.Commands, other.Commands), differs("requirements", d.Requirements, other.Requirements),
		differs("sources", d.Sources, other.Sources), differs("platform", d.Platform, other.Platform),
		differs("image", d.Image, other.Image))
}

// Redacted is the definition with each line cleaned.
func (d Definition) Redacted(clean func(string) string) Definition {
	for _, part := range []*Part{&d.Commands, &d.Requirements, &d.Sources, &d.Platform, &d.Image} {
		part.Lines = slices.Clone(part.Lines)
		for i, line := range part.Lines {
			part.Lines[i] = clean(line)
		}
	}
	return d
}

// definer gives the function that defines jobs. Jobs share their parts, so its work does not grow with their product.
func (p *planner) definer() func(Job) Definition {
	suites, platforms, images := map[string]Definition{}, map[string]Part{}, map[string]Part{}
	// It stands for the scripts and recipes that come from the config's checkout.
	configCommit := p.Facts.ConfigCommit
	for _, lane := range p.allLanes {
		l := lines(imagePart(lane, configCommit).Lines)
		// These say where the packages of the tests' environments come from.
		l.add("env", slices.DeleteFunc(assignments(lane.Env), func(a string) bool {
			return !strings.HasPrefix(a, "PIP_")
		})...)
		images[lane.Name] = l.part()
	}
	return func(job Job) Definition {
		if _, known := suites[job.ID.Suite]; !known {
			suites[job.ID.Suite] = p.defineSuite(job)
		}
		if _, known := platforms[job.ID.Platform]; !known {
			platforms[job.ID.Platform] = platformPart(job.Platform, configCommit)
		}
		d := suites[job.ID.Suite]
		d.Platform, d.Image = platforms[job.ID.Platform], images[job.ID.Lane]
		return d
	}
}

// defaultTimeout is the timeout that a definition need not state.
const defaultTimeout = 30 * time.Minute

func (p *planner) defineSuite(job Job) Definition {
	suite, inputs := job.Suite, p.Facts.Inputs[job.ID.Suite]
	var commands, requirements, sources lines
	commands.addUnlessNil("imports", suite.Imports)
	commands.add("env", assignments(suite.Env)...)
	commands.add("nodes", fmt.Sprint(suite.Nodes))
	commands.add("shards", words.When(suite.Shards > 1, fmt.Sprint(suite.Shards)))
	commands.add("job-timeout", suite.JobTimeout.String())
	commands.add("junit", suite.JUnit...)
	commands.add("needs", suite.Needs...)
	commands.add("metrics", suite.Metrics...)
	commands.add("max-regression", words.When(len(suite.Metrics) > 0, suite.MaxRegression))
	for _, secret := range suite.Secrets {
		commands.add("secret"+words.When(secret.Optional, " if given"), secret.Name)
	}
	if suite.GPUs != nil {
		commands.add("gpus", fmt.Sprint(*suite.GPUs))
	}
	steps := slices.Concat(job.Before, job.Steps)
	// The suite's own values also hold for the install, the import check and the job as a whole.
	if suite.Timeout != defaultTimeout &&
		!slices.ContainsFunc(steps, func(s Step) bool { return s.Timeout == suite.Timeout }) {
		commands.add("timeout", suite.Timeout.String())
	}
	if suite.Retries > 0 && !slices.ContainsFunc(steps, func(s Step) bool { return s.Retries == suite.Retries }) {
		commands.add("job retries", fmt.Sprint(suite.Retries))
	}
	for i, step := range steps {
		kind := cmp.Or(words.When(i < len(job.Before), "before"), words.When(step.Lists, "list"), "run")
		commands.add(kind+" within "+step.Timeout.String(),
			words.Join(" ", pairs(step.Env), pairs(step.Sweep), strings.TrimSpace(step.Run)))
		commands.add("retries", words.When(step.Retries > 0, fmt.Sprint(step.Retries)))
		commands.add("config at", words.When(step.Lists, p.Facts.ConfigCommit))
	}

	requirements.add("in", words.When(suite.InRuntimeImage, "the runtime image"))
	requirements.add("requires", suite.Requires...)
	if !slices.Equal(inputs.Requirements, suite.Requires) {
		requirements.add("which is", inputs.Requirements...)
	}
	sources.add("project in", words.When(p.Config.Source.Dir != ".", p.Config.Source.Dir))
	sources.add("other packages in", slices.Sorted(maps.Keys(p.Facts.Others))...)
	sources.addUnlessNil("sources", suite.Sources)
	sources.add("from the config's checkout", inputs.Sources...)
	return Definition{Commands: commands.part(), Requirements: requirements.part(), Sources: sources.part()}
}

func platformPart(platform config.Platform, configCommit string) Part {
	var l lines
	hasFiles := platform.ArgsFrom != ""
	if keys, remote := platform.Runner.(RunnerKeys); remote {
		l.add("machines", keys.Machines()...)
		hasFiles = hasFiles || len(keys.Files()) > 0
	}
	l.add("gpu", platform.GPU)
	l.add("devices", platform.Devices...)
	l.add("env", assignments(platform.Env)...)
	l.add("runtime", platform.Runtime)
	l.add("network", platform.Network)
	l.add("ipc", platform.IPC)
	l.add("shm-size", words.When(platform.ShmSize > 0, platform.ShmSize.String()))
	l.add("privileged", words.When(platform.Privileged, "true"))
	l.add("ulimits", assignments(platform.Ulimits)...)
	l.add("mounts", platform.Mounts...)
	l.add("run-args", platform.RunArgs...)
	l.add("args-from", platform.ArgsFrom)
	l.add("config at", words.When(hasFiles, configCommit))
	return l.part()
}

func imagePart(lane Lane, configCommit string) Part {
	var l lines
	if l.add("runtime-image", lane.RuntimeImage); lane.RuntimeImage == "" {
		l.add("image", lane.Image)
		l.add("dockerfile", lane.Dockerfile)
		l.add("build-args", assignments(lane.BuildArgs)...)
		l.add("interpreter", lane.Interpreter)
		l.add("shell-init", lane.ShellInit)
	}
	l.add("python", lane.Python)
	l.add("arch", lane.Arch)
	l.add("apt", lane.Apt...)
	l.add("dnf", lane.Dnf...)
	l.add("pip", lane.Pip...)
	l.add("indexes", lane.IndexURLs()...)
	l.add("assumes", lane.Assumes...)
	namesFiles := lane.Dockerfile != "" ||
		slices.ContainsFunc(lane.Pip, func(line string) bool { return strings.HasPrefix(line, "-") })
	l.add("config at", words.When(namesFiles, configCommit))
	return l.part()
}

// lines leave out what is not set, so that a new key does not change the digests of configs without it.
type lines []string

func (l *lines) add(key string, values ...string) {
	for _, value := range values {
		if value != "" {
			*l = append(*l, key+": "+value)
		}
	}
}

// addUnlessNil is for a key whose empty list differs from its default.
func (l *lines) addUnlessNil(key string, values []string) {
	if values != nil {
		l.add(key, fmt.Sprintf("%q", values))
	}
}

func (l lines) part() Part {
	return Part{append([]string{}, l...), fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", []string(l))))}
}
