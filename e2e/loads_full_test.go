//go:build full

package e2e

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestAWheelWithPartsThatDoNotLoadIsNotPromoted(t *testing.T) {
	shareLab(t)
	p := newProject(t, py311, "pyproject.toml", declaring(`scripts.flat = "flat.tools:main"`, ""),
		"flat/__init__.py", "", "flat/model.py", "from .kernels import K\n",
		"setup.py", "from setuptools import Extension, setup\nsetup(ext_modules=[Extension('flat._c', ['c.c'])])\n",
		"c.c", "#include <Python.h>\nint nowhere(void);\nPyMODINIT_FUNC PyInit__c(void) { return PyLong_FromLong(nowhere()); }\n")
	r := p.run(record.Failed, "run")
	r.job("py311/@user/install", record.Failed)
	expect.Contains(t, r.read("summary.md"), "names flat.tools", "flat.model imports flat.kernels", "undefined symbol: nowhere")
}

func TestAnImportThatNeedsAGPUMustPassInAJobWithAUsersPackages(t *testing.T) {
	shareLab(t)
	const needsGPU = "import os\nif not os.getenv('STAND_IN'):\n    raise RuntimeError('no GPU')\n"
	const pinned = "[suites.unit]\nrequires = [\"packaging<22\"]\nenv = { STAND_IN = 1 }\n"
	p := newProject(t, py311+pinned, "pyproject.toml", declaring("dependencies = [\"packaging\"]\nscripts.flat = \"flat.cli:main\"", ""),
		"flat/__init__.py", "", "flat/cli.py", needsGPU+"from packaging.version import LegacyVersion as main\n")
	r := p.run(record.Failed, "run")
	r.job("py311/local/unit", record.Failed, "imports")
	expect.Contains(t, r.read("summary.md"), "cannot import name 'LegacyVersion'")

	p.commit("flat/cli.py", needsGPU+"from packaging.version import Version as main\n")
	expect.Equal(t, "promoted", p.run(record.Passed, "run").Promoted, true)

	p.configure(py311)
	p.run(record.Failed, "run").job("py311/@user/install", record.Failed, "no job has loaded entry point flat of console_scripts")
}

func TestOtherPeoplesProjectsWithEntryPointsAndOptionalParts(t *testing.T) {
	needLab(t)
	const restamp = "[version]\nrestamp = true\n"
	for _, c := range []struct{ kind, requirement, version, suite string }{
		{
			"a script that needs an extra", "python-dotenv==1.2.5", restamp,
			`requires = ["pytest", ".[cli]"]` + "\n" + `run = ["pytest -q tests"]`,
		},
		{
			"plugins for hosts that a user may lack", "mako==1.4.3", restamp,
			`requires = ["pytest", "pygments", ".[babel]"]` + "\n" + `sources = ["test", "pyproject.toml", "setup.cfg"]` + "\n" +
				`run = ["pytest -q test"]`,
		},
		{
			"plugins of its own", "Markdown==3.11.5", restamp,
			`requires = ["pyyaml"]` + "\n" + `run = ["python -m unittest discover tests"]`,
		},
		{
			"optional back ends", "python-slugify==10.0.1", restamp,
			// The tests of a release read the checkout.
			`requires = ["pytest", ".[unidecode,anyascii]"]` + "\n" + `run = ["pytest -q tests --ignore tests/test_release.py"]`,
		},
		{
			"a script in the package itself", "tabulate==0.10.0", "",
			// The script's tests start it by its path in the checkout.
			`requires = ["pytest", ".[widechars]"]` + "\n" + `sources = ["test"]` + "\n" +
				`run = ["pytest -q test --ignore test/test_cli.py", "echo 1 2 | tabulate"]`,
		},
	} {
		t.Run(c.kind, func(t *testing.T) {
			t.Parallel()
			r := published(t, c.requirement, py311+c.version+"[suites.unit]\n"+c.suite).run(record.Passed, "run")
			expect.Equal(t, "promoted, and "+r.read("summary.md"), r.Promoted, true)
			expect.List(t, r.Installs[0].Deferred)
			if cases := r.job("py311/local/unit", record.Passed).Cases; cases.Total < 200 {
				t.Errorf("only %d test cases ran", cases.Total)
			}
		})
	}
}
