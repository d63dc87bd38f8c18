package launch

import (
	"maps"
	"strings"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/sys/expect"
)

// suiteVenv has the wheel kern, whose import needs a GPU, and tonight's version of its dependency.
type suiteVenv struct {
	venv
	job Job
}

func newSuiteVenv(t *testing.T, code string) *suiteVenv {
	t.Parallel()
	v := &suiteVenv{venv: newVenv(t)}
	v.install(v.wheel("dep", "2", files{"dep.py": "New = 1"}), v.wheel("kern", "1", files{
		top:                "import os\nif not os.getenv('GPU'): " + noGPU + code,
		"PKG/cli.py":       "main = print",
		"METADATA":         "Requires-Dist: dep\n",
		"entry_points.txt": "[console_scripts]\nkern = kern.cli:main\n",
	}))
	v.job.UserPackages = images.ParsePackages(v.must(v.python, "-m", "pip", "list", "--format=freeze"))
	found, log, ok := v.checkInstall(checkEnv("kern", nil))
	expect.Equal(t, log, ok, true)
	expect.List(t, found.Deferred, both...)
	v.job.Deferred = found.Deferred
	return v
}

var both = []string{"entry point kern of console_scripts", "kern"}

// pinOlder does what a suite's before does. After keepCopy it does what its requires do.
func (v *suiteVenv) pinOlder() { v.install(v.wheel("dep", "1", files{"dep.py": "New = Old = 1"})) }

func (v *suiteVenv) keepCopy() {
	v.must(v.python, supervisortest.Script(v.T, "load_user.py")[1], "dep")
}

// check runs a job's import check.
func (v *suiteVenv) check(gpu string) (loaded []string, log string, ok bool) {
	env := checkEnv("kern", []string{"kern"})
	maps.Copy(env, v.job.loadVariables())
	env["GPU"], env["NIGHTWHEEL_TEST_TOOLS"] = gpu, strings.Join(v.job.TestTools, " ")
	found, log, ok := v.checkAs("suite", env)
	return found.Loaded, log, ok
}

func (v *suiteVenv) passes(gpu string, want ...string) (log string) {
	v.Helper()
	loaded, log, ok := v.check(gpu)
	expect.Equal(v, log, ok, true)
	expect.List(v, loaded, want...)
	return log
}

func (v *suiteVenv) fails(says string) {
	v.Helper()
	loaded, log, ok := v.check("yes")
	expect.Equal(v, log, ok, false)
	expect.List(v, loaded)
	expect.Contains(v, log, says)
}

func TestAJobLoadsWhatTheInstallCouldNot(t *testing.T) {
	v := newSuiteVenv(t, "from dep import New")
	v.passes("yes", both...)
	expect.Contains(t, v.passes(""), "kern does not load here")

	v.job.Deferred = []string{}
	expect.Equal(t, "the log if nothing is left", v.passes("yes"), "")
	v.job.Deferred = nil
	v.passes("yes", both...)
}

func TestAJobMayFindThatAScriptBehindTheGPUIsAnExtras(t *testing.T) {
	v := newSuiteVenv(t, "")
	v.must(v.python, "-m", "pip", "uninstall", "--yes", "kern")
	v.install(v.wheel("kern", "1", files{
		top: "import torch", "PKG/cli.py": "import colours", "entry_points.txt": "[console_scripts]\nkern = kern.cli:main\n",
		"METADATA": extra + "Provides-Extra: gpu\nRequires-Dist: torch; extra == 'gpu'\n",
	}))
	found, _, _ := v.checkInstall(checkEnv("kern", nil))
	expect.List(t, found.Deferred, both...)

	v.install(v.wheel("torch", "1", files{"torch.py": ""}))
	expect.Contains(t, v.passes("yes", both...), "it needs the extra cli")
}

func TestASuitesPinDoesNotHideAFaultBehindTheGPU(t *testing.T) {
	v := newSuiteVenv(t, "from dep import Old")
	v.keepCopy()
	v.pinOlder()
	v.fails("cannot import name 'Old'")
}

func TestASuitesPinDoesNotHoldBackASoundWheel(t *testing.T) {
	v := newSuiteVenv(t, "import dep, importlib.metadata as m\nassert m.version('dep') == '2' and not hasattr(dep, 'Old')")
	v.keepCopy()
	v.pinOlder()
	v.passes("yes", both...)
}

func TestAVersionThatTheSetUpInstallsProvesNothing(t *testing.T) {
	v := newSuiteVenv(t, "from dep import Old")
	v.pinOlder()
	expect.Contains(t, v.passes("yes"), "the suite has changed dep")
}

func TestAJobHidesThePackagesThatAUserLacks(t *testing.T) {
	v := newSuiteVenv(t, "import tool")
	v.install(v.wheel("tool", "1", files{"tool.py": ""}))
	expect.Contains(t, v.passes("yes"), "No module named 'tool'")
	v.job.TestTools = []string{"tool"}
	v.fails("kern imports tool")
}

func TestAJobKeepsTheSuitesFrameworkAndHidesOtherPlugins(t *testing.T) {
	v := newSuiteVenv(t, "import torch, importlib.metadata as m\n"+
		"[e.load() for d in m.distributions() for e in d.entry_points if e.group == 'kern']")
	v.install(v.wheel("torch", "1", files{"torch.py": "import helper", "METADATA": "Requires-Dist: helper\n"}),
		v.wheel("helper", "1", files{"helper.py": ""}),
		v.wheel("tool", "1", files{"tool.py": "", "entry_points.txt": "[kern]\ntool = tool\n"}))
	v.job.TestTools = []string{"torch", "helper", "tool"}
	v.passes("yes", both...)
}

func TestFindingsJoinTheRanksAndLeaveOutAFileThatIsCutShort(t *testing.T) {
	var found findings
	found.add([]byte(`{"loaded": ["c"`))
	expect.Same(t, found.whole, false)
	found.add([]byte(`{"loaded": ["b"]}`))
	found.add([]byte(`{"loaded": ["a", "b"]}`))
	expect.List(t, found.Loaded, "a", "b")
}

// The wheel is laid out as torch-scatter's is, and its torch only opens libraries.
func TestAnExtensionOfTorchThatDoesNotDeclareItLoadsInAJobThatHasIt(t *testing.T) {
	t.Parallel()
	v := &suiteVenv{venv: newVenv(t)}
	v.install(v.wheel("kern", "1", files{
		top:               "import torch\ntorch.load_library(__path__[0] + '/_ops_cpu.so')",
		"PKG/_ops_cpu.so": "void *PyDict_New(void); void *(*p)(void) = PyDict_New; void *PyInit__ops_cpu(void) { return 0; }",
	}))
	found, log, ok := v.checkInstall(checkEnv("kern", nil))
	expect.Equal(t, log, ok, true)
	expect.List(t, found.Needs, "torch")
	expect.List(t, found.Deferred, "kern", "kern._ops_cpu")

	v.job.Deferred, v.job.TestTools = found.Deferred, []string{"torch"}
	v.passes("yes")
	v.install(v.wheel("torch", "1", files{"torch.py": "from ctypes import CDLL as load_library"}))
	v.passes("yes", found.Deferred...)
}
