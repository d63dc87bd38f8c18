package plan

import (
	"cmp"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// Repeat gives the command that does a part of this run again: a job, an install, or with only a lane its build.
func (p *Plan) Repeat(id JobID) string {
	part := p.Only(id)
	options := []string{"--lanes=" + id.Lane}
	if !p.Facts.Dirty {
		options = append(options, "--ref="+cmp.Or(p.Facts.Tag, p.Facts.Commit))
	}
	switch {
	case id.Suite == "":
		return part.command(options, ForBuild, "wheels")
	case id == InstallJob(id.Lane):
		// The lane's suites follow it, and want their secrets.
		part = p.OfLanes(func(JobID) bool { return true }, id.Lane)
	default:
		options = append(options, words.When(!p.Options.Local, "--platforms="+id.Platform), "--suites="+id.Suite)
	}
	return part.command(options, ForBuild|ForTest, "nightly")
}

// RepeatAll gives the command that publishes again, for a target or a hook that failed.
func (p *Plan) RepeatAll() string {
	return p.command([]string{words.Prefixed("--ref=", cmp.Or(p.Facts.Tag, p.Options.Ref))},
		ForBuild|ForTest|ForPublish, "nightly", "--publish")
}

func (p *Plan) command(options []string, needs Needs, function ...string) string {
	args := slices.Concat([]string{
		"dagger", "call", words.Prefixed("--config=", p.Facts.ConfigPath), "--date=" + p.Facts.Date,
	}, options, []string{
		words.When(p.Facts.IsRelease(), "--release"), words.When(p.Tier != p.Config.Tier, "--tier="+p.Tier),
		words.When(p.Options.Local, "--local"),
		words.When(p.Facts.Box.Socket, "--docker=/var/run/docker.sock"),
	})
	for _, swap := range p.Swaps {
		args = append(args, "--swap="+swap.Name+"="+swap.Ref)
	}
	var secrets []string
	for _, s := range p.secrets() {
		if slices.Contains(p.Facts.Secrets, s.name) &&
			slices.ContainsFunc(s.uses, func(use secretUse) bool { return use.stages&needs != 0 }) {
			secrets = append(secrets, "env://"+s.name)
		}
	}
	args = append(args, words.Prefixed("--secrets=", strings.Join(secrets, ",")))
	return words.Shell(slices.DeleteFunc(append(args, function...), func(arg string) bool { return arg == "" })...)
}

// FetchLast gives the command that fetches the artifacts of the run that the engine keeps.
func (p *Plan) FetchLast() string {
	return words.Join(" ", "dagger call",
		words.When(p.Facts.ConfigPath != "", words.Shell("--config="+p.Facts.ConfigPath)),
		"last artifacts export --path out")
}
