package plan_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/runner/ssh"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/index"
	"nightwheel/pipeline/target/pages"
	"nightwheel/pipeline/target/registry"
)

var update = flag.Bool("update", false, "rewrite the golden plans")

const pipelines = "../../testdata/pipelines"

func reference(t *testing.T, name, project string) call {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(pipelines, name+".toml"))
	if err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(string(text), "\n"); lines >= 100 {
		t.Errorf("%s has %d lines, want under 100", name, lines)
	}
	c := nightly(string(text))
	c.facts.Project.Name, c.opts.CI.Repository = project, "team/"+name
	return c
}

func golden(t *testing.T, name string, p *plan.Plan) {
	t.Helper()
	path := filepath.Join(pipelines, name+".plan")
	if *update {
		if err := os.WriteFile(path, []byte(p.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got := p.String(); got != string(want) {
		t.Errorf("%s differs; run go test ./pipeline/plan -update and read the diff. Got:\n%s", path, got)
	}
}

func TestNoConfig(t *testing.T) {
	c := nightly("")
	c.file, c.facts.Publish = nil, false
	p := c.plan(t)
	golden(t, "default", p)
	expect.Same(t, jobNames(p), "py310/local/imports; py312/local/imports")
	expect.Same(t, each(p.Lanes, func(l plan.Lane) string { return l.Image }), "ubuntu:22.04; ubuntu:24.04")
	expect.Same(t, p.Jobs[0].GPU, config.AutoGPU)
	expect.Same(t, p.Jobs[0].GPUs, 0)
}

func TestMori(t *testing.T) {
	c := reference(t, "mori", "amd_mori")
	const release = "1.2.2"
	var err error
	c.facts.Version, err = version.Nightly(version.Inputs{
		Format: c.plan(t).Config.Version.Format, Tags: []string{"v" + release},
		Date: time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC), Commit: c.facts.Commit,
	})
	expect.NoError(t, err)
	expect.Equal(t, "the nightly is above the last release", version.Satisfies(c.facts.Version, ">"+release), true)
	p := c.plan(t)
	golden(t, "mori", p)

	expect.Same(t, p.Lanes[0].Dockerfile, "docker/Dockerfile.dev")
	mentions(t, []string{p.Lanes[0].BuildArgs["BASE_IMAGE"]}, "ubuntu22.04_py3.10")
	mentions(t, []string{p.Lanes[1].BuildArgs["BASE_IMAGE"]}, "ubuntu24.04_py3.12")
	expect.Same(t, p.Config.Source.Submodules, nil)
	expect.Same(t, p.Config.Site, config.Site{Channel: "nightly", URL: "https://pages.example.com/mori", Branches: []string{"main", "master"}, KeepDays: 30, Health: true, Tries: 15, Pause: 15 * time.Second})

	expect.Same(t, len(p.Required), 6)
	mentions(t, p.LeftOut, "lane py310 on mi325x-bnxt")
	ainic, bnxt := job(t, p, "py310/mi355x-ainic/intranode"), job(t, p, "py312/mi325x-bnxt/internode")
	expect.Same(t, []string{ainic.Platform.Runtime, bnxt.Platform.Runtime}, []string{"podman", "docker"})
	expect.Same(t, []string{bnxt.GPU, bnxt.Platform.Network, bnxt.Platform.IPC, bnxt.Platform.ArgsFrom}, []string{"amd", "host", "host", "ci/nic-mounts.sh"})
	expect.Same(t, bnxt.Platform.Devices, []string{"/dev/infiniband"})
	expect.Same(t, bnxt.Platform.Privileged, true)
	expect.Same(t, bnxt.Env["MORI_RDMA_TC"], "104")
	expect.Same(t, plan.Expand(bnxt.Env, map[string]string{"NODE_IFNAME": bnxt.Platform.Runner.(*ssh.Keys).Nodes[1].Ifname}, nil)["MORI_SOCKET_IFNAME"], "enp49s0f1np1")
	expect.Same(t, ainic.Steps[4].Env, map[string]string{"MORI_ENABLE_SDMA": "1"})
	expect.Same(t, []time.Duration{ainic.Steps[4].Timeout, ainic.Steps[8].Timeout, bnxt.Suite.JobTimeout}, []time.Duration{5 * time.Minute, time.Minute, 45 * time.Minute})
	expect.Same(t, []int{bnxt.Suite.Nodes, len(bnxt.Before), len(bnxt.Steps), len(bnxt.Suite.Keep), len(p.Hooks)}, []int{2, 1, 26, 1, 1})

	git, pypi := p.Targets[0].Keys.(*pages.Git), p.Targets[1].Keys.(*index.Keys)
	expect.Same(t, []bool{p.Targets[0].Promotes, git.RewriteHistory, p.Targets[1].Promotes}, []bool{true, true, true})
	expect.Same(t, []string{git.Repo, git.Branch}, []string{"https://git.example.com/team/mori.git", "gh-pages"})
	expect.Same(t, pypi.PackageName("amd_mori", "", p.Facts), "amd_mori_nightly")

	c.opts.CI.Event, c.opts.BuildOnly = "pull_request", true
	p = c.plan(t)
	expect.Same(t, []int{len(p.Lanes), len(p.Jobs), len(p.Hooks)}, []int{2, 0, 0})
	expect.Same(t, p.Targets[0].Stages, false)
}

func TestRocmJax(t *testing.T) {
	p := reference(t, "rocm-jax", "jax_rocm_plugin").plan(t)
	golden(t, "rocm-jax", p)

	expect.Same(t, []int{len(p.Lanes), len(p.Jobs)}, []int{8, 16})
	lane, _ := p.Lane("rocm7.1.1-py314")
	expect.Same(t, lane.Interpreter, "/opt/python/cp314-cp314/bin/python")
	expect.Same(t, lane.RuntimeImage, "ghcr.io/rocm/jax-base-ubu24.rocm711:latest")
	expect.Same(t, lane.Secrets, []config.Secret{{Name: "RBE_CI_CERT"}, {Name: "RBE_CI_KEY"}})
	single, multi := job(t, p, "rocm7.2.0-py311/one-gpu/single-gpu"), job(t, p, "rocm7.2.0-py311/four-gpus/multi-gpu")
	expect.Same(t, []int{single.GPUs, multi.GPUs}, []int{1, 4})
	expect.Same(t, multi.Suite.InRuntimeImage, true)

	images := p.Targets[0].Keys.(*registry.Keys)
	expect.Same(t, images.Lanes, []string{"rocm7.1.1-py312", "rocm7.2.0-py312"})
	expect.Same(t, images.ImageTags(images.MovingTags, lane, p.Facts), []string{"rocm7.1.1-nightly"})
	expect.Same(t, p.Hooks[0].After, []string{"job"})
	mentions(t, []string{p.MissingSecrets(plan.ForPublish).Error()}, "DB_PASSWORD is missing, for hook database")
}

func TestOneFlow(t *testing.T) {
	c := reference(t, "oneflow", "oneflow")
	c.facts.Version, c.facts.Branch, c.opts.CI.Repository = "0.9.1.dev57+g1a2b3c4", "canary/fused", "Oneflow-Inc/oneflow"
	p := c.plan(t)
	golden(t, "oneflow", p)

	expect.Same(t, laneNames(p), "canary.cu117-py37; canary.cu117-py38; profiler.cu117-py37; profiler.cu117-py38")
	lane := p.Lanes[2]
	expect.Same(t, lane.Env["ONEFLOW_CI_CMAKE_INIT_CACHE"], "cmake/caches/ci/profiler/cuda.cmake")
	expect.Same(t, []string{lane.Interpreter, p.Lanes[3].Interpreter}, []string{"/opt/python/cp37-cp37m/bin/python", "/opt/python/cp38-cp38/bin/python"})
	expect.Same(t, lane.Version, "0.9.1.dev57+profiler.cu117.g1a2b3c4")
	expect.Same(t, []any{p.Config.Parallel, lane.Timeout, lane.Retries, lane.Ccache}, []any{1, 2 * time.Hour, 1, true})
	expect.Same(t, []any{p.Targets[0].Keys.(*pages.S3).Addressing, p.Targets[0].Promotes}, []any{"virtual", true})

	c.opts.CI.Repository, c.opts.Ref = "fork/oneflow", "v0.9.0"
	p = c.plan(t)
	expect.Same(t, p.Config.Source.Ref, "v0.9.0")
	expect.Same(t, p.Targets[0].Stages, false)
}

func TestPyTorch(t *testing.T) {
	c := reference(t, "pytorch", "torch")
	c.facts.Previous = "0882121f00"
	p := c.plan(t)
	golden(t, "pytorch", p)

	expect.Same(t, []string{p.Config.Source.Ref, p.Config.Source.Follow}, []string{"nightly", `\(([0-9a-f]{40})\)`})
	lane := p.Lanes[0]
	expect.Same(t, []any{lane.Wheel, len(lane.Secrets)}, []any{false, 2})
	mentions(t, []string{lane.ShellInit}, "conda activate")
	expect.Same(t, plan.Expand(lane.BuildArgs, p.Env(lane), nil)["PYTORCH_COMMIT"], c.facts.Commit)
	image := p.Targets[0].Keys.(*registry.Keys)
	expect.Same(t, []any{image.ImageTags(image.Tags, lane, p.Facts)[0], p.Targets[0].Required}, []any{"1a2b3c4-cuda12.8", false})

	expect.Same(t, jobNames(p), "rhel9/rhel/cpu; rhel9/rhel/inductor; rhel9/rhel/sgpu; rhel9/rhel/mgpu")
	cpu, sgpu, mgpu := p.Jobs[0], p.Jobs[2], p.Jobs[3]
	expect.Same(t, []any{cpu.GPU, sgpu.GPUs, mgpu.GPUs, len(mgpu.Needs), mgpu.Suite.FailFast}, []any{"", 1, 2, 0, false})
	expect.Same(t, stepNames(cpu.Before), "quick check")
	expect.Same(t, []time.Duration{sgpu.Steps[0].Timeout, mgpu.Steps[0].Timeout}, []time.Duration{2 * time.Hour, 12 * time.Hour})
	expect.Same(t, []string{mgpu.Platform.Runtime, mgpu.Platform.RunArgs[0], mgpu.Env["OMP_NUM_THREADS"]}, []string{"podman", "--pids-limit=-1", "4"})
	expect.Same(t, []any{p.Hooks[0].After, p.Hooks[0].Required}, []any{[]string{"build", "job"}, false})

	const critical = "python test/run_test.py -i test_cuda_primary_ctx; python test/run_test.py -i test_cuda"
	expect.Same(t, listed(t, sgpu, ""), critical)
	expect.Same(t, listed(t, sgpu, "python test/run_test.py -i test_cuda\npytest test/test_fx.py\n"), critical+"; pytest test/test_fx.py")

	c.opts.Ref, c.opts.Tier, c.opts.Suites = c.facts.Commit, "sanity", []string{"mgpu"}
	p = c.plan(t)
	expect.Same(t, p.Config.Source.Follow, "")
	expect.Same(t, stepNames(job(t, p, "rhel9/rhel/mgpu").Steps), "python test/run_test.py -i distributed/test_store")
}

func TestMiles(t *testing.T) {
	c := reference(t, "miles", "miles")
	c.opts.CI.Event, c.opts.Swap, c.facts.Branch = "pull_request", []string{"megatron=core_v0.14.0"}, ""
	c.facts.PullRequestText = "Faster rollouts.\r\n\r\nci-sglang-pr: #123\r\nci-megatron-pr: #7\r\n"
	c.facts.Secrets = []string{"SSH_KEY"}
	p := c.plan(t)
	golden(t, "miles", p)

	expect.Same(t, []any{p.Lanes[0].Wheel, p.Lanes[0].Command}, []any{false, "python -m pip install --no-deps ."})
	e2e := p.Jobs[0]
	expect.Same(t, listed(t, e2e, "\n"), "")
	expect.Same(t, []any{e2e.Platform.Privileged, e2e.Platform.ShmSize, e2e.Platform.GPUWait}, []any{true, config.Size(32 << 30), 2 * time.Minute})
	expect.Same(t, e2e.Platform.Ulimits, map[string]int64{"memlock": -1, "stack": 64 << 20, "nofile": 65535})
	expect.Same(t, e2e.Platform.RunArgs, []string{"--env", "HIP_VISIBLE_DEVICES"})
	expect.Same(t, []int{len(e2e.Platform.Mounts), len(e2e.Before)}, []int{3, 1})
	expect.Same(t, swaps(p), "sglang=refs/pull/123/head; megatron=core_v0.14.0")
	expect.Same(t, e2e.Suite.Secrets, []config.Secret{{Name: "WANDB_API_KEY", Optional: true}})
	expect.Same(t, p.MissingSecrets(plan.ForBuild|plan.ForTest|plan.ForPublish), nil)
}
