package slurm

import (
	"strings"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/fleet"
	"nightwheel/pipeline/sys/words"
)

// Keys are this runner's own.
type Keys struct {
	// The Slurm cluster that gives the hosts, in place of `nodes`.
	Slurm Cluster `toml:"slurm"`
}

// Cluster says how to ask for hosts.
type Cluster struct {
	// The cluster's login host. Required.
	Login string `toml:"login" is:"host"`
	// The partition to ask for.
	Partition string `toml:"partition"`
	// The account to charge.
	Account string `toml:"account"`
	// The features that nodes must have.
	Constraint string `toml:"constraint"`
	// More arguments for the request.
	Options []string `toml:"options"`
	// The interface that ranks talk over. Default: that of the default route.
	Ifname string `toml:"ifname" is:"word"`
	// How long a job may wait in the queue.
	QueueTimeout time.Duration `toml:"queue-timeout" min:"1"`
}

// Defaults gives the keys before the config sets any.
func Defaults() *Keys { return &Keys{Cluster{QueueTimeout: 2 * time.Hour}} }

// Complete requires the login host and a registry.
func (*Keys) Complete(t config.Table, p *config.Platform) {
	fleet.Complete(t, p)
	t.Get("slurm").Require("login")
	if p.Registry == nil {
		t.Get("registry").Fail("is required with slurm, whose nodes pull their images from it")
	}
}

// Hosts is 0, as only the cluster knows.
func (*Keys) Hosts() int { return 0 }

// Machines gives what chooses the nodes.
func (k *Keys) Machines() []string {
	return append([]string{k.Slurm.Login, k.Slurm.Partition, k.Slurm.Constraint}, k.Slurm.Options...)
}

// Files names none.
func (*Keys) Files() []string { return nil }

// Login names the SSH key.
func (*Keys) Login(p config.Platform) string { return p.SSH.Key }

// Vet refuses privileged containers.
func (*Keys) Vet(p config.Platform, v plan.Vetting) {
	if fleet.Vet(p, v); p.Privileged && p.Runtime != config.Apptainer {
		v.Refuse("privileged", "would show a job the GPUs that Slurm gave to others; "+
			"list what it needs under devices or run-args")
	}
}

// Describe gives the request.
func (k *Keys) Describe(p config.Platform) []plan.Field {
	c := k.Slurm
	return []plan.Field{{Label: "slurm", Text: words.Commas(
		p.SSH.User+"@"+c.Login, words.Prefixed("partition ", c.Partition), words.Prefixed("account ", c.Account),
		words.Prefixed("constraint ", c.Constraint), strings.Join(c.Options, " "),
		"up to "+words.Duration(c.QueueTimeout)+" in the queue")}}
}

// Open gives the runner.
func (k *Keys) Open(p config.Platform, shared *runner.Shared) runner.Runner {
	return slurm{fleet.New(shared, p, "slurm"), k.Slurm}
}
