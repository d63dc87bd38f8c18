package config

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline/expect"
)

// checkout has the files given as name, text, name, text and so on.
func checkout(files ...string) fstest.MapFS {
	dir := fstest.MapFS{"ci/known_hosts": {}, "Dockerfile": {}, "données ci/nic.sh": {}}
	for i := 0; i < len(files); i += 2 {
		dir[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return dir
}

func load(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := Load(checkout(configFile, text), nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("%q is not in: %v", part, err)
		}
	}
}

func TestNoConfigGivesTheDefaults(t *testing.T) {
	cfg, err := Load(checkout(projectFile, "[project]\nname = 'kern'"), nil, Options{})
	expect.Same(t, err, nil)
	lane := func(name, image, python string) Lane {
		return Lane{
			Name: name, Image: image, Python: python, Wheel: true, Isolation: true, Ccache: true, Timeout: 6 * time.Hour,
			Tools: map[string]string{"build": "1.6.1", "auditwheel": "6.8.2", "patchelf": "0.19.3.0", "twine": "7.0.0"},
		}
	}
	expect.Same(t, *cfg, Config{
		Source:   Source{Dir: "."},
		Version:  Version{Format: "{next}.dev{date}+g{sha}"},
		Site:     Site{Channel: "nightly", KeepDays: 30, Tries: 40, Pause: 15 * time.Second},
		Parallel: 2, DefaultLanes: true,
		Lanes:     []Lane{lane("py310", "ubuntu:22.04", "3.10"), lane("py312", "ubuntu:24.04", "3.12")},
		Platforms: []Platform{{Name: "local", GPU: AutoGPU, GPUWait: 2 * time.Minute, LinkTimeout: time.Minute}},
		Suites:    []Suite{{Name: "imports", Timeout: 30 * time.Minute, JobTimeout: 6 * time.Hour, Grace: 10 * time.Second, Nodes: 1, Required: true}},
	})
}

func TestWhichFileHoldsTheConfig(t *testing.T) {
	const pyproject = "[project]\nname = 'kern'\n[[tool.other.list]]\n[tool.other.list.sub]\n[tool.nightwheel.site]\nchannel = 'project'"
	both := checkout(projectFile, pyproject, configFile, "site.channel = 'own'")
	for want, test := range map[string]struct {
		dir      fstest.MapFS
		override *File
	}{
		"pyproject.toml project":    {checkout(projectFile, pyproject), nil},
		"nightwheel.toml own":       {both, nil},
		"ci.toml given":             {both, &File{"ci.toml", []byte("site.channel = 'given'")}},
		"py/pyproject.toml project": {both, &File{"py/pyproject.toml", []byte(pyproject)}},
	} {
		cfg, err := Load(test.dir, test.override, Options{})
		expect.Same(t, err, nil)
		expect.Same(t, cfg.File+" "+cfg.Site.Channel, want)
	}
	_, err := Load(both, &File{projectFile, []byte("[project]")}, Options{})
	mentions(t, err, "no [tool.nightwheel]")
	_, err = Load(checkout(projectFile, pyproject+"\nkeep_days = 3"), nil, Options{})
	mentions(t, err, `pyproject.toml:7: tool.nightwheel.site.keep_days: unknown key "keep_days"; the nearest is "keep-days"`)
}

func TestFileAsWindowsSavesItReadsTheSame(t *testing.T) {
	const text = "[suites.unit]\nrun = ['''\ncd tests\npytest''']\n"
	expect.Same(t, load(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), load(t, text))
	expect.Same(t, load(t, "\xff\xfe"+strings.Join(strings.Split(text, ""), "\x00")+"\x00"), load(t, text))
}

func TestNumbersStayAsTheyWereWritten(t *testing.T) {
	lane := load(t, `[matrix]
python = [3.10, 3.12]
exclude = [{ python = 3.12 }]
[build]
dockerfile = "Dockerfile"
build-args = { PYTHON = 3.10 }
env = { JOBS = 1_000, DEBUG = true }
config-settings = { "cmake.define.CUDA" = 12.0 }`).Lanes[0]
	expect.Same(t, []string{lane.Name, lane.Python, lane.BuildArgs["PYTHON"]}, []string{"py310", "3.10", "3.10"})
	expect.Same(t, lane.Env, map[string]string{"JOBS": "1000", "DEBUG": "true"})
	expect.Same(t, lane.ConfigSettings, map[string]string{"cmake.define.CUDA": "12.0"})
}

func TestTablesMergeAndListsReplace(t *testing.T) {
	cfg := load(t, `
[build]
python = "3.12"
apt = ["cmake"]
env = { A = "build", B = "build" }
[lanes.z]
apt = []
env.B = "lane"
tools.build = "1.2.2"
[lanes.a]
[test]
gpus = 2
imports = []
requires = ["pytest"]
[suites]
z = { gpus = 0, requires = ["torch"] }
a = {}`)
	z, a := cfg.Lanes[0], cfg.Lanes[1]
	expect.Same(t, slicesOf(cfg.LaneNames(), cfg.SuiteNames(), z.Apt, a.Apt), slicesOf([]string{"z", "a"}, []string{"z", "a"}, []string{}, []string{"cmake"}))
	expect.Same(t, z.Env, map[string]string{"A": "build", "B": "lane"})
	expect.Same(t, []string{a.Env["B"], z.Tools["build"], z.Tools["twine"], a.Tools["build"]}, []string{"build", "1.2.2", "7.0.0", "1.6.1"})
	first, second := cfg.Suites[0], cfg.Suites[1]
	expect.Same(t, []int{*first.GPUs, *second.GPUs}, []int{0, 2})
	expect.Same(t, slicesOf(first.Requires, second.Requires, second.Imports, second.Sources), slicesOf([]string{"torch"}, []string{"pytest"}, []string{}, nil))
}

func slicesOf(lists ...[]string) [][]string { return lists }

func TestOwnImageAndInheritedDockerfileDisplaceEachOther(t *testing.T) {
	lanes := load(t, `build = { python = "3.12", dockerfile = "./Dockerfile", build-args.A = "py{py}" }
lanes = { a = {}, b.image = "debian:13" }`).Lanes
	expect.Same(t, []string{lanes[0].Image, lanes[0].Dockerfile, lanes[0].BuildArgs["A"]}, []string{"", "Dockerfile", "py312"})
	expect.Same(t, []any{lanes[1].Image, lanes[1].Dockerfile, len(lanes[1].BuildArgs)}, []any{"debian:13", "", 0})

	lane := load(t, "build.image = 'debian:13'\nlanes.a = { python = '3.13', dockerfile = 'Dockerfile' }").Lanes[0]
	expect.Same(t, []string{lane.Image, lane.Dockerfile}, []string{"", "Dockerfile"})
}

func TestMatrixIsRefinedByValueAndByName(t *testing.T) {
	cfg := load(t, `
build.image = "base:{variant}-{python}"
platforms.box.lanes = ["extra", "*-py312"]
[matrix]
variant = ["rocm7.2", "cu128"]
python = ["3.10", "3.12"]
exclude = [{ variant = "cu128", python = "3.10" }]
with."rocm7.2".env = { A = "rocm", B = "rocm" }
with."3.12".env = { B = "312" }
[lanes.extra]
python = "3.13"
[lanes."rocm7.2-py312"]
env.C = "own"`)
	expect.Same(t, cfg.LaneNames(), []string{"rocm7.2-py310", "rocm7.2-py312", "cu128-py312", "extra"})
	expect.Same(t, cfg.Lanes[2].Image, "base:cu128-3.12")
	expect.Same(t, cfg.Lanes[1].Env, map[string]string{"A": "rocm", "B": "312", "C": "own"})
	expect.Same(t, cfg.Platforms[0].Lanes, []string{"rocm7.2-py312", "cu128-py312", "extra"})
}

func TestBuildAndTestTablesAloneDescribeALaneAndASuite(t *testing.T) {
	cfg := load(t, "build = { image = 'debian:13', python = '3.13' }\ntest.run = ['pytest']")
	expect.Same(t, []any{cfg.LaneNames(), cfg.DefaultLanes, cfg.SuiteNames()}, []any{[]string{"py313"}, false, []string{"tests"}})
	expect.Same(t, load(t, "build = { image = 'debian:13', wheel = false }").LaneNames(), []string{"default"})
}

func TestHostsGetTheirDefaults(t *testing.T) {
	platforms := load(t, `
[platforms.rack]
nodes = ["a", { host = "a", port = 2222, ifname = "eth1" }, "fd00::2"]
ssh = { user = "ci", known-hosts = "ci/known_hosts" }
args-from = "données ci/nic.sh"
[platforms.cluster]
shm-size = "32g"
slurm.login = "login"
registry.image = "r.example.com/tests"
ssh = { user = "ci", check-host-keys = false }`).Platforms
	rack, cluster := platforms[0], platforms[1]
	expect.Same(t, rack.Nodes, []Node{{"a", 22, ""}, {"a", 2222, "eth1"}, {"fd00::2", 22, ""}})
	expect.Same(t, rack.SSH, SSH{User: "ci", Port: 22, Key: "SSH_KEY", KnownHosts: "ci/known_hosts", CheckHostKeys: true})
	expect.Same(t, []string{rack.Runtime, rack.Network, rack.IPC, cluster.IPC}, []string{"docker", "host", "host", "private"})
	expect.Same(t, []any{cluster.Remote(), cluster.ShmSize, cluster.Slurm.QueueTimeout}, []any{true, Size(32 << 30), 2 * time.Hour})
}

func TestTargetsDependenciesAndHooksGetTheirDefaults(t *testing.T) {
	cfg := load(t, `
site.url = "https://example.com/w"
publish.g.type = "git"
publish.s = { type = "s3", endpoint = "http://s3.example.com", bucket = "b", prefix = "a/b/" }
publish.p.type = "pypi"
publish.r = { type = "registry", image = "r.example.com/k" }
dependencies.d.repo = "https://example.com/d"
hooks.h.run = "true"`)
	want := []Target{
		{Name: "g", Type: "git", URL: cfg.Site.URL, Branch: "gh-pages", User: "x-access-token", Token: "GITHUB_TOKEN", MaxFileSize: 100 << 20, MaxSiteSize: 1 << 30},
		{Name: "s", Type: "s3", URL: cfg.Site.URL, Endpoint: "http://s3.example.com", Bucket: "b", Prefix: "a/b", Addressing: "auto", AccessKey: "AWS_ACCESS_KEY_ID", SecretKey: "AWS_SECRET_ACCESS_KEY"},
		{Name: "p", Type: "pypi", User: "__token__", Token: "PYPI_TOKEN", Package: "{name}", MaxFileSize: 100 << 20},
		{Name: "r", Type: "registry", Image: "r.example.com/k", Tags: []string{"{version}-py{python}"}},
	}
	for i, target := range want {
		target.Required, target.Branches = true, []string{"main", "master"}
		expect.Same(t, cfg.Targets[i], target)
		expect.Same(t, target.IsSite(), i < 2)
	}
	expect.Same(t, cfg.Dependencies, []Dependency{{Name: "d", Repo: "https://example.com/d", Line: "ci-d", Install: "python -m pip install --no-deps --force-reinstall ."}})
	expect.Same(t, cfg.Hooks, []Hook{{Name: "h", Run: "true", After: []string{"run"}, Timeout: 10 * time.Minute, Required: true}})
}

func TestOptionsReplaceKeysUnderTheSameRules(t *testing.T) {
	dir := checkout(configFile, "source = { ref = 'nightly', follow = 'x' }\nsite.keep-days = 7\npublish.g.type = 'git'")
	cfg, err := Load(dir, nil, Options{
		Ref: "v1", VersionFormat: "{base}.dev{date}", VersionBase: "1.0", Channel: "canary", SiteURL: "https://example.com", KeepDays: new(0), Parallel: 4,
	})
	expect.Same(t, err, nil)
	expect.Same(t, cfg.Source, Source{Dir: ".", Ref: "v1"})
	expect.Same(t, cfg.Version, Version{Format: "{base}.dev{date}", Base: "1.0"})
	expect.Same(t, []any{cfg.Site.Channel, cfg.Site.KeepDays, cfg.Parallel, cfg.Targets[0].URL}, []any{"canary", 0, 4, "https://example.com"})

	_, err = Load(dir, nil, Options{Ref: "--help", Channel: "../up", KeepDays: new(-1)})
	mentions(t, err, "NIGHTWHEEL_REF", "NIGHTWHEEL_CHANNEL", "NIGHTWHEEL_KEEP_DAYS: -1 is less than 0")
}
