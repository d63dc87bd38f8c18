//go:build full

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func emptyWheel(t *testing.T, name, version string) (url string) {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { writeWheel(w, name, version, "", "") }) + "/" + name + "-" + version + "-py3-none-any.whl"
}

func TestWheelsThatRefuseEachOtherAreNotPromoted(t *testing.T) {
	shareLab(t)
	part := func(name, requires string) string {
		return "import os, setuptools\nsetuptools.setup(name='" + name + "', version=os.environ['NIGHTWHEEL_VERSION'], install_requires=[" + requires + "])\n"
	}
	p := newProject(t, py311+"command = 'pip wheel --use-pep517 --no-deps --wheel-dir $NIGHTWHEEL_DIST ./core ./top'\n",
		"core/setup.py", part("ring-core", ""), "core/ring_core.py", "",
		"top/setup.py", part("ring-top", "'ring-core>=1.1.2'"), "top/ring_top.py", "import ring_core\n")
	r := p.run(record.Failed, "run")
	r.job("py311/@user/install", record.Failed, "ring-core>=1.1.2")

	p.commit("top/setup.py", part("ring-top", "'ring-core>=1.1.2.dev0'"))
	expect.Equal(t, "promoted", p.run(record.Passed, "run").Promoted, true)
}

func TestSuitesTakeExtrasAndGroupsWithinWhatTheWheelAllows(t *testing.T) {
	shareLab(t)
	suite := func(name, requires, module string) string {
		return "[suites." + name + "]\nrequires = [\"" + requires + "\"]\nrun = [\"python -c 'import " + module + "'\"]\n"
	}
	p := newProject(t, py311+suite("dot", ".[test]", "iniconfig")+suite("named", "flat[test]", "iniconfig")+suite("group", "--group dev", "iniconfig, pluggy")+
		suite("older", "six==1.16.0", "six")+suite("forbidden", "six==1.15.0", "six")+suite("typo", ".[tset]", "six")+
		suite("behind", "six", "six")+"before = [\"pip install six==1.15.0\"]\n",
		"pyproject.toml", declaring(`dependencies = ["six>=1.16"]`+"\noptional-dependencies.test = [\"iniconfig\"]", "[dependency-groups]\ndev = [\"flat[test]\", \"pluggy\"]\n"),
		"flat/__init__.py", "import six\n")
	r := p.run(record.Error, "run")
	for _, name := range []string{"dot", "named", "group", "older"} {
		r.job("py311/local/"+name, record.Passed)
	}
	r.job("py311/local/forbidden", record.Error, "six>=1.16")
	r.job("py311/local/typo", record.Error, "no extra tset; it has: test")
	expect.Contains(t, r.read(r.job("py311/local/behind", record.Failed).Commands[2].Ranks[0].Log), "flat requires six>=1.16, but six 1.15.0 is installed")
}

func TestPipObeysEnvAndAnIndexThatIsDownGivesItsLastAnswer(t *testing.T) {
	shareLab(t)
	forLane, forSuite := newOwnIndex(t, ""), newOwnIndex(t, "")
	forLane.change(func() { forLane.versions = append(forLane.versions, "2.0") })
	env := func(x *ownIndex, more string) string {
		return `env = { PIP_EXTRA_INDEX_URL = "` + x.url + `", PIP_TRUSTED_HOST = "` + hub + `", PIP_RETRIES = "0"` + more + " }\n"
	}
	p := newProject(t, strings.Replace(py311, "py311", unique(), 1)+`pip = ["`+forLane.project+"\"]\n"+env(forLane, `, PIP_CONSTRAINT = "pins.txt"`)+
		"[suites.unit]\nrequires = [\""+forSuite.project+"\"]\n"+env(forSuite, "")+"run = [\"python -c 'import "+forSuite.project+"'\"]\n",
		"pyproject.toml", pure, "flat/__init__.py", "import "+forLane.project+"\n", "pins.txt", forLane.project+"<2\n")
	r := p.run(record.Passed, "run")
	expect.Equal(t, "the constrained version", r.Builds[0].Environments[1].Packages[forLane.project], "1.0")
	expect.List(t, r.Installs[0].Needs, forLane.project)

	forSuite.change(func() { forSuite.down = true })
	p.date = "2026-12-26"
	r = p.run(record.Passed, "run")
	expect.Contains(t, r.read("summary.md"), "did not answer, so local/unit has the packages of an earlier night")

	// No earlier night has asked for this, and the default index has it too.
	p.configure(strings.Replace(readFile(t, p.config), `requires = ["`+forSuite.project, `requires = ["six`, 1))
	expect.Contains(t, p.run(record.Error, "run").read("summary.md"), "did not answer, so pip would take other packages for local/unit")
}

func TestAFrameworkMayStayUndeclaredAndAGPUHidesNoOtherImport(t *testing.T) {
	shareLab(t)
	torch := "torch @ " + emptyWheel(t, "torch", "1")
	config := py311 + "[suites.unit]\nrequires = [\"" + torch + "\", \"six\"]\nenv = { DEVICE = \"yes\" }\nrun = [\"true\"]\n"
	p := newProject(t, config, "pyproject.toml", pure, "flat/__init__.py", "import torch\n")
	r := p.run(record.Passed, "run")
	expect.List(t, r.Installs[0].Needs, "torch")

	p.commit("flat/__init__.py", "import torch\nimport six\n")
	expect.Contains(t, p.run(record.Failed, "run").read("summary.md"), "flat imports six")

	p.commit("flat/__init__.py", "import os\nos.environ['DEVICE']\nimport six\n")
	r = p.run(record.Failed, "run")
	expect.Contains(t, r.read("summary.md"), "does not import without a GPU", "flat imports six")
	expect.List(t, r.Installs[0].Deferred, "flat")
}

func TestASuiteMayRequireWhatPinsTheProjectsRelease(t *testing.T) {
	shareLab(t)
	x := newOwnIndex(t, "")
	pinning := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		writeWheel(w, "pinning", "1", "Requires-Dist: "+x.project+"==1.0\n", "")
	})
	hashed := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("six==1.17.0 --hash=sha256:4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274\n"))
	})
	p := newProject(t, py311+"indexes = [\""+x.url+"\"]\n[test]\nrun = [\"true\"]\n"+
		"[suites.pinned]\nrequires = [\"pinning @ "+pinning+"/pinning-1-py3-none-any.whl\"]\n[suites.hashed]\nrequires = [\"-r "+hashed+"/r.txt\"]\n",
		"pyproject.toml", strings.Replace(pure, `"flat"`, `"`+x.project+`"`, 1), "flat/__init__.py", "")
	r := p.run(record.Passed, "run")
	expect.Same(t, r.Jobs[0].Environments[1].Packages, map[string]string{"pinning": "1 @ " + pinning + "/pinning-1-py3-none-any.whl"})
	expect.Same(t, r.Jobs[1].Environments[1].Packages, map[string]string{"six": "1.17.0"})
}

func TestPipAndUvGetTheNightlyOverAHigherRelease(t *testing.T) {
	shareLab(t)
	p := newProject(t, py311, "pyproject.toml", pure, "flat/__init__.py", "")
	r := p.run(record.Passed, "run")
	venv := t.TempDir()
	output(t, "python3", "-m", "venv", venv)
	shell := func(script string) string {
		return output(t, "bash", "-ec", `cd "$1"; . "$2"/bin/activate; `+script, "-", r.dir, venv)
	}
	shell("pip install uv")
	release := emptyWheel(t, "flat", "9")
	for _, tool := range []string{"", "uv "} {
		shell("no_proxy=" + hub + " pip install " + release + "; " + tool + r.Install[0])
		expect.Contains(t, shell("pip freeze"), "flat=="+p.version())
	}
}

func TestRepairBundlesWhatOnlyLooksLikeAGPURuntime(t *testing.T) {
	shareLab(t)
	const hip = "echo 'int hip(){return 1;}' | gcc -x c - -shared -Wl,-soname,libamdhip64.so.7 -o /usr/lib/libamdhip64.so.7"
	p := newProject(t, py311+"repair = true\napt = [\"libamd2\"]\nbefore = [\""+hip+"\"]\n",
		"pyproject.toml", pure, "flat/__init__.py", "", "kernel.c", "int amd_valid(), hip();\nint both() { return amd_valid() + hip(); }\n",
		"setup.py", "from setuptools import Extension, setup\n"+
			"setup(ext_modules=[Extension('flat.kernel', ['kernel.c'], libraries=[':libamd.so.2', ':libamdhip64.so.7'])])\n")
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.entries(0), "flat.libs/libamd-")
	expect.List(t, r.Builds[0].Libraries, "libamdhip64.so.7")
	expect.Contains(t, r.read("summary.md"), "libamdhip64.so.7")
}

// A vendor's image has pytest and a release of the library in its system Python.
func TestEveryPlatformTestsTheNightlyAndWantsProof(t *testing.T) {
	needLab(t)
	suite := func(name, run, more string) string { return "[suites." + name + "]\nrun = [\"" + run + "\"]\n" + more }
	p := onNodes(t, "[lanes.py311]\ndockerfile = \"Dockerfile\"\npython = \"3.11\"\n"+
		"[platforms.engine]\n[platforms.host]\n"+onPodman+firstNode+"[platforms.cluster]\n"+onSlurm("")+
		suite("nightly", "pytest proof/test_nightly.py", "sources = [\"proof\"]\n")+
		suite("shadowed", "PYTHONPATH=/opt/old python -c 'import sample_ext'", "")+
		suite("skipped", "pytest proof/test_skips.py", "sources = [\"proof\"]\n")+
		suite("warned", "pytest tests/test_warns.py", "")+
		suite("lying", "ln -s . loop; pytest proof/test_fails.py --junitxml=out.xml || true", "sources = [\"proof\"]\njunit = [\"**/out.xml\"]\n"),
		"Dockerfile", "FROM debian:12\nRUN apt-get update && apt-get install --yes python3-pytest python3-venv python3-dev"+
			" && mkdir /opt/old && echo 'RELEASE = True' | tee /opt/old/sample_ext.py /usr/lib/python3/dist-packages/sample_ext.py\n",
		"proof/test_nightly.py", "import sample_ext\ndef test_it():\n    assert not hasattr(sample_ext, 'RELEASE')\n",
		"proof/test_skips.py", "import pytest\ndef test_it():\n    pytest.importorskip('no_gpu_package')\n",
		"proof/test_fails.py", "def test_it():\n    assert False\n",
		"pytest.ini", "[pytest]\nfilterwarnings = error\n", "tests/test_warns.py", "import warnings\ndef test_it():\n    warnings.warn('old')\n")
	p.secret("REGISTRY_TOKEN", password)
	r := p.run(record.Failed, "run")
	for _, platform := range []string{"py311/engine/", "py311/host/", "py311/cluster/"} {
		expect.Equal(t, "cases", r.job(platform+"nightly", record.Passed).Cases.Total, 1)
		r.job(platform+"shadowed", record.Failed, "/opt/old/sample_ext.py")
		r.job(platform+"skipped", record.Skipped, "no test ran")
		r.job(platform+"warned", record.Failed)
		expect.Equal(t, "cases behind a loop", r.job(platform+"lying", record.Failed).Cases.Total, 1)
	}
}

func TestAnLFSPointerIsNotPackaged(t *testing.T) {
	shareLab(t)
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("ab", 32) + "\nsize 5\n"
	p := newProject(t, py311, "pyproject.toml", pure, "flat/__init__.py", "", "flat/table.bin", pointer, ".gitattributes", "*.bin filter=lfs -text\n")
	expect.Contains(t, p.run(record.Failed, "run").Builds[0].Reason, "flat/table.bin", "git lfs pull")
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
	good := p.run(record.Passed, "run")
	good.keepsSecret(token)
	expect.Equal(t, "the recorded version", good.Installs[0].Environments[0].Packages[x.project], "1.0")
	expect.Contains(t, good.Builds[0].Environments[0].Image, "@sha256:")
	expect.Contains(t, good.Install[0], "--extra-index-url "+x.url)

	x.change(func() { x.versions = append(x.versions, "2.0") })
	p.date = "2026-12-26"
	expect.Contains(t, p.run(record.Failed, "run").read("summary.md"), x.project+" 1.0 → 2.0")

	locked := p.run(record.Passed, "--locked="+good.dir, "run")
	expect.Same(t, locked.Inventory()[0].Environments, good.Inventory()[0].Environments)
	expect.Contains(t, strings.Join(locked.Withheld, "\n"), "--locked")
}
