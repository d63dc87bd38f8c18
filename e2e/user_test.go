package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/report"
)

// declaring is the pure project with more keys in its [project] table, and more tables.
func declaring(keys, tables string) string {
	return strings.Replace(pure, "license =", keys+"\nlicense =", 1) + tables
}

const importingTest = "def test_it():\n    import flat\n"

func TestAnUndeclaredImportIsNotPromoted(t *testing.T) {
	shareLab(t)
	const suite = "[suites.unit]\nrequires = [\"pytest\"]\nrun = [\"pytest tests\"]\n"
	p := newProject(t, py311+suite, "pyproject.toml", pure, "flat/__init__.py", "import packaging\n", "tests/test_it.py", importingTest)
	r := p.run(report.Failed, "run")
	r.job("py311/@user/install", report.Failed)
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Contains(t, r.read("summary.md"), "install py311", "flat imports packaging", "declare it")
	r.job("py311/local/unit", report.Skipped, "do not install for a user")

	p.configure(py311 + "assumes = [\"packaging>=20\"]\n" + suite)
	r = p.run(report.Passed, "run")
	expect.Equal(t, "promoted once it is assumed", r.Promoted, true)
	expect.Contains(t, r.read("summary.md"), "What a user must have first", "packaging")
	expect.Contains(t, r.read("site/nightly/index.html"), "You must have first: packaging&gt;=20")
	expect.Equal(t, "cases without junit", r.Jobs[0].Cases.Total, 1)
}

func TestADependencysNewReleaseTurnsTheNightRed(t *testing.T) {
	shareLab(t)
	const token = "index-token-52c1"
	x := newOwnIndex(t, token)
	p := newProject(t, strings.Replace(py311, "py311", unique(), 1)+`indexes = [{ url = "`+x.url+`", token = "INDEX_TOKEN" }]
[suites.unit]
secrets = ["INDEX_TOKEN"]
run = ["python -c 'import flat; flat.check()'", "pip download `+x.project+`"]
`,
		"pyproject.toml", declaring(`dependencies = ["`+x.project+`"]`, ""),
		"flat/__init__.py", "from "+x.project+" import VERSION\ndef check():\n    assert VERSION == '1.0'\n")
	p.secret("INDEX_TOKEN", token)
	good := p.run(report.Passed, "run")
	good.keepsSecret(token)
	expect.Equal(t, "the recorded version", good.Installs[0].Environments[0].Packages[x.project], "1.0")
	expect.Contains(t, good.Builds[0].Environments[0].Image, "@sha256:")
	expect.Contains(t, good.Install[0], "--extra-index-url "+x.url)

	x.change(func() { x.versions = append(x.versions, "2.0") })
	p.date = "2026-12-26"
	expect.Contains(t, p.run(report.Failed, "run").read("summary.md"), x.project+" 1.0 → 2.0")

	locked := p.run(report.Passed, "--locked="+good.dir, "run")
	expect.Same(t, locked.Inventory()[0].Environments, good.Inventory()[0].Environments)
	expect.Contains(t, strings.Join(locked.Withheld, "\n"), "--locked")
}
