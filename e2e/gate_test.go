package e2e

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// named is a pure project of that name, whose module is flat.
func named(t *testing.T, name, config string, files ...string) *project {
	return newProject(t, config, append(files, "pyproject.toml", strings.Replace(pure, `name = "flat"`, `name = "`+name+`"`, 1), "flat/__init__.py", "")...)
}

func TestProjectsAndBranchesShareASiteWithoutHarm(t *testing.T) {
	shareLab(t)
	store := newBucket(t)
	latest := func() string { return get(t, store.url+"/nightly/latest/") }
	first := named(t, "first", py311+store.target()).logIn(password)
	first.date = "2026-11-01"
	wheel := first.run(record.Passed, "run", "--publish").Builds[0].Wheels[0]
	kept := func() bool {
		return strings.HasPrefix(get(t, store.url+"/nightly/files/"+wheel.SHA256+"/"+url.QueryEscape(wheel.File)), "PK")
	}

	second := named(t, "second", py311+store.target()).logIn(password)
	second.run(record.Passed, "run", "--publish")
	expect.Contains(t, latest(), "first-"+first.version(), "second-"+second.version())
	expect.Equal(t, "the first project's wheel", kept(), true)
	expect.Contains(t, second.fails("yank", "--version", first.version(), "--reason", "not ours"), "no such build")

	first.date = "2026-11-04"
	first.run(record.Passed, "run", "--publish")
	first.git("switch", "--quiet", "--create", "topic")
	first.configure(py311 + "[site]\nkeep-days = 1\n" + store.target())
	first.date = "2026-11-07"
	first.run(record.Passed, "run", "--publish")
	expect.Equal(t, "main's promoted wheel after a branch's run", kept(), true)
}

func TestAYankOnOneTargetHoldsOnAll(t *testing.T) {
	shareLab(t)
	branch, store, name := newPages(t), newBucket(t), unique()
	p := named(t, "flat", py311+store.target()).logIn(password)
	p.run(record.Passed, "run", "--publish")
	p.succeeds("yank", "--version", p.version(), "--reason", "hangs <often>")
	expect.Contains(t, get(t, store.url+"/nightly/latest/"), "hangs &lt;often&gt;")

	// The branch has its turn before the bucket, and has never heard of the yank.
	p.configure(py311 + store.target() + branch.target() + registryTarget(name))
	r := p.run(record.Passed, "run", "--publish")
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Contains(t, r.read("summary.md"), "bucket has this version as yanked")
	expect.Lacks(t, branch.read("nightly/latest/index.html")+branch.read("nightly/ref/main/index.html"), ".whl")
	expect.Contains(t, branch.read("nightly/2026-12-25/index.html"), "data-yanked")
	expect.Equal(t, "the image", imageStatus(t, name, "20261225-py3.11"), "yanked")
	expect.Lacks(t, registryTags(t, name), `"nightly"`)
}

func TestPublishTakesOnlyARecordOfTheSameJob(t *testing.T) {
	shareLab(t)
	const suite = py311 + "[suites.unit]\n"
	p := newProject(t, suite, "pyproject.toml", pure, "flat/__init__.py", "", "flat/__main__.py", "")
	stored := module + "/testdata/runs/format1"
	hollow := p.run(record.Passed, "test", "--wheels", stored)

	p.configure(suite + `run = ["python -m flat"]`)
	expect.Contains(t, p.fails("publish", "--runs", hollow.dir, "check"), "py311/local/unit ran under a config that differs from this one in its commands")

	expect.Contains(t, p.fails("publish", "--runs", stored, "check"), "py311/local/unit does not say what it ran")
}

func TestAFailedBuildKeepsItsLogAndShowsNoFormOfASecret(t *testing.T) {
	shareLab(t)
	const secret = `build "secret" <7c1e>/é`
	p := sample(t, py311+`
secrets = ["LICENCE"]
before = ['''
echo "first words"
printf %s "$LICENCE" | base64; echo "user:$LICENCE" | base64
python -c 'import json, os, urllib.parse as u; s = os.environ["LICENCE"]; print(json.dumps(s), u.quote(s))'
seq 100000; echo "last words"; exit 3
''']
`)
	p.secret("LICENCE", secret)
	r := p.run(record.Failed, "run")
	log := r.read(r.Builds[0].Log)
	expect.Contains(t, log, "\nfirst words\n***\n", "\n50000\n", "\nlast words\n")
	expect.Contains(t, r.progress, "***")
	for _, form := range []string{"7c1e", base64.StdEncoding.EncodeToString([]byte(secret))[:20], base64.StdEncoding.EncodeToString([]byte("user:" + secret))[8:28]} {
		r.keepsSecret(form)
	}
}

func TestLanesThatFailSideBySideKeepTheirOwnLogs(t *testing.T) {
	shareLab(t)
	p := sample(t, "[build]\nbefore = ['echo I am $NIGHTWHEEL_LANE; seq 100000; exit 3']\n"+py311+py313)
	for range 2 { // the second time, both builds start at the same moment
		r := p.run(record.Failed, "run")
		for _, build := range r.Builds {
			expect.Contains(t, r.read(build.Log), "\nI am "+build.Lane+"\n")
		}
	}
}

func TestKeptFilesGetNamesThatGitHubTakes(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+`
[suites.unit]
keep = ["*.json"]
run = ["echo 42 >12:30.json"]
[hooks.report]
run = 'cp $NIGHTWHEEL_KEPT/py311/local/unit/rank0/12:30.json $NIGHTWHEEL_SUMMARY'
`)
	r := p.run(record.Passed, "run", "--publish")
	expect.Equal(t, "the kept file", r.read("kept/py311/local/unit/rank0/12%3A30.json"), r.Hooks[0].Summary)
}

func TestProjectsNamedOnlyInSetupPyHaveCachesOfTheirOwn(t *testing.T) {
	shareLab(t)
	project := func(name string) *project {
		return newProject(t, py311+"[version]\nrestamp = true\n", name+".c", "int answer;\n",
			"setup.py", fmt.Sprintf("from setuptools import Extension, setup\nsetup(name=%q, ext_modules=[Extension('lib%[1]s', ['%[1]s.c'])])\n", name))
	}
	ours, theirs := project("ours"), project("theirs")
	ours.run(record.Passed, "--clear-cache", "--build-only", "run")
	theirs.run(record.Passed, "--clear-cache", "--build-only", "run")
	ours.date = "2026-12-26"
	next := ours.run(record.Passed, "--build-only", "run").Builds[0]
	expect.Equal(t, "hits and misses after the other's --clear-cache", [2]int{next.CacheHits, next.CacheMisses}, [2]int{1, 0})
}
