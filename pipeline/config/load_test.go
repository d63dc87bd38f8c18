package config

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline/sys/expect"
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
			Name: name, Dir: ".", Image: image, Python: python, Required: true, Wheel: true, Isolation: true, Ccache: true, Timeout: 6 * time.Hour,
			Tools: map[string]string{"build": "1.6.1", "auditwheel": "6.8.2", "patchelf": "0.19.3.0", "ninja": "1.13.0", "twine": "7.0.0", "py-spy": "0.4.4", "abi3audit": "0.0.26"},
		}
	}
	expect.Same(t, *cfg, Config{
		Source:   Source{Dir: "."},
		Cache:    Cache{Bucket{Addressing: "auto", AccessKey: "CACHE_ACCESS_KEY_ID", SecretKey: "CACHE_SECRET_ACCESS_KEY"}, "nightwheel-cache", 5 << 30},
		Version:  Version{Format: "{next}.dev{date}+g{sha}"},
		Site:     Site{Channel: "nightly", Branches: []string{"main", "master"}, KeepDays: 30, Health: true, Tries: 40, Pause: 15 * time.Second},
		Parallel: 2, DefaultLanes: true,
		Lanes:     []Lane{lane("py310", "ubuntu:22.04", "3.10"), lane("py312", "ubuntu:24.04", "3.12")},
		Platforms: []Platform{{Name: "local", GPU: AutoGPU, GPUWait: 2 * time.Minute, LinkTimeout: time.Minute}},
		Suites:    []Suite{{Name: "imports", Timeout: 30 * time.Minute, JobTimeout: 6 * time.Hour, Grace: 10 * time.Second, Nodes: 1, Shards: 1, Required: true}},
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

func TestMatrixTakesAnyAxes(t *testing.T) {
	const axes = `[matrix]
cu = [12, 13]
torch = [2.9, 2.10]
abi = [12]
python = ["3.12"]
exclude = [{ cu = 13, torch = 2.9 }]
with."cu=12".timeout = "1h"
with."2.10".retries = 2
[build]
image = "nvidia/cuda:{cu}.0"
pip = ["torch=={torch}.*", "x @ https://example.com/${torch}"]
indexes = ["https://example.com/whl/cu{cu}"]
`
	var got []string
	for _, l := range load(t, axes+`variant = "cu{cu}torch{torch}"`).Lanes {
		got = append(got, fmt.Sprint(l.Name, " ", l.Variant, " ", l.Image, " ", l.Pip, l.IndexURLs(), l.Timeout, l.Retries))
	}
	expect.List(t, got,
		"cu12-torch2.9-abi12-py312 cu12torch2.9 nvidia/cuda:12.0 [torch==2.9.* x @ https://example.com/${torch}] [https://example.com/whl/cu12] 1h0m0s 0",
		"cu12-torch2.10-abi12-py312 cu12torch2.10 nvidia/cuda:12.0 [torch==2.10.* x @ https://example.com/${torch}] [https://example.com/whl/cu12] 1h0m0s 2",
		"cu13-torch2.10-abi12-py312 cu13torch2.10 nvidia/cuda:13.0 [torch==2.10.* x @ https://example.com/${torch}] [https://example.com/whl/cu13] 6h0m0s 2")
	expect.Equal(t, "the default variant", load(t, axes).Lanes[0].Variant, "cu12torch2.9abi12")
}
