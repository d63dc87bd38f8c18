//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

const apiKey = "5f2c9a7be41d08c36f9b12a4d7e8c0b3"

func TestAWheelThatRecordsASecretIsNeitherStagedNorKept(t *testing.T) {
	shareLab(t)
	branch := newPages(t)
	config := py311 + "secrets = ['PASSWORD']\nbefore = [\"env | sed 's/^/# /' >flat/info.py\"]\n" + branch.target()
	p := newProject(t, config, "pyproject.toml", pure, "flat/__init__.py", "").logIn(password)
	r := p.run(record.Failed, "run", "--publish")
	expect.Contains(t, r.Builds[0].Reason, "the secret PASSWORD is in flat/info.py")
	expect.Same(t, []bool{r.has("dist/*.whl"), r.has("site/nightly/files")}, []bool{false, false})
	expect.Lacks(t, output(t, "git", "-C", branch.dir, "log", "--name-only", "gh-pages"), ".whl")
}

func TestAnImageThatHoldsASecretIsNotPushed(t *testing.T) {
	shareLab(t)
	const dockerfile = "FROM debian:12\nRUN --mount=type=secret,id=API_KEY cp /run/secrets/API_KEY /left\nRUN rm /left\n"
	for lane, want := range map[string]string{
		py311 + "before = ['env | gzip >/opt/env.gz']\n": "opt/env.gz, inside layer",
		"[lanes.own]\ndockerfile = 'Dockerfile'\n":       "left, inside layer",
	} {
		name := unique()
		config := lane + "wheel = false\nsecrets = ['API_KEY']\n[suites.unit]\nrun = ['true']\n" + registryTarget(name)
		p := sample(t, config, "Dockerfile", dockerfile).logIn(password)
		p.secret("API_KEY", apiKey)
		r := p.run(record.Failed, "run", "--publish")
		expect.Contains(t, r.Publishes[0].Reason, "the secret API_KEY is in", want)
		expect.Lacks(t, r.read("summary.md"), "pushed "+registry)
	}
}

func TestARedNightShowsNoPartOfASecretAndAListGetsNoLogin(t *testing.T) {
	shareLab(t)
	branch, chat := newPages(t), newReceiver(t)
	p := sample(t, py311+branch.target()+`
[publish.chat]
type = "webhook"
[suites.unit]
requires = ["pytest"]
secrets = ["API_KEY", "FLAG"]
keep = ["env.gz"]
run = ["env | gzip >env.gz", { list = "git log -1 >&2 && ! grep extraheader .git/config >&2" }, "pytest tests/test_key.py"]
`, "tests/test_key.py", "import os\ndef test_key(): assert os.environ['API_KEY'] == 'mock'\n").logIn(password)
	p.git("config", "http.extraheader", "AUTHORIZATION: basic checkout-login")
	p.secret("API_KEY", apiKey)
	p.secret("FLAG", "true")
	p.secret("WEBHOOK_URL", chat.url)
	r := p.run(record.Failed, "run", "--publish")
	page := branch.read("nightly/health/sample-ext/index.html")
	expect.Contains(t, page, "test_key failed")
	expect.Lacks(t, page, "assert")
	for _, part := range []string{apiKey[:10], apiKey[22:]} {
		r.keepsSecret(part)
		expect.Lacks(t, chat.got()[0], part)
	}
	expect.Contains(t, strings.Join(r.Warnings, "\n"), "the secret API_KEY is in kept/py311/local/unit/rank0/env.gz")
}
