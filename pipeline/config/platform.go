package config

import (
	"cmp"
	"time"
)

// The kinds of GPU.
const (
	AMD     = "amd"
	NVIDIA  = "nvidia"
	AutoGPU = "auto"
)

// Platform is where tests run: the engine's machine, SSH hosts or a Slurm cluster.
type Platform struct {
	Name string `toml:"-"`

	// The kind of GPU: amd, nvidia or auto. Default: none.
	GPU string `toml:"gpu" enum:"amd,nvidia,auto"`
	// How long the GPU driver may take to answer.
	GPUWait time.Duration `toml:"gpu-wait"`
	// More devices, or folders of devices, to pass through.
	Devices []string `toml:"devices" is:"absolute"`
	// Variables for every job here.
	Env map[string]string `toml:"env" is:"variable"`
	// The size of /dev/shm, such as "32g".
	ShmSize Size `toml:"shm-size"`
	// Resource limits by name, such as memlock; -1 is unlimited.
	Ulimits map[string]int64 `toml:"ulimits" enum:"core,cpu,data,fsize,locks,memlock,msgqueue,nice,nofile,nproc,rss,rtprio,rttime,sigpending,stack" min:"-1"`
	// Give containers all capabilities.
	Privileged bool `toml:"privileged"`
	// The lanes that are tested here, as globs. Default: all.
	Lanes []string `toml:"lanes" is:"glob"`
	// How long a container and its caller may hear nothing of each other.
	LinkTimeout time.Duration `toml:"link-timeout" min:"1"`

	// The hosts, reached over SSH. Default: the engine's machine.
	Nodes []Node `toml:"nodes"`
	// The cluster that gives the hosts.
	Slurm *Slurm `toml:"slurm"`
	// How to log in.
	SSH SSH `toml:"ssh"`
	// The hosts' container runtime: docker or podman.
	Runtime string `toml:"runtime" enum:"docker,podman"`
	// The container's network: host, the default on hosts, or private.
	Network string `toml:"network" enum:"host,private"`
	// The container's IPC and /dev/shm: host, the default on hosts without shm-size, or private.
	IPC string `toml:"ipc" enum:"host,private"`
	// Host paths to mount, as SOURCE[:TARGET[:OPTIONS]].
	Mounts []string `toml:"mounts" is:"mount"`
	// More arguments for the runtime's run command.
	RunArgs []string `toml:"run-args"`
	// A bash script of the project that runs on each host and prints more of them.
	ArgsFrom string `toml:"args-from" is:"path"`
	// The repository through which images reach the hosts. Default: they go over SSH.
	Registry *Registry `toml:"registry"`
}

// Node is one host of a platform.
type Node struct {
	// The name or address to log in to.
	Host string `toml:"host" is:"host"`
	// The SSH port. Default: ssh.port.
	Port int `toml:"port" min:"1" max:"65535"`
	// The interface that ranks talk over. Default: that of the default route.
	Ifname string `toml:"ifname" is:"word"`
}

// SSH says how to log in to a platform's hosts.
type SSH struct {
	// The account.
	User string `toml:"user" is:"word"`
	// The port.
	Port int `toml:"port" min:"1" max:"65535"`
	// The secret that holds the private key.
	Key string `toml:"key" is:"secret"`
	// A known_hosts file of the project.
	KnownHosts string `toml:"known-hosts" is:"path"`
	// Whether host keys are checked.
	CheckHostKeys bool `toml:"check-host-keys"`
	// A host to go through, as [USER@]HOST[:PORT].
	Jump string `toml:"jump" is:"jump"`
}

// Slurm says how to ask a cluster for hosts.
type Slurm struct {
	// The host to log in to.
	Login string `toml:"login" is:"host"`
	// The partition.
	Partition string `toml:"partition"`
	// The account to charge.
	Account string `toml:"account"`
	// The features that nodes must have.
	Constraint string `toml:"constraint"`
	// More options for the allocation.
	Options []string `toml:"options"`
	// The interface that ranks talk over. Default: that of the default route.
	Ifname string `toml:"ifname" is:"word"`
	// How long a job may wait in the queue.
	QueueTimeout time.Duration `toml:"queue-timeout" min:"1"`
}

// Registry is a repository of container images.
type Registry struct {
	// The repository, such as registry.example.com/team/tests.
	Image string `toml:"image" is:"repository"`
	// The account.
	User string `toml:"user" is:"word"`
	// The secret that holds its password or token.
	Token string `toml:"token" is:"secret"`
}

// Remote is whether jobs run on other hosts than the engine's.
func (p Platform) Remote() bool { return len(p.Nodes) > 0 || p.Slurm != nil }

// LocalPlatform is the engine's machine with whatever GPUs it has.
func LocalPlatform() Platform {
	local := newPlatform("local")
	local.GPU = AutoGPU
	return local
}

func newPlatform(name string) Platform {
	return Platform{Name: name, GPUWait: 2 * time.Minute, LinkTimeout: time.Minute}
}

func (d *decoder) platforms(tables *node, lanes []string) []Platform {
	var platforms []Platform
	for _, table := range d.named(tables) {
		p := newPlatform(table.key)
		remote := table.has("nodes") || table.has("slurm")
		if remote {
			p.Runtime, p.Network, p.IPC = "docker", "host", "host"
			p.SSH = SSH{Port: 22, Key: "SSH_KEY", CheckHostKeys: true}
			if table.has("shm-size") {
				p.IPC = "private"
			}
		}
		if table.has("slurm") {
			p.Slurm = &Slurm{QueueTimeout: 2 * time.Hour}
		}
		d.into(table, &p)
		p.Lanes = d.choose(table.get("lanes"), "lane", p.Lanes, lanes)
		if remote {
			d.hosts(table, &p)
		}
		platforms = append(platforms, p)
	}
	if len(platforms) == 0 {
		return []Platform{LocalPlatform()}
	}
	return platforms
}

// hosts completes and checks the settings of a remote platform.
func (d *decoder) hosts(table *node, p *Platform) {
	nodes, ssh, registry := table.get("nodes"), table.get("ssh"), table.get("registry")
	switch {
	case p.Slurm == nil && len(p.Nodes) == 0:
		d.fail(nodes, "lists no host; leave it out for the engine's machine")
	case p.Slurm != nil && len(p.Nodes) > 0:
		d.fail(nodes, "cannot stand beside slurm, which chooses the hosts")
	case p.Slurm != nil:
		d.require(table.get("slurm"), "login")
		if p.Registry == nil {
			d.fail(registry, "is required with slurm, whose nodes pull their images from it")
		}
	}

	listed := map[Node]bool{}
	for i := range p.Nodes {
		host := &p.Nodes[i]
		host.Port = cmp.Or(host.Port, p.SSH.Port)
		address := Node{Host: host.Host, Port: host.Port}
		if host.Host == "" {
			d.require(nodes.items[i], "host")
		} else if listed[address] {
			d.fail(nodes.items[i], "host %q is listed twice", host.Host)
		}
		listed[address] = true
	}

	d.require(ssh, "user")
	if p.SSH.CheckHostKeys && !ssh.has("known-hosts") {
		d.fail(ssh.get("known-hosts"), "is required: commit what ssh-keyscan prints for the hosts, or set check-host-keys = false")
	}
	d.exists(ssh.get("known-hosts"), p.SSH.KnownHosts)
	d.exists(table.get("args-from"), p.ArgsFrom)
	if p.Registry != nil {
		d.require(registry, "image")
		d.together(registry, "user", "token")
	}
	if p.IPC == "host" && p.ShmSize > 0 {
		d.fail(table.get("shm-size"), `has no effect with ipc = "host", which shares the host's /dev/shm; leave one out`)
	}
}
