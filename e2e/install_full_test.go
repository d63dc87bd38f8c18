//go:build full

package e2e

import (
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestModuleRunsFromAGitURLAndFromAnArchive(t *testing.T) {
	shareLab(t)
	repository := &project{T: t, dir: t.TempDir()}
	copyModule(t, repository.dir)
	repository.start("")
	archive := t.TempDir()
	output(t, "sh", "-c", `git -C "$1" archive HEAD | tar -C "$2" -x`, "-", repository.dir, archive)

	p, unconfigured := sample(t, py311), newProject(t, "", "pyproject.toml", pure, "flat/__init__.py", "")
	for address, action := range map[string]string{repository.host() + "@main": "@" + repository.head(), archive: "OWNER/nightwheel@main"} {
		workflow := finish(t, unconfigured.dagger("-m", address, "call", "init", "file", "--path=.github/workflows/nightly.yml", "contents"))
		expect.Contains(t, workflow.String(), action)

		r := finish(t, p.dagger("-m", address, "call", "--config", p.config, "nightly"))
		expect.Contains(t, r.String(), "passed, promoted")

		files := finish(t, p.dagger("--no-mod", "-c", "module-source "+address+" | context-directory | glob '**/go.mod'"))
		expect.Equal(t, "the Go modules that a user compiles", strings.TrimSpace(files.stdout), "go.mod")
	}
}

func TestEngineKilledInTheMiddleOfARun(t *testing.T) {
	needLab(t)
	branch := newPages(t)
	p, _, asleep := sleeper(t, onPodman+bothNodes+branch.target())
	call := p.logIn(password).begin(asleep, "nightly", "--publish")
	on(t, "engine", "pkill -KILL --parent $(cat /run/engine.pid)")
	expect.Error(t, call.Wait(), "exit status 1")
	expect.Contains(t, call.said.String(), `Error: Post "http://dagger/query"`)
	expect.Lacks(t, branch.read("nightly/latest/index.html"), p.version())
	eventually(t, time.Minute, "the containers are gone", func() bool { return containers(t) == "" })

	eventually(t, 5*time.Minute, "the engine is back", func() bool { return finish(t, p.command("version")).code == 0 })
	p.configure(py311 + "[platforms.pair]\n" + onPodman + bothNodes + branch.target())
	p.run(record.Passed, "run", "--publish")
	expect.Contains(t, branch.read("nightly/latest/index.html"), p.version())
}
