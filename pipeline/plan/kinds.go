package plan

import (
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/oci"
	"nightwheel/pipeline/sys/words"
)

// TargetKeys is what a plan asks of a type of target.
type TargetKeys interface {
	config.TargetKeys
	// Secrets names those that open the target.
	Secrets() []config.Secret
	// Vet refuses what could not be published.
	Vet(Target, Vetting)
	// Describe says where the run's builds would go.
	Describe(Target, *Plan) []Field
}

// RunnerKeys is what a plan asks of a runner.
type RunnerKeys interface {
	config.RunnerKeys
	// Hosts is how many there are, or 0 if only the cluster knows.
	Hosts() int
	// Machines says which are meant, and nothing of how they are reached. It is part of a job's Definition.
	Machines() []string
	// Files names the project's own that shape the containers.
	Files() []string
	// Login names the secret that opens the machines.
	Login(config.Platform) string
	// Vet refuses the platform's settings that the runner cannot honour.
	Vet(config.Platform, Vetting)
	// Describe says where the jobs would run.
	Describe(config.Platform) []Field
}

// Field is a labelled part of the printed plan. One with no text is left out.
type Field struct{ Label, Text string }

func (t Target) keys() TargetKeys { return t.Keys.(TargetKeys) }

// listens is whether its type takes no build.
func (t Target) listens() bool {
	_, is := t.Keys.(interface{ Listens() })
	return is
}

// Vetting is what a target or a runner may see of a plan in the making, and say about its own table.
type Vetting struct {
	// Lanes are those of a full run.
	Lanes []Lane
	Facts Facts
	CI    config.CI
	// Targets are all of the config's.
	Targets []config.Target

	planner *planner
	table   string
}

func (p *planner) vetting(table string) Vetting {
	return Vetting{
		Lanes: p.allLanes, Facts: p.Facts, CI: p.Options.CI, Targets: p.Config.Targets, planner: p, table: table,
	}
}

// Refuse reports a key that cannot be carried out; for "", the whole table.
func (v Vetting) Refuse(key, format string, args ...any) {
	v.planner.refuse(words.Join(".", v.table, key), format, args...)
}

// Warn adds a warning to the plan.
func (v Vetting) Warn(format string, args ...any) { v.planner.warn(format, args...) }

// Claim takes a name for a lane, among all targets, and gives the lane that took it first.
func (v Vetting) Claim(name string, lane Lane) (owner Lane) {
	if _, taken := v.planner.claims[name]; !taken {
		v.planner.claims[name] = lane
	}
	return v.planner.claims[name]
}

// LogIn refuses a second login to one registry, since Dagger would keep only the last.
func (v Vetting) LogIn(key string, r config.Registry) {
	host := oci.RegistryHost(r.Image)
	switch first, seen := v.planner.logins[host]; {
	case r.User == "":
	case !seen:
		v.planner.logins[host] = r
	case first.User != r.User || first.Token != r.Token:
		v.Refuse(key, "has another login to the same registry than an earlier table; give both one user and token")
	}
}
