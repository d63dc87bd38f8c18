package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func names(commands []record.Command) (list []string) {
	for _, c := range commands {
		list = append(list, c.Name)
	}
	return list
}

func TestTiersAndListsOfAnotherRepositorysCommit(t *testing.T) {
	shareLab(t)
	upstream := sample(t, "")
	previous := upstream.head()
	upstream.commit("tests/test_new.py", "")
	wanted := upstream.head()
	upstream.commit("tests/test_later.py", "")
	upstream.git("switch", "--quiet", "--orphan", "nightly")
	for _, commit := range []string{previous, wanted} {
		upstream.git("commit", "--quiet", "--allow-empty", "--message", "nightly release ("+commit+")")
	}

	p := newProject(t, py311+`
[source]
repo = "`+upstream.host()+`"
ref = "nightly"
follow = '\(([0-9a-f]{40})\)'

[test]
tier = "delta"

[suites.picked]
tiers.critical = ["echo critical"]
tiers.delta = [{ tier = "critical" }, { list = "$NIGHTWHEEL_CONFIG_DIR/pick.sh" }]

[suites.empty]
gpus = 8
run = [{ list = "true" }]

[suites.broken]
required = false
run = [{ list = "echo no such module >&2; exit 1" }]

[suites.endless]
required = false
run = [{ list = "head -c 1G /dev/zero" }]
`, "pick.sh", "#!/bin/sh\necho 'echo critical'\ngit diff --name-only $NIGHTWHEEL_PREVIOUS_COMMIT $NIGHTWHEEL_COMMIT | sed 's/^/ls /'\n")
	r := p.run(record.Passed, "run")
	expect.Equal(t, "commit", r.Commit, wanted)
	expect.Equal(t, "commands", names(steps(r.job("py311/local/picked", record.Passed))), []string{"echo critical", "ls tests/test_new.py"})
	expect.Equal(t, "machines for an empty list", len(r.job("py311/local/empty", record.Skipped, "empty").Ranks), 0)
	r.job("py311/local/broken", record.Error, "no such module")
	r.job("py311/local/endless", record.Error, "more than 8 MiB")
	expect.Equal(t, "promoted", r.Promoted, true)

	critical := p.run(record.Passed, "--tier=critical", "--suites=picked", "--ref="+previous, "run")
	expect.Equal(t, "commit", critical.Commit, previous)
	expect.Equal(t, "commands", names(steps(critical.Jobs[0])), []string{"echo critical"})
	expect.Equal(t, "promoted", critical.Promoted, false)
}

func TestListsGetTheLastPromotedCommit(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+newBucket(t).target()+"[suites.picked]\nrun = [{ list = 'echo echo since $NIGHTWHEEL_PREVIOUS_COMMIT.' }]\n").logIn(password)
	p.run(record.Passed, "run", "--publish")
	promoted := p.head()
	p.commit()
	expect.Equal(t, "commands", names(steps(p.run(record.Passed, "run").Jobs[0])), []string{"echo since " + promoted + "."})
}

func TestBuildOnlyOfAnotherRefWithTheProjectsOwnCommand(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+`command = 'for dir in . plugin; do SETUPTOOLS_SCM_PRETEND_VERSION=$NIGHTWHEEL_VERSION pip wheel --no-deps -w "$NIGHTWHEEL_DIST" ./$dir; done'`)
	p.git("switch", "--quiet", "--create", "topic")
	p.commit("plugin/pyproject.toml", pure, "plugin/flat/__init__.py", "")
	version := p.version()
	p.git("switch", "--quiet", "main")

	r := p.run(record.Passed, "--ref=topic", "--build-only", "run")
	expect.Equal(t, "version", r.Version, version)
	expect.Equal(t, "jobs", len(r.Jobs), 0)
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Contains(t, r.read("site/nightly/2026-12-25/index.html"), "flat-"+version, "sample_ext-"+version)
}

func TestSwappedDependencyPromotesNothing(t *testing.T) {
	shareLab(t)
	dependency := newProject(t, "", "answer", "from main")
	dependency.git("switch", "--quiet", "--detach")
	dependency.commit("answer", "from the pull request")
	dependency.git("update-ref", "refs/pull/123/head", "HEAD")
	p := sample(t, py311+`
[dependencies.engine]
repo = "`+dependency.host()+`"
install = "cp answer /answer"
line = "ci-engine-pr"

[suites.unit]
run = ["cat /answer"]
`)
	text := "--pull-request-text=" + tempFile(t, "body", "Mend it\r\nci-other: main\r\nci-engine-pr: $(id)\r\nci-engine-pr: #123\r\n")
	r := p.run(record.Passed, text, "run")
	expect.Equal(t, "installed", r.log(r.Jobs[0], 0), "from the pull request")
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Contains(t, strings.Join(r.Warnings, ""), "line 3")

	r = p.run(record.Passed, text, "--swap=engine=main", "run")
	expect.Equal(t, "installed when the option is given too", r.log(r.Jobs[0], 0), "from main")
}
