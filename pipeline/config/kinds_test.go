package config_test

import (
	"testing"
	"time"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/runner/slurm"
	"nightwheel/pipeline/runner/ssh"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/index"
	"nightwheel/pipeline/target/pages"
	"nightwheel/pipeline/target/registry"
)

func init() { config.TestKinds = kinds.All }

func TestHostsGetTheirDefaults(t *testing.T) {
	platforms := config.MustLoad(t, `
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
	expect.Same(t, rack.Runner.(*ssh.Keys).Nodes, []ssh.Node{{Host: "a", Port: 22}, {Host: "a", Port: 2222, Ifname: "eth1"}, {Host: "fd00::2", Port: 22}})
	expect.Same(t, rack.SSH, config.SSH{User: "ci", Port: 22, Key: "SSH_KEY", KnownHosts: "ci/known_hosts", CheckHostKeys: true})
	expect.Same(t, []string{rack.Runtime, rack.Network, rack.IPC, cluster.IPC}, []string{"docker", "host", "host", "private"})
	expect.Same(t, []any{cluster.Remote(), cluster.ShmSize, cluster.Runner.(*slurm.Keys).Slurm.QueueTimeout}, []any{true, config.Size(32 << 30), 2 * time.Hour})
}

func TestTargetsDependenciesAndHooksGetTheirDefaults(t *testing.T) {
	cfg := config.MustLoad(t, `
site.url = "https://example.com/w"
publish.g.type = "git"
publish.s = { type = "s3", endpoint = "http://s3.example.com", bucket = "b", prefix = "a/b/" }
publish.p.type = "pypi"
publish.r = { type = "registry", image = "r.example.com/k" }
dependencies.d.repo = "https://example.com/d"
hooks.h.run = "true"`)
	want := []config.Target{
		{Name: "g", Type: "git", Turn: 0, Keys: &pages.Git{
			Place: pages.Place{URL: cfg.Site.URL, Health: true}, Branch: "gh-pages", User: "x-access-token", Token: "GITHUB_TOKEN", MaxFileSize: 100 << 20, MaxSiteSize: 1 << 30,
		}},
		{Name: "s", Type: "s3", Turn: 1, Keys: &pages.S3{
			Place:  pages.Place{URL: cfg.Site.URL, Prefix: "a/b", Health: true},
			Bucket: config.Bucket{Endpoint: "http://s3.example.com", Name: "b", Addressing: "auto", AccessKey: "AWS_ACCESS_KEY_ID", SecretKey: "AWS_SECRET_ACCESS_KEY"},
		}},
		{Name: "p", Type: "pypi", Turn: 4, Keys: &index.Keys{
			User: "__token__", Token: "PYPI_TOKEN", Attest: true, Package: "{name}", MaxFileSize: 100 << 20, Files: []string{"wheels", "sdist"},
		}},
		{Name: "r", Type: "registry", Turn: 3, Keys: &registry.Keys{Image: "r.example.com/k", Tags: []string{"{version}-py{python}"}}},
	}
	for i, target := range want {
		target.Required, target.Takes, target.Branches = true, []string{"nightlies"}, []string{"main", "master"}
		expect.Same(t, cfg.Targets[i], target)
	}
	expect.Same(t, cfg.Dependencies, []config.Dependency{{Name: "d", Repo: "https://example.com/d", Line: "ci-d", Install: "python -m pip install --no-deps --force-reinstall ."}})
	expect.Same(t, cfg.Hooks, []config.Hook{{Name: "h", Run: "true", After: []string{"run"}, Timeout: 10 * time.Minute, Required: true}})
}

func TestOptionsReplaceKeysUnderTheSameRules(t *testing.T) {
	dir := config.Checkout("nightwheel.toml", "source = { ref = 'nightly', follow = 'x' }\nsite.keep-days = 7\npublish.g.type = 'git'")
	cfg, err := config.Load(dir, nil, config.Options{
		Ref: "v1", VersionFormat: "{base}.dev{date}", VersionBase: "1.0", Channel: "canary", SiteURL: "https://example.com", KeepDays: new(0), Parallel: 4,
	})
	expect.Same(t, err, nil)
	expect.Same(t, cfg.Source, config.Source{Dir: ".", Ref: "v1"})
	expect.Same(t, cfg.Version, config.Version{Format: "{base}.dev{date}", Base: "1.0"})
	expect.Same(t, []any{cfg.Site.Channel, cfg.Site.KeepDays, cfg.Parallel, cfg.Targets[0].Keys.(*pages.Git).URL}, []any{"canary", 0, 4, "https://example.com"})

	_, err = config.Load(dir, nil, config.Options{Ref: "--help", Channel: "../up", KeepDays: new(-1)})
	expect.Error(t, err, "NIGHTWHEEL_REF", "NIGHTWHEEL_CHANNEL", "NIGHTWHEEL_KEEP_DAYS: -1 is less than 0")
}
