package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func refusal(text string) error {
	_, err := Load(checkout(configFile, text), nil, Options{})
	return err
}

func TestAllErrorsComeTogetherEachOnceWithItsLine(t *testing.T) {
	err := refusal(`[build]
imgae = "debian:13"
retries = "2"

[platforms.box]
gpu = "nvida"
lanes = ["py3.12"]

[suites.unit]
run = [
  "pytest",
  { run = "bench", timeout = 60 },
]`)
	expect.Same(t, fmt.Sprint(err), `nightwheel.toml:2: build.imgae: unknown key "imgae"; the nearest is "image"
nightwheel.toml:3: build.retries: want a whole number, got text
nightwheel.toml:6: platforms.box.gpu: "nvida" is not one of amd, nvidia, auto; the nearest is "nvidia"
nightwheel.toml:7: platforms.box.lanes: unknown lane "py3.12"; the nearest is "py312"
nightwheel.toml:12: suites.unit.run[1].timeout: want a duration such as "90s", "5m" or "1h30m", got 60`)
}

const ssh = "\nplatforms.p.ssh = { user = 'ci', check-host-keys = false }"

var mistakes = map[string]string{
	"[site]\nchannel = nightly":                                     "nightwheel.toml:2: ",
	"[site]\ntries =\u00a03":                                        "nightwheel.toml:2: TOML takes the character U+00A0",
	"site.channel = “a”":                                            "U+201C '“'",
	"[site]\n[site]":                                                "site already exists",
	"[tool.nightwheel]":                                             "without the tool.nightwheel prefix",
	"[suite.unit]":                                                  `the nearest is "suites"`,
	"[[lanes]]":                                                     "lanes: want a table, got a list",
	"lanes.'../x'.python = '3.12'":                                  `lanes."../x": want a name`,
	"[lanes.rocm7.2-py312]":                                         `needs quotes, as in "rocm7.2-py312"`,
	"lanes.a.image = 'debian:13'":                                   "lanes.a.python: lane a needs a Python",
	"lanes.a.python = '3.13'":                                       "lanes.a.image: lane a needs an image",
	"lanes.a = { python = '3.12', parallel = 1 }":                   `unknown key "parallel"`,
	"build = { image = 'a', dockerfile = 'Dockerfile' }":            "cannot stand beside image",
	"build.build-args.A = 'x'":                                      "no dockerfile",
	"build.dockerfile = 'ci/Dockerfile'":                            "not in the repository",
	"build.image = 'python:{pyton}'":                                `the nearest is "python"`,
	"build.python = '312'":                                          `such as "3.12"`,
	"build.variant = 'latest'":                                      "folder of the site",
	"build.variant = 'ROCm 7'":                                      "lower-case",
	"build.apt = 'cmake'":                                           "want a list",
	"build.env.'A B' = 'x'":                                         "variable's name",
	"build.config-settings.cmake.verbose = true":                    "a key with a dot needs quotes",
	"build.tools.twin = '1'":                                        `the nearest is "twine"`,
	"build.manylinux = 'manylinux_2_28_x86_64'":                     "without an architecture",
	"build.parallel = 0":                                            "less than 1",
	"build.timeout = '0s'":                                          "above zero",
	`build.command = "a\u0000"`:                                     "NUL",
	"version.base = 1.10":                                           "want text in quotes, got 1.10",
	"version.format = '{nxt}'":                                      "version.format",
	"source.dir = 'a/../../b'":                                      "leaves its folder",
	"source.follow = '('":                                           "source.follow",
	"test.sources = ['/etc']":                                       "leaves its folder",
	"build.runs-on = ''":                                            "a runner's label",
	"matrix = { pyhton = ['3.12'] }":                                `"python"`,
	"matrix = { python = ['3.12'], image = 'a' }":                   `unknown key "image"`,
	"matrix = { python = ['3.12'], cu = [] }":                       "list of the axis's values",
	"matrix = { python = ['3.12'], cu = ['a b'] }":                  "part of a lane's name",
	"matrix = { python = ['3.12'], cu = [3.12], with.'3.12' = {} }": `write "cu=3.12" or "python=3.12"`,
	"matrix = { python = ['3.12'], cu = [1], exclude = [{ cuda = 1 }] }":                        `unknown axis "cuda"`,
	"matrix = { python = ['3.12'], cu = [1] }\nbuild.image = 'a:{cu}'\nlanes.x.python = '3.12'": "lane x is not of the matrix",
	"matrix.python = ['3.12', 3.12]":                                                            `lists "3.12" twice`,
	"matrix = { python = ['3.12'], with.'3.13' = {} }":                                          `unknown matrix value "3.13"`,
	"matrix = { python = ['3.12'], exclude = [{}] }":                                            "leaves out every lane",
	"matrix = { variant = ['a'], exclude = [{ variant = 'b' }] }":                               `unknown variant "b"`,
	"platforms.p.shm-size = 'big'":                                                              "want a size",
	"platforms.p.ulimits.memlok = -1":                                                           `the nearest is "memlock"`,
	"platforms.p.nodes = ['a']":                                                                 "platforms.p.ssh.known-hosts: is required",
	"platforms.p = { nodes = ['a'], ssh.known-hosts = 'gone' }":                                 "platforms.p.ssh.user: is required",
	"platforms.p.nodes = []" + ssh:                                                              "lists no host",
	"platforms.p.nodes = ['a', 'a']" + ssh:                                                      "listed twice",
	"platforms.p.nodes = ['ci@a']" + ssh:                                                        "keys of their own",
	"platforms.p.nodes = [{ port = 70000 }]" + ssh:                                              "more than 65535",
	"platforms.p.slurm.login = 'a'" + ssh:                                                       "registry: is required with slurm",
	"[platforms.p]\nnodes = ['a']\nslurm = {}":                                                  "beside slurm",
	"[platforms.p]\nnodes = ['a']\nargs-from = 'gone.sh'":                                       `"gone.sh" is not in the repository`,
	"[platforms.p]\nnodes = ['a']\nipc = 'host'\nshm-size = '1g'":                               "has no effect",
	"suites.s.platforms = ['locl']":                                                             `the nearest is "local"`,
	"suites = { a.needs = ['b'], b = {} }":                                                      `unknown earlier suite "b"`,
	"suites.s.run = [' ']":                                                                      "exactly one of",
	"suites.s.run = [{ run = 'a', list = 'b' }]":                                                "exactly one of",
	"suites.s.run = [{ run = 'a', sweep.x = [] }]":                                              "never run",
	"suites.s.before = [{ list = 'a' }]":                                                        "takes plain commands",
	"suites.s.tiers.full = ['a']":                                                               "test.tier: is required",
	"test = { tier = 'ful', tiers.full = ['a'] }":                                               `the nearest is "full"`,
	"test.tiers = { a = [{ tier = 'bb' }], b = [] }":                                            `unknown tier "bb"; the nearest is "b"`,
	"test.tiers = { a = [{ tier = 'b' }], b = [{ tier = 'a' }] }":                               "cycle: a -> b -> a",
	"publish.t.branch = 'x'":                                                                    "publish.t.type: is required",
	"publish.t.type = 'pipy'":                                                                   `the nearest is "pypi"`,
	"publish.t = { type = 'git', bucket = 'b' }":                                                "is a key of s3 targets, and this one is git",
	"publish.t.type = 's3'":                                                                     "publish.t.bucket: is required",
	"publish.t = { type = 'registry', image = 'k:nightly' }":                                    "no tag",
	"publish.t = { type = 'registry', token = 'T' }":                                            "publish.t.user: is required",
	"publish.t = { type = 'registry', tags = ['{comit}'] }":                                     `the nearest is "commit"`,
	"dependencies = { a.line = 'ci-b', b = {} }":                                                "also the line of a",
	"hooks.h = { run = 'x', after = 'jobs' }":                                                   `the nearest is "job"`,
	"hooks.h = { run = 'x', sources = ['ci', 'gone'] }":                                         `"gone" is not in the repository`,
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range mistakes {
		if err := refusal(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestCredentialsAreRefusedWithoutBeingRepeated(t *testing.T) {
	for _, text := range []string{
		"site.url = 'https://me:hunter2@example.com'",
		"site.url = 'https://me:hunter2/x@example.com'",
		"site.url = 'https://example.com/?token=hunter2'",
		"source.repo = 'https://hunter2@example.com/r'",
		"source.token = 'pypi-hunter2'",
		"build.secrets = ['KEY=hunter2']",
		"build.pip = ['k @ git+https://hunter2@example.com/k']",
		"publish.t = { type = 'registry', image = 'https://me:hunter2@example.com/k' }",
	} {
		if err := refusal(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestPastALimitComesARefusal(t *testing.T) {
	for want, text := range map[string]string{
		"larger than the limit of 256KiB": strings.Repeat("#\n", int(MaxFileSize)),
		"300 lanes are more":              "[matrix]\npython = ['3.10', '3.12']\nvariant = [" + numbered(150, "'v%d',") + "]",
		"suites: 257 are more":            numbered(257, "[suites.s%d]\n"),
		"limit of 10000 commands":         "[[test.run]]\nrun = 'x'\n" + numbered(70, "sweep.v%d = [1, 2]\n"),
		"stopped after 50 errors":         numbered(5000, "key%d = 1\n"),
		"nested":                          "a = " + strings.Repeat("[", 100_000),
		`unknown key "a"`:                 strings.Repeat("a.", 100_000) + "a = 1",
	} {
		mentions(t, refusal(text), want)
	}
}

func FuzzLoad(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	pipelines, _ := filepath.Glob("../../testdata/pipelines/*.toml")
	for _, path := range pipelines {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := Load(anyFile{}, &File{configFile, []byte(text)}, Options{})
		if err != nil {
			return
		}
		if len(cfg.Lanes) == 0 || len(cfg.Platforms) == 0 || len(cfg.Suites) == 0 {
			t.Errorf("incomplete: %+v", cfg)
		}
		for _, name := range cfg.LaneNames() {
			if !filepath.IsLocal(name) || filepath.Base(name) != name {
				t.Errorf("lane name %q is not safe in a path", name)
			}
		}
	})
}
