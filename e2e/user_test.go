package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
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
	r := p.run(record.Failed, "run")
	r.job("py311/@user/install", record.Failed)
	expect.Equal(t, "promoted", r.Promoted, false)
	expect.Contains(t, r.read("summary.md"), "install py311", "flat imports packaging", "declare it")
	r.job("py311/local/unit", record.Skipped, "do not install for a user")

	p.configure(py311 + "assumes = [\"packaging>=20\"]\n" + suite)
	r = p.run(record.Passed, "run")
	expect.Equal(t, "promoted once it is assumed", r.Promoted, true)
	expect.Contains(t, r.read("summary.md"), "What a user must have first", "packaging")
	expect.Contains(t, r.read("site/nightly/index.html"), "You must have first: packaging&gt;=20")
	expect.Equal(t, "cases without junit", r.Jobs[0].Cases.Total, 1)
}
