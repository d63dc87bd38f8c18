package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
)

const cluster = `
[platforms.box]
lanes = ["py312"]

[platforms.rack]
gpu = "amd"
nodes = ["a.example.com"]
ssh = { user = "ci", check-host-keys = false }
mounts = ["/data"]
env = { NIC = "rdma0", LEVEL = "platform" }

[suites.unit]
env = { LEVEL = "suite" }

[suites.ring]
nodes = 2
gpus = 8
platforms = ["rack"]
needs = ["unit"]

[suites.bench]
gpus = 1
platforms = ["box"]
needs = ["ring"]
required = false
`

func TestJobsCrossLanesPlatformsAndSuitesInOrder(t *testing.T) {
	p := nightly(cluster).plan(t)
	expect.Same(t, jobNames(p), "py310/rack/unit; py310/rack/ring; py312/box/unit; py312/box/bench; py312/rack/unit; py312/rack/ring")
	expect.Same(t, len(p.Required), 5)
	expect.Same(t, job(t, p, "py310/rack/unit").Env, map[string]string{"NIC": "rdma0", "LEVEL": "suite"})
	expect.Same(t, fmt.Sprint(job(t, p, "py312/rack/ring").Needs), "[py312/rack/unit]")
	expect.Same(t, fmt.Sprint(job(t, p, "py312/box/bench").Needs), "[py312/rack/ring]")
}

func TestSuiteAddsToThePlatformsPath(t *testing.T) {
	p := nightly(`
[lanes.py312]
image = "debian:12"
python = "3.12"
[platforms.box]
env = { PATH = "/opt/rocm/bin:$PATH" }
[suites.unit]
env = { PATH = "build:$PATH", PYTHONPATH = "tools:$PYTHONPATH" }
`).plan(t)
	got := plan.Expand(p.Jobs[0].Env, nil, func(string) string { return "image" })
	expect.Same(t, got, map[string]string{"PATH": "build:/opt/rocm/bin:image", "PYTHONPATH": "tools:image"})
}

func TestJobThatCannotRunIsSkippedAndStillRequired(t *testing.T) {
	p := nightly(cluster).plan(t)
	expect.Same(t, job(t, p, "py310/rack/ring").Skip, "needs 2 nodes, and platform rack lists 1")
	expect.Same(t, job(t, p, "py312/box/bench").Skip, "needs 1 GPU, and platform box has no gpu setting")
	mentions(t, []string{fmt.Sprint(p.Required)}, "py310/rack/ring")
}

func TestPartOfARunPromotesNothing(t *testing.T) {
	c := nightly(cluster)
	c.opts.Lanes, c.opts.Platforms, c.opts.Suites = []string{"*12"}, []string{"rack"}, []string{"ring"}
	p := c.plan(t)
	expect.Same(t, jobNames(p), "py312/rack/ring")
	expect.Same(t, p.Jobs[0].Needs, nil)
	expect.Same(t, []int{len(p.Required), len(p.Withheld)}, []int{5, 3})
	mentions(t, p.LeftOut, "lane py310: not selected", "platform box: not selected", "suite unit: not selected")

	c = nightly(cluster)
	c.opts.Lanes = []string{"py*"}
	expect.Same(t, c.plan(t).Withheld, nil)
}

func TestSelectingUnknownNamesOrNothingIsRefused(t *testing.T) {
	c := nightly(cluster)
	c.opts.Lanes, c.opts.Platforms, c.opts.Suites = []string{"py3.12"}, []string{"rak"}, []string{"rings"}
	c.refused(t, `--lanes: unknown lane "py3.12"; the nearest is "py312"`, `nearest is "rack"`, `nearest is "ring"`)

	c.opts.Lanes, c.opts.Platforms, c.opts.Suites = []string{"py310"}, []string{"box"}, nil
	c.refused(t, "no job in common")
}

func TestLocalRunsEverySuiteHereAndKeepsNothingOfTheHosts(t *testing.T) {
	c := nightly(cluster)
	c.opts.Local, c.opts.Lanes = true, []string{"py310"}
	p := c.plan(t)
	expect.Same(t, jobNames(p), "py310/local/unit; py310/local/ring; py310/local/bench")
	ring := p.Jobs[1]
	expect.Same(t, ring.Platform, config.LocalPlatform())
	expect.Same(t, []any{ring.GPU, ring.GPUs, ring.Skip, len(ring.Env)}, []any{"auto", 8, "", 0})
	mentions(t, p.LeftOut, "platform rack: --local")
	mentions(t, p.Withheld, "--local")
	expect.Same(t, p.MissingSecrets(plan.ForTest), nil)
}

func TestSettingsThatTheEngineCannotHonourAreRefused(t *testing.T) {
	for _, setting := range []string{
		`network = "host"`, `ipc = "host"`, `mounts = ["/data"]`, `run-args = ["-x"]`, `args-from = "a.sh"`,
	} {
		key, _, _ := strings.Cut(setting, " ")
		nightly("[platforms.box]\n"+setting).refused(t, "nightwheel.toml: platforms.box", "cannot honour "+key, "--docker", "under nodes")
	}
	for _, setting := range []string{`runtime = "podman"`, `registry = { image = "r.example.com/t" }`, `ssh = { user = "ci" }`} {
		key, _, _ := strings.Cut(setting, " ")
		nightly("[platforms.box]\n"+setting).refused(t, "nightwheel.toml: platforms.box", key+" is for other hosts", "under nodes")
	}
	nightly("[platforms.box]\nnetwork = 'private'\nshm-size = '1g'\nulimits.memlock = -1").plan(t)
}

func TestPrivilegedContainersOnSlurmAreRefused(t *testing.T) {
	nightly(`
[platforms.rack]
privileged = true
slurm.login = "login"
registry.image = "r.example.com/t"
ssh = { user = "ci", check-host-keys = false }
`).refused(t, "platforms.rack.privileged", "Slurm")
}

func TestRegistriesThatCouldGetTheWrongLoginAreRefused(t *testing.T) {
	const rack = "[platforms.rack]\nnodes = ['a']\nssh = { user = 'ci', check-host-keys = false }\n"
	nightly(rack+"registry.image = 'team/tests'").refused(t, "platforms.rack.registry.image", "host")
	nightly(rack+`registry = { image = "r.example.com/tests", user = "a", token = "A" }
[publish.images]
type = "registry"
image = "r.example.com/nightly"
user = "b"
token = "B"
`).refused(t, "publish.images", "another login")
}

func TestHookWithNoImageToRunInIsRefused(t *testing.T) {
	nightly("[lanes.own]\nwheel = false\ndockerfile = 'Dockerfile'\n[hooks.report]\nrun = 'true'").refused(t, "hooks.report.image")
}

func TestRanksOnPrivateNetworksAreRefused(t *testing.T) {
	nightly(strings.Replace(cluster, `mounts = ["/data"]`, `network = "private"`, 1)).refused(t, "platforms.rack.network", "suite ring")
}

func TestLaneThatNoRequiredJobTestsIsRefused(t *testing.T) {
	nightly(`platforms.box.lanes = ["py312"]`).refused(t, "lanes.py310: no required job")
	nightly(`suites.bench.required = false`).refused(t, "lanes.py310: no required job", "lanes.py312: no required job")
}

func TestJobsHaveALimit(t *testing.T) {
	sized := func(platforms int) call {
		var text strings.Builder
		for i := range platforms {
			fmt.Fprintf(&text, "[platforms.p%d]\n", i)
		}
		for i := range 100 {
			fmt.Fprintf(&text, "[suites.s%d]\nrun = ['true']\n", i)
		}
		return nightly(text.String())
	}
	p := sized(50).plan(t)
	expect.Same(t, len(p.Jobs), plan.MaxJobs)
	mentions(t, []string{p.String()}, "py312/p49/s99")
	sized(51).refused(t, "limit of 10000 jobs")
}
