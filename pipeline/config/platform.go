package config

import (
	"slices"
	"time"
)

// The kinds of GPU.
const (
	AMD     = "amd"
	NVIDIA  = "nvidia"
	AutoGPU = "auto"
)

// Apptainer is the runtime that is not called as docker is.
const Apptainer = "apptainer"

// Platform is where tests run.
type Platform struct {
	Name string `toml:"-"`
	// Runner holds the keys of the runner that gives the hosts. It is nil for the engine's machine.
	Runner RunnerKeys `toml:"-"`
	// Asked has these two as the config gives them, since their defaults depend on the job.
	Asked struct{ Network, IPC string } `toml:"-"`

	// The kind of GPU: `"amd"`, `"nvidia"`, or `"auto"` for whatever is found. Default: no GPU.
	GPU string `toml:"gpu" enum:"amd,nvidia,auto"`
	// How long the GPU driver may take to answer. With zero it gets one try of ten seconds.
	GPUWait time.Duration `toml:"gpu-wait"`
	// More devices, or folders of devices, to pass through, such as `/dev/infiniband`.
	Devices []string `toml:"devices" is:"absolute"`
	// The variables of every job here. A suite's own go over them.
	Env map[string]string `toml:"env" is:"variable"`
	// The size of `/dev/shm`, such as `"32g"`. Default: half the memory.
	ShmSize Size `toml:"shm-size"`
	// Resource limits by name, such as `memlock`. Write `-1` for no limit.
	Ulimits map[string]int64 `toml:"ulimits" enum:"core,cpu,data,fsize,locks,memlock,msgqueue,nice,nofile,nproc,rss,rtprio,rttime,sigpending,stack" min:"-1"`
	// Whether containers get all capabilities.
	Privileged bool `toml:"privileged"`
	// The lanes that are tested here, as globs. Default: all.
	Lanes []string `toml:"lanes" is:"glob"`
	// The label or labels of the CI runner that tests here. Default: `build.runs-on`.
	RunsOn []string `toml:"runs-on" is:"label" lone:"true"`
	// How long a container and its caller may hear nothing of each other.
	LinkTimeout time.Duration `toml:"link-timeout" min:"1"`

	// How to log in to the hosts of `nodes`, or to Slurm's login host.
	SSH SSH `toml:"ssh"`
	// The hosts' container runtime: `"docker"`, `"podman"` or `"apptainer"`.
	Runtime string `toml:"runtime" enum:"docker,podman,apptainer"`
	// The containers' network: `"host"`, or `"private"` for suites of one node.
	// Default: `"host"`, or `"private"` for a job that runs beside others.
	Network string `toml:"network" enum:"host,private"`
	// The containers' IPC and `/dev/shm`: `"host"` or `"private"`.
	// Default: `"host"`, or `"private"` with `shm-size` and for a job that runs beside others.
	IPC string `toml:"ipc" enum:"host,private"`
	// The host paths to mount, as `SOURCE[:TARGET[:OPTIONS]]`.
	Mounts []string `toml:"mounts" is:"mount"`
	// More arguments for the runtime's `run` command.
	RunArgs []string `toml:"run-args"`
	// A bash script of the project that runs on each host and prints more such arguments.
	ArgsFrom string `toml:"args-from" is:"path"`
	// The repository through which images reach the hosts. Slurm and Kubernetes need one. Default: images go over SSH.
	Registry *Registry `toml:"registry"`
}

// SSH says how to log in to a platform's hosts.
type SSH struct {
	// The account. Required.
	User string `toml:"user" is:"word"`
	// The port.
	Port int `toml:"port" min:"1" max:"65535"`
	// The secret that holds the private key.
	Key string `toml:"key" is:"secret"`
	// A known_hosts file of the project. Required.
	KnownHosts string `toml:"known-hosts" is:"path"`
	// Whether host keys are checked. If not, no `known-hosts` is needed.
	CheckHostKeys bool `toml:"check-host-keys"`
	// A host to go through, as `[USER@]HOST[:PORT]`.
	Jump string `toml:"jump" is:"jump"`
}

// Registry is a repository of container images.
type Registry struct {
	// The repository, such as `registry.example.com/team/tests`. Required.
	Image string `toml:"image" is:"repository"`
	// The account, if the registry needs a login.
	User string `toml:"user" is:"word"`
	// The secret that holds that account's password or token.
	Token string `toml:"token" is:"secret"`
}

// Remote is whether jobs run on other hosts than the engine's.
func (p Platform) Remote() bool { return p.Runner != nil }

// LocalPlatform is the engine's machine with whatever GPUs it has.
func LocalPlatform() Platform {
	local := newPlatform("local")
	local.GPU = AutoGPU
	return local
}

func newPlatform(name string) Platform {
	return Platform{Name: name, GPUWait: 2 * time.Minute, LinkTimeout: time.Minute}
}

func (d *decoder) platforms(tables *node, runners []func() RunnerKeys) []Platform {
	var platforms []Platform
	for _, table := range d.named(tables) {
		p, chosenBy := newPlatform(table.key), ""
		parts := []any{&p}
		for _, newKeys := range runners {
			keys := newKeys()
			parts = append(parts, keys)
			own := keyNames(keys)
			if i := slices.IndexFunc(own, table.has); i >= 0 && p.Runner == nil {
				p.Runner, chosenBy = keys, own[i]
			} else if i >= 0 {
				d.fail(table.get(own[i]), "cannot stand beside %s, which chooses the hosts", chosenBy)
			}
		}
		d.intoEach(table, parts...)
		p.Lanes = d.choose(table.get("lanes"), "lane", p.Lanes, d.laneNames)
		p.Asked.Network, p.Asked.IPC = p.Network, p.IPC
		if p.Runner != nil {
			t := Table{d, table}
			if p.Runner.Complete(t, &p); p.Registry != nil {
				t.Get("registry").Require("image")
				t.Get("registry").Together("user", "token")
			}
		}
		d.exists(table.get("args-from"), p.ArgsFrom)
		if p.ShmSize > 0 && p.IPC == "host" {
			d.fail(table.get("shm-size"), `has no effect with ipc = "host", which shares the host's /dev/shm; leave one out`)
		}
		platforms = append(platforms, p)
	}
	if len(platforms) == 0 {
		return []Platform{LocalPlatform()}
	}
	return platforms
}
