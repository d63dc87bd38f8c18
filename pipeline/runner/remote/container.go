package remote

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

// Container is a rank's container under a host's runtime.
type Container struct {
	Platform config.Platform
	Image    string
	Labels   []string
	// Env has variables of the image that the runtime must be told again.
	Env []string
	// GPU is the kind to pass through, if any.
	GPU string
	// Allotted are NVIDIA's numbers or UUIDs, or AMD render nodes. Nil means all.
	Allotted []string
	// Confine goes before its command, if it sees other GPUs too.
	Confine []string
	// Groups own the host's AMD devices.
	Groups []string
	// Rootless is set for a docker that cannot lift the login's limits.
	Rootless bool
	// Extra are the arguments that args-from printed.
	Extra []string
}

// Command has docker or podman start the container, which goes away when its own command ends.
func (c Container) Command(inside []string) []string {
	p := c.Platform
	// The log would be the supervisor's traffic, files and all, on the host's disk.
	args := []string{p.Runtime, "run", "--rm", "--interactive", "--init", "--log-driver=none"}
	args = append(args, flags("--label=", c.Labels)...)
	if p.Network == "host" {
		args = append(args, "--network=host")
	}
	if p.IPC == "host" {
		args = append(args, "--ipc=host")
	}
	if p.ShmSize > 0 {
		args = append(args, fmt.Sprint("--shm-size=", int64(p.ShmSize)))
	}
	if p.Privileged {
		args = append(args, "--privileged")
	}
	args = append(args, c.gpuArgs()...)
	limits := c.ulimits()
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		args = append(args, fmt.Sprintf("--ulimit=%s=%d:%[2]d", name, limits[name]))
	}
	return slices.Concat(args, flags("--device=", p.Devices), flags("--volume=", c.volumes()),
		p.RunArgs, c.Extra, []string{c.Image}, inside)
}

func (c Container) gpuArgs() []string {
	switch {
	case c.GPU == config.AMD:
		devices := append([]string{"/dev/kfd"}, c.allottedOr("/dev/dri")...)
		access := flags("--group-add=", c.Groups)
		if c.Platform.Runtime == "podman" {
			// Rootless, a container's groups are not the host's, so it needs the login's own.
			// Unlike --group-add=keep-groups, this form goes with any other --group-add.
			access = append(access, "--annotation=run.oci.keep_original_groups=1")
		}
		// ROCm's memory mapping needs calls that the default seccomp profile forbids.
		return slices.Concat(flags("--device=", devices), access,
			[]string{"--security-opt=seccomp=unconfined", "--cap-add=SYS_PTRACE", "--cap-add=IPC_LOCK"})
	case c.GPU == config.NVIDIA && c.Platform.Runtime == "podman":
		return append(flags("--device=nvidia.com/gpu=", c.allottedOr("all")),
			"--security-opt=label=disable", "--cap-add=IPC_LOCK")
	case c.GPU == config.NVIDIA && c.Allotted != nil:
		// docker reads the value as CSV, so the list needs quotes of its own.
		return []string{`--gpus="device=` + strings.Join(c.Allotted, ",") + `"`, "--cap-add=IPC_LOCK"}
	case c.GPU == config.NVIDIA:
		return []string{"--gpus=all", "--cap-add=IPC_LOCK"}
	}
	return nil
}

func (c Container) allottedOr(all string) []string {
	if c.Allotted == nil {
		return []string{all}
	}
	return c.Allotted
}

// ulimits lifts docker's low defaults for GPU stacks. podman hands on the limits
// of the login, and would refuse to start if a user asked for more.
func (c Container) ulimits() map[string]int64 {
	limits := map[string]int64{}
	if c.GPU != "" && c.Platform.Runtime == "docker" && !c.Rootless {
		limits["memlock"], limits["stack"] = -1, 64<<20
	}
	maps.Copy(limits, c.Platform.Ulimits)
	return limits
}

func (c Container) volumes() []string {
	volumes := slices.Clone(c.Platform.Mounts)
	for i, mount := range volumes {
		if !strings.Contains(mount, ":") {
			volumes[i] = mount + ":" + mount
		}
	}
	return volumes
}

// HostPaths lists what the container mounts of its host, wherever that was asked for.
func (c Container) HostPaths() (paths []string) {
	args := c.Command(nil)
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if attached, short := strings.CutPrefix(arg, "-v/"); short {
			flag, value = "-v", "/"+attached
		} else if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		var source string
		switch flag {
		case "-v", "--volume":
			// A path by itself is an anonymous volume.
			if path, _, bound := strings.Cut(value, ":"); bound {
				source = path
			}
		case "-B", "--bind":
			for bind := range strings.SplitSeq(value, ",") {
				path, _, _ := strings.Cut(bind, ":")
				paths = append(paths, path)
			}
		case "--mount":
			for field := range strings.SplitSeq(value, ",") {
				if key, path, _ := strings.Cut(field, "="); key == "src" || key == "source" {
					source = path
				}
			}
		}
		if strings.HasPrefix(source, "/") {
			paths = append(paths, source)
		}
	}
	return paths
}

func flags(prefix string, values []string) []string {
	args := make([]string, len(values))
	for i, value := range values {
		args[i] = prefix + value
	}
	return args
}
