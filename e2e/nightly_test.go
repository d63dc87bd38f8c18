package e2e

import (
	"os"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestBareNightlyFromABlueprint(t *testing.T) {
	shareLab(t)
	p := sample(t, "")
	// A local blueprint must lie in the project's repository.
	copyModule(t, p.dir+"/ci")
	p.write(".gitignore", readFile(t, p.dir+"/.gitignore")+"target/\n")
	if r := finish(t, p.dagger("init", "--name=project", "--blueprint=./ci")); r.code != 0 {
		t.Fatal(r)
	}
	p.commit()

	r := finish(t, p.dagger("call", "nightly"))
	expect.Equal(t, "exit code", r.code, 0)
	expect.Contains(t, r.String(), "passed, promoted", "test py311/local/unit", "test py313/local/unit", "pip install --find-links", "+g"+p.head()[:7])
}

func TestFailingNightKeepsLatestOnTheBuildBefore(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+`
[site]
keep-days = 3
[suites.unit]
run = ['echo "tonight is $NIGHTWHEEL_DATE"; test $NIGHTWHEEL_DATE != 2026-12-26']
`)
	good, first := p.version(), p.run(record.Passed, "run")
	expect.Equal(t, "promoted", first.Promoted, true)

	p.date = "2026-12-26"
	second := p.run(record.Failed, "run", "--site", first.dir+"/site")
	expect.Equal(t, "promoted", second.Promoted, false)
	expect.Contains(t, second.read("site/nightly/2026-12-26/index.html"), p.version())
	expect.Contains(t, second.read("site/nightly/latest/index.html"), good)
	expect.Lacks(t, second.read("site/nightly/latest/index.html"), p.version())
	earlier := first.Builds[0].Wheels[0]
	expect.Equal(t, "the earlier wheel", second.read("site/nightly/files/"+earlier.SHA256+"/"+earlier.File), first.read("dist/"+earlier.File))
	expect.Contains(t, p.fails("nightly"), "test $NIGHTWHEEL_DATE != 2026-12-26", "tonight is 2026-12-26")

	p.date = "2026-12-31"
	third := p.run(record.Passed, "run", "--site", second.dir+"/site")
	expect.Equal(t, "a folder past keep-days", third.has("site/nightly/2026-12-26"), false)
	expect.Equal(t, "its wheel", third.has("site/nightly/files/"+second.Builds[0].Wheels[0].SHA256), false)
	expect.Contains(t, third.read("site/nightly/latest/index.html"), p.version())
}

func TestExportThenCheckIsOneRunAndTheNextCallTestsAgain(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+`
[suites.unit]
run = ["cat /proc/sys/kernel/random/uuid; false"]
`)
	night := func() (*run, string) {
		r := finish(t, p.dagger("-m", module, "-c", `r=$(. --date `+today+` --config $(host | file `+p.config+`) | run); $r | artifacts | export out; $r | check`))
		expect.Equal(t, "exit code", r.code, 1)
		exported := readRun(t, p.dir+"/out")
		token := strings.TrimSpace(exported.log(exported.job("py311/local/unit", record.Failed), 0))
		// The summary in the error is that of the run whose log was exported.
		expect.Contains(t, r.stderr[strings.LastIndex(r.stderr, "## sample-ext"):], token)
		return exported, token
	}
	_, first := night()
	again, second := night()
	if first == second {
		t.Error("the second call's test came from a cache")
	}
	expect.Equal(t, "the second call reused the compile", again.Builds[0].Reused, true)
	expect.Contains(t, strings.Join(again.Warnings, "\n"), "git does not track", "out/")
}

func TestCommandsEachHaveTheirOwnResult(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+`
[test]
grace = "1s"
sources = ["."]

[suites.all]
keep = ["*.txt"]
run = [
  "echo shared >note.txt",
  { name = "crash", run = "echo before the crash; python -c 'import ctypes; ctypes.string_at(0)'" },
  { name = "hang", run = "trap 'echo got INT' INT; trap 'echo got TERM' TERM; while :; do sleep 0.1 || true; done", timeout = "1s" },
  { name = "flood", run = "echo first; yes | head -c 300M || true; echo last" },
  "grep shared note.txt",
]

[suites.hasty]
fail-fast = true
run = ["false", "true"]

[suites.gated]
needs = ["hasty"]
run = ["true"]

[suites.gpu]
gpus = 1
run = ["true"]

[suites.replaced]
before = ["pip uninstall --yes sample-ext"]
imports = []

[suites.missing]
imports = ["sample_ext.nothing"]
run = ["true"]
`)
	r := p.run(record.Failed, "run")
	all := steps(r.job("py311/local/all", record.Failed, "crash", "segmentation fault"))
	for i, want := range []record.Status{record.Passed, record.Failed, record.Timeout, record.Passed, record.Passed} {
		expect.Equal(t, all[i].Name, all[i].Status, want)
		expect.Contains(t, r.progress, all[i].Name)
	}
	expect.Contains(t, r.read(all[1].Ranks[0].Log), "before the crash")
	expect.Contains(t, r.read(all[2].Ranks[0].Log), "got INT", "got TERM")
	expect.Equal(t, "the hung command's end", all[2].Ranks[0].Code, 128+9)
	if flood := r.read(all[3].Ranks[0].Log); len(flood) > 16<<20 || !strings.HasPrefix(flood, "first") || !strings.HasSuffix(flood, "last\n") {
		t.Errorf("the flood's log has %d bytes, and lacks its start or its end", len(flood))
	}
	expect.Equal(t, "kept after a failure", r.read("kept/py311/local/all/rank0/note.txt"), "shared\n")

	expect.Equal(t, "after fail-fast", steps(r.job("py311/local/hasty", record.Failed))[1].Status, record.Skipped)
	r.job("py311/local/gated", record.Skipped, "hasty")
	r.job("py311/local/gpu", record.Skipped, "no GPU")
	r.job("py311/local/replaced", record.Failed, "imports")
	r.job("py311/local/missing", record.Failed, "imports")
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Contains(t, r.read("junit/py311.local.all.xml"), `name="crash"`)
}

func TestSkippedSuiteBlocksPromotionUnlessItIsOptional(t *testing.T) {
	shareLab(t)
	const suites = "[suites.cpu]\n[suites.gpu]\ngpus = 1\nrun = [\"true\"]\n"
	p := sample(t, py311+suites)
	expect.Equal(t, "promoted", p.run(record.Failed, "run").Promoted, false)
	p.configure(py311 + suites + "required = false\n")
	expect.Equal(t, "promoted", p.run(record.Passed, "run").Promoted, true)
}

func TestConfigErrorsComeTogetherBeforeAnyContainer(t *testing.T) {
	shareLab(t)
	p := sample(t, `
[lanes.py310]
imgae = "debian:12"
python = 3.10
retries = "many"

[suites.unit]
platforms = ["locl"]
`)
	said := p.fails("nightly")
	expect.Contains(t, said, "nightwheel.toml", "imgae", `"image"`, "lanes.py310.retries", "locl", `"local"`)
	expect.Lacks(t, said, "enter.sh")
}

func TestVersionAndPlanBuildNothing(t *testing.T) {
	shareLab(t)
	p := sample(t, "")
	p.git("rm", "--quiet", "nightwheel.toml")
	p.commit()
	expect.Equal(t, "version", strings.TrimSpace(p.succeeds("version").stdout), p.version())

	env := tempFile(t, "ci.env", "\ufeffexport NIGHTWHEEL_VERSION_FORMAT=\"{base}.dev{distance}\"\r\nNIGHTWHEEL_DATE=2020-01-01\r\n")
	plan := p.succeeds("--env-file="+env, "plan")
	expect.Contains(t, plan.stdout, "1.1.1.dev1", today, "ubuntu:22.04", "ubuntu:24.04")
	expect.Lacks(t, plan.stderr, "enter.sh")

	p.git("tag", "--delete", "v1.1.1")
	expect.Contains(t, p.fails("version"), "fetch-depth: 0", "version.base")

	p.commit("pyproject.toml", "[project]\nname = \"flat\"\nversion = \"0.13.0\"\n")
	expect.Contains(t, p.succeeds("version").stdout, "0.13.1.dev")
	p.write(".git/shallow", p.head()+"\n")
	expect.Contains(t, p.fails("version"), "fetch-depth: 0", "version.file")
}

func TestWheelsAndTestWorkApart(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+"[suites.unit]\nrequires = [\"pytest\"]\njunit = [\"report.xml\"]\nrun = [\"pytest tests --junit-xml report.xml\"]\n")
	wheels := t.TempDir()
	p.succeeds("wheels", "export", "--path", wheels)
	built := p.version()

	p.date = "2026-12-26"
	r := p.run(record.Passed, "test", "--wheels", wheels)
	expect.Equal(t, "version", r.Version, built)
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Equal(t, "test cases", r.job("py311/local/unit", record.Passed).Cases.Total, 3)

	expect.NoError(t, os.Remove(wheels+"/"+r.Builds[0].Wheels[0].File))
	expect.Contains(t, p.fails("test", "--wheels", wheels, "check"), "not in the folder")
}

func TestImageIsTheLanesContainer(t *testing.T) {
	shareLab(t)
	p := sample(t, py311)
	expect.Contains(t, p.succeeds("image", "--lane", "py311", "with-exec", "--args", "sh,-c,python -V; ls", "stdout").stdout, "Python 3.11", "setup.py")
	expect.Contains(t, p.fails("image", "--lane", "py312"), `"py311"`)
}
