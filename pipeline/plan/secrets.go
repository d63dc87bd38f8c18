package plan

import (
	"errors"
	"fmt"
	"slices"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/words"
)

// Needs says which stages a call goes through.
type Needs int

// The stages that take secrets.
const (
	ForBuild Needs = 1 << iota
	ForTest
	ForPublish
)

// secretUse is one reason to want a secret.
type secretUse struct {
	by       string
	stages   Needs
	optional bool
	// login marks one that opens a platform, which a local run does without.
	login bool
}

// secret is a secret's name with all that want it.
type secret struct {
	name string
	uses []secretUse
}

// secrets lists what this run can use, in the order of the stages.
func (p *Plan) secrets() []secret {
	var list []secret
	add := func(use secretUse, names ...string) {
		for _, name := range names {
			i := slices.IndexFunc(list, func(s secret) bool { return s.name == name })
			if i < 0 && name != "" {
				list = append(list, secret{name, []secretUse{use}})
			} else if i >= 0 && !slices.Contains(list[i].uses, use) {
				list[i].uses = append(list[i].uses, use)
			}
		}
	}
	addEach := func(use secretUse, secrets []config.Secret) {
		for _, s := range secrets {
			add(secretUse{by: use.by, stages: use.stages, optional: use.optional || s.Optional}, s.Name)
		}
	}

	add(secretUse{by: "source.repo", stages: ForBuild | ForTest | ForPublish}, p.Config.Source.Token)
	for _, lane := range p.Lanes {
		addEach(secretUse{by: "lane " + lane.Name, stages: ForBuild}, lane.Secrets)
		if lane.Registry != nil && !lane.Wheel {
			// A night on one machine does without it.
			add(secretUse{by: "lane " + lane.Name, stages: ForBuild | ForTest | ForPublish, optional: true}, lane.Registry.Token)
		}
		for _, index := range lane.Indexes {
			add(secretUse{by: "lane " + lane.Name, stages: ForBuild | ForTest | ForPublish}, index.Token)
		}
	}
	if cache := p.Config.Cache; cache.Name != "" {
		add(secretUse{by: "the cache", stages: ForBuild | ForTest | ForPublish, optional: true}, p.given(cache.Secrets())...)
	}
	if p.Config.Cache.Cluster.Scheduler != "" {
		add(secretUse{by: "the cluster", stages: ForBuild, optional: true}, config.ClusterSecret)
	}
	for _, swap := range p.Swaps {
		add(secretUse{by: "dependency " + swap.Name, stages: ForBuild | ForTest}, swap.Token)
	}
	for _, job := range p.Jobs {
		if job.Skip != "" {
			continue
		}
		use := secretUse{by: "platform " + job.ID.Platform, stages: ForTest, optional: !job.Decisive()}
		if registry := job.Platform.Registry; registry != nil {
			add(use, registry.Token)
		}
		if use.login = true; job.Platform.Remote() {
			add(use, job.Platform.Runner.(RunnerKeys).Login(job.Platform))
		}
		addEach(secretUse{by: "suite " + job.ID.Suite, stages: ForTest, optional: use.optional}, job.Suite.Secrets)
	}
	for _, target := range slices.Concat(p.Targets, p.Listeners) {
		if target.Stages {
			add(secretUse{by: "target " + target.Name, stages: ForPublish, optional: !target.Required}, p.secretsOf(target)...)
		}
	}
	for _, hook := range p.Hooks {
		addEach(secretUse{by: "hook " + hook.Name, stages: ForPublish, optional: !hook.Required}, hook.Secrets)
	}
	return list
}

// SecretNames gives all that a full run of the config can use, with those apart that only targets and hooks take.
func (p *Plan) SecretNames() (general, publishing []string) {
	full := *p
	full.Targets, full.Listeners, full.Hooks, full.Swaps = nil, nil, p.Config.Hooks, nil
	for _, t := range p.Config.Targets {
		full.Targets = append(full.Targets, Target{Target: t, Stages: true})
	}
	for _, dependency := range p.Config.Dependencies {
		full.Swaps = append(full.Swaps, Swap{Dependency: dependency})
	}
	for _, s := range full.secrets() {
		if slices.ContainsFunc(s.uses, func(use secretUse) bool { return use.stages != ForPublish }) {
			general = append(general, s.name)
		} else {
			publishing = append(publishing, s.name)
		}
	}
	return general, publishing
}

// PublishesWith is whether any of the config's targets takes that secret.
func (p *Plan) PublishesWith(name string) bool {
	return slices.ContainsFunc(p.Config.Targets, func(t config.Target) bool {
		return slices.ContainsFunc(Target{Target: t}.keys().Secrets(), func(s config.Secret) bool { return s.Name == name })
	})
}

func (p *Plan) secretsOf(t Target) []string { return p.given(t.keys().Secrets()) }

// given names a store's secrets.
// The config does not ask for the optional ones, so they count only if the call has them.
func (p *Plan) given(secrets []config.Secret) (names []string) {
	for _, s := range secrets {
		if !s.Optional || slices.Contains(p.Facts.Secrets, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// users names the first few who want a secret.
func users(uses []secretUse) string {
	var names []string
	for _, use := range uses {
		if !slices.Contains(names, use.by) {
			names = append(names, use.by)
		}
	}
	return words.Few(3, names)
}

// Opens returns an error unless the call has the secrets of a target.
func (p *Plan) Opens(t Target) error {
	for _, name := range p.secretsOf(t) {
		if name != "" && !slices.Contains(p.Facts.Secrets, name) {
			return config.MissingSecret(name)
		}
	}
	return nil
}

// MissingSecrets reports each secret that the call lacks and that something required in these stages needs.
func (p *Plan) MissingSecrets(needs Needs) error {
	var errs []error
	for _, s := range p.secrets() {
		uses := slices.DeleteFunc(s.uses, func(use secretUse) bool { return use.optional || use.stages&needs == 0 })
		if len(uses) == 0 || slices.Contains(p.Facts.Secrets, s.name) {
			continue
		}
		remedy := fmt.Sprintf("add with-secret --name %s --value env://%[1]s to the call", s.name)
		if slices.ContainsFunc(uses, func(use secretUse) bool { return use.login }) {
			remedy += ", or --local to test on this machine"
		}
		errs = append(errs, fmt.Errorf("secret %s is missing, for %s; %s", s.name, users(uses), remedy))
	}
	return errors.Join(errs...)
}
