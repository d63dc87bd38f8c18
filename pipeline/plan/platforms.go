package plan

import (
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/oci"
	"nightwheel/pipeline/sys/words"
)

// BySocket is the call that runs jobs under the box's own docker.
const BySocket = "dagger call --docker /var/run/docker.sock nightly"

// Box is the caller's own machine, where the platforms without hosts run.
type Box struct {
	// Socket is whether the call has that of its docker or podman.
	Socket bool
	// NVIDIA is whether that driver is loaded.
	NVIDIA bool
	// Unused is set for a function that runs no suite.
	Unused bool
	// Only names the one platform that the call tests on, if other calls do the rest.
	Only string
}

func (b Box) serves(platform config.Platform) bool {
	return !b.Unused && (b.Only == "" || b.Only == platform.Name)
}

func hostsOf(platform config.Platform) int {
	if !platform.Remote() {
		return 0
	}
	return platform.Runner.(RunnerKeys).Hosts()
}

func (p *Plan) runsOn(platform config.Platform) []Field {
	share := Field{"its share", strings.Join(p.Options.Share.Variables(), "\n")}
	switch {
	case platform.Remote():
		return platform.Runner.(RunnerKeys).Describe(platform)
	case p.Facts.Box.Socket:
		return []Field{{"runs on", "this machine, under its own docker or podman"}, share}
	}
	wanted := platform.GPU == config.NVIDIA || platform.GPU == config.AutoGPU
	return []Field{
		{"runs on", "the engine's machine"}, share,
		{"note", words.When(p.Facts.Box.NVIDIA && wanted,
			"a stock engine cannot pass on this machine's NVIDIA GPUs; to use them, run\n"+BySocket)},
	}
}

// checkPlatform refuses the settings that would otherwise be dropped in silence.
func (p *planner) checkPlatform(platform config.Platform, selected bool) {
	v := p.vetting("platforms." + platform.Name)
	if !platform.Remote() {
		p.checkBox(platform, selected, v)
		return
	}
	if r := platform.Registry; r != nil {
		if !strings.HasPrefix(r.Image, oci.RegistryHost(r.Image)+"/") {
			v.Refuse("registry.image", "must start with the registry's host, as in registry.example.com/%s", r.Image)
		}
		v.LogIn("registry", *r)
	}
	for _, suite := range p.Config.Suites {
		if platform.Network == "private" && suite.Nodes > 1 && Includes(suite.Platforms, platform.Name) {
			v.Refuse("network", `the ranks of suite %s cannot reach each other on private networks; use "host"`, suite.Name)
		}
	}
	platform.Runner.(RunnerKeys).Vet(platform, v)
}

// checkBox is for a platform that lists no hosts.
func (p *planner) checkBox(platform config.Platform, selected bool, v Vetting) {
	if keys := keysSet(map[string]bool{
		"runtime": platform.Runtime != "", "registry": platform.Registry != nil, "ssh": platform.SSH != config.SSH{},
	}); keys != "" {
		v.Refuse("", "%s is for other hosts; list them under nodes, or leave it out", keys)
	}
	keys := keysSet(map[string]bool{
		`network = "host"`: platform.Network == "host",
		`ipc = "host"`:     platform.IPC == "host",
		"mounts":           len(platform.Mounts) > 0,
		"run-args":         len(platform.RunArgs) > 0,
		"args-from":        platform.ArgsFrom != "",
	})
	if box := p.Facts.Box; keys != "" && selected && !box.Socket && box.serves(platform) && !p.Options.BuildOnly {
		v.Refuse("", "the engine cannot honour %s; run %s, or list hosts under nodes", keys, BySocket)
	}
}

func keysSet(keys map[string]bool) string {
	maps.DeleteFunc(keys, func(_ string, isSet bool) bool { return !isSet })
	return strings.Join(slices.Sorted(maps.Keys(keys)), ", ")
}
