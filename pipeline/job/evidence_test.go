package job

import (
	"maps"
	"strings"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// stopping is a test file whose second test does something to its session.
func stopping(how string) string {
	return "import ctypes, os, pytest, signal\ndef test_a(): pass\ndef test_b(): " + how + "\ndef test_c(): assert False"
}

// onceOnly fails the first time, and later does something else.
func onceOnly(later string) string {
	return "import os, pytest\ndef test_a(): pass\ndef test_b():\n" +
		"    if not os.path.exists('tried'): open('tried', 'w').close(); assert False\n    " + later + "\ndef test_c(): pass"
}

func unit(body string) string {
	return "import os, subprocess, sys, unittest\nclass T(unittest.TestCase):\n    " + body
}

var sessionFiles = map[string]string{
	"test_exit.py":      stopping("os._exit(0)"),
	"test_native.py":    stopping("ctypes.CDLL(None).exit(0)"),
	"test_killed.py":    stopping("os.kill(os.getpid(), signal.SIGKILL)"),
	"test_quit.py":      stopping("pytest.exit('enough', returncode=0)"),
	"test_interrupt.py": stopping("raise KeyboardInterrupt"),
	"test_masked.py":    "import atexit, os\natexit.register(os._exit, 0)\ndef test_sum(): assert False",
	"test_broken.py":    "import absent",
	"test_once.py":      onceOnly("pass"),
	"test_gone.py":      onceOnly("pytest.skip('no GPU')"),
	"test_crash.py":     strings.Replace(onceOnly("pass"), "assert False", "os._exit(0)", 1),
	"test_rank.py":      "import os, time\ndef test_it():\n    assert os.environ['NODE_RANK'] == '0'\n    time.sleep(1)",
	"test_waits.py": "import os, time\ndef test_it():\n    open('up', 'w').close()\n" +
		"    while not os.path.exists('go'): time.sleep(0.05)\n    assert not os.environ.get('FAIL')",
	"test_fork.py": "import os, sys\ndef test_a():\n    if os.fork() == 0: sys.exit(0)\n    os.wait()\ndef test_b(): pass",
	"test_pytester.py": `import os, pytest, subprocess, sys
from unittest import mock
def test_it(pytester):
    pytester.makepyfile(test_inner="def test_it(): assert False", test_dies="import os; os._exit(0)")
    pytester.runpytest_inprocess("test_inner.py").assert_outcomes(failed=1)
    assert subprocess.run([sys.executable, "-m", "pytest", "test_dies.py"], env={}).returncode == 0
    with mock.patch.dict(os.environ, clear=True):
        pytester.runpytest_inprocess("test_inner.py").assert_outcomes(failed=1)`,
	"test_lingers.py":    "import os, time\ndef test_it():\n    if os.fork() == 0: time.sleep(30); os._exit(0)",
	"test_sys_exit.py":   "import sys; sys.exit(0)",
	"leaks/conftest.py":  "def pytest_sessionfinish(session): session.exitstatus = 1",
	"leaks/test_it.py":   "def test_it(): pass",
	"raises/conftest.py": "def pytest_unconfigure(): assert False",
	"raises/test_it.py":  "def test_it(): pass",
	"test_sub.py":        "def test_it(subtests):\n    for n in 0, 1:\n        with subtests.test(): assert n",
	"a/test_same.py":     "def test_it(): assert False",
	"b/test_same.py":     "def test_it(): pass",
	"a/pytest.ini":       "",
	"b/pytest.ini":       "",
	"dies/conftest.py":   "import os; os._exit(0)",
	"leaves/conftest.py": "import os\ndef pytest_sessionfinish(exitstatus): os._exit(exitstatus)",
	"leaves/test_it.py":  "def test_it(): pass",
	"again/conftest.py": `import os, sys
if "PRELOADED" not in os.environ:
    os.execve(sys.executable, [sys.executable, "-m", "pytest", "again"], dict(os.environ, PRELOADED="1"))`,
	"again/test_it.py": "def test_it(): pass",
	"u_exit.py":        unit("def test_a(self): os._exit(0)"),
	"u_fail.py":        unit("def test_a(self):\n        with self.subTest(): self.fail()"),
	"u_import.py":      "import os; os._exit(0)",
	"u_setup.py":       unit("@classmethod\n    def setUpClass(cls): raise OSError\n    def test_a(self): pass"),
	"u_module.py": unit("def test_a(self): pass") + `
def setUpModule(): assert os.system('test -e tried || ! touch tried') == 0
unittest.main()`,
	"u_script.py": unit("def test_a(self): pass") + "\nunittest.main()",
	"u_once.py":   unit("def test_a(self): assert os.system('test -e tried || ! touch tried') == 0"),
	"u_own_runner.py": unit("def test_a(self): assert subprocess.call(['pytest', 'test_fail.py']) == 1") + `
class Runner:
    def run(self, test): return test(unittest.TestResult())
unittest.main(testRunner=Runner)`,
}

func withSessions(t *testing.T, nodes int, commands ...string) *trial {
	files := maps.Clone(testFiles)
	maps.Copy(files, sessionFiles)
	return inImage(t, nodes, files, commands...)
}

func TestACommandThatExitsWithZeroFailsOnWhatItsRunnersDid(t *testing.T) {
	t.Parallel()
	const unended = "began and did not end: its process exited or was killed "
	for command, reason := range map[string]string{
		"pytest test_exit.py":                        unended + "in test_exit.py::test_b",
		"pytest test_native.py":                      unended + "in test_native.py::test_b",
		"pytest test_killed.py; pytest test_pass.py": unended + "in test_killed.py::test_b",
		"pytest test_crash.py; pytest test_crash.py": unended + "in test_crash.py::test_b",
		"pytest dies":                                unended + "before its first test",
		"pytest -n 1 test_exit.py":                   "test_exit.py::test_b and 1 more failed",
		"pytest test_quit.py":                        "stopped in test_quit.py::test_b (Exit: enough)",
		"pytest test_interrupt.py":                   "stopped in test_interrupt.py::test_b (KeyboardInterrupt)",
		"pytest test_masked.py":                      "test_masked.py::test_sum failed",
		"pytest test_sub.py":                         "test_sub.py::test_it failed",
		"pytest test_fail.py; pytest test_pass.py":   "test_fail.py::test_it failed",
		"pytest test_broken.py test_pass.py":         "test_broken.py failed",
		"pytest --collect-only test_broken.py":       "test_broken.py failed",
		"python -m pytest -p u_import":               unended + "before its first test",
		"pytest absent.py":                           "ended with status 4",
		"pytest --no-such-option":                    "stopped before its first test",

		"pytest leaks":                 "ended with status 1",
		"pytest raises":                "ended with status 3",
		"pytest -n 1 u_import.py":      "before its first test (a worker of xdist exited",
		"pytest -n 1 test_sys_exit.py": "before its first test (a worker of xdist exited",

		"pytest --continue-on-collection-errors test_broken.py test_pass.py": "test_broken.py failed",
		"pytest test_gone.py || pytest --lf test_gone.py":                    "test_gone.py::test_b failed",
		"pytest --reruns 1 test_gone.py":                                     "test_gone.py::test_b failed",
		"pytest -x test_once.py || pytest --lf test_once.py":                 "test_once.py::test_c never ran",
		"(cd a; pytest); (cd b; pytest)":                                     "test_same.py::test_it failed",
		"pytest test_waits.py & until [ -e up ]; do sleep 0.1; done; rm up; " +
			"FAIL=1 pytest test_waits.py & until [ -e up ]; do sleep 0.1; done; touch go; wait": "test_it failed",

		"python -m unittest u_exit":   unended + "in u_exit.T.test_a",
		"python -m unittest u_import": unended + "before its first test",
		"python -m unittest u_fail":   "u_fail.T.test_a failed",
		"python -m unittest u_setup":  "u_setup.T failed",

		"python u_module.py; python u_script.py": "__main__ failed",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := withSessions(t, 1, "set +e; "+command+"; exit 0")
			tr.run()
			tr.ends(record.Failed, reason, record.Failed)
		})
	}
}

func TestSoundUsesOfARunnerPass(t *testing.T) {
	t.Parallel()
	type want struct {
		cases int
		flake string
	}
	for command, want := range map[string]want{
		"pytest test_once.py || pytest --lf test_once.py":                   {3, "test_once.py::test_b"},
		"pytest -n 1 -x test_once.py || pytest test_once.py":                {3, "test_once.py::test_b"},
		"pytest -n 1 --reruns 1 test_crash.py":                              {3, "test_crash.py::test_b"},
		"python -m unittest u_once || python -m unittest u_once":            {1, "u_once.T.test_a"},
		"python u_module.py || python u_module.py":                          {1, "__main__"},
		"pytest -p pytester test_pytester.py":                               {1, ""},
		"pytest test_fork.py":                                               {2, ""},
		"pytest test_lingers.py":                                            {1, ""},
		"pytest leaves":                                                     {1, ""},
		"pytest again":                                                      {1, ""},
		"pytest test_pass.py -k none || [ $? = 5 ]":                         {},
		"pytest --help >/dev/null; pytest --version; python -m unittest -h": {},
		"pytest --setup-plan test_fail.py; pytest --fixtures test_fail.py":  {},
		"pytest --collect-only -q test_fail.py | true || true":              {},
		"python u_own_runner.py":                                            {},
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := withSessions(t, 1, command)
			tr.run()
			tr.ends(record.Passed, "", record.Passed)
			expect.Same(t, []any{tr.result.Cases.Ran(), tr.result.Commands[0].Flaky}, []any{want.cases, want.flake != ""})
			if want.flake != "" {
				expect.List(t, tr.result.Cases.Flaky, want.flake)
			}
		})
	}
}

func TestAPassElsewhereMendsNoFailure(t *testing.T) {
	t.Parallel()
	ranks := withSessions(t, 2, "pytest test_rank.py || true")
	ranks.run()
	ranks.ends(record.Failed, "rank 1 on node1: it exited with 0, but test_rank.py::test_it failed", record.Failed)

	rounds := withSessions(t, 1, "pytest test_once.py || true", "pytest test_once.py")
	rounds.run()
	rounds.ends(record.Failed, "a: it exited with 0", record.Failed, record.Passed)
}

func TestARetryMustPassTheTestsThatFailed(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]record.Status{
		"pytest test_once.py || true": record.Passed,
		"pytest --lf test_once.py":    record.Passed,
		"pytest test_crash.py":        record.Passed,
		"pytest test_gone.py":         record.Failed,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := withSessions(t, 1, command)
			tr.Steps[0].Retries = 1
			tr.run()
			tr.ends(want, "", want)
			expect.Same(t, []any{tr.result.Commands[0].Flaky, tr.result.Cases.Ran() >= 3}, []any{want == record.Passed, true})
		})
	}
}

func TestARunnerInTheBackgroundMustEndWithTheJob(t *testing.T) {
	t.Parallel()
	const start = "(pytest test_waits.py || true; touch done) & until [ -e up ]; do sleep 0.1; done"
	const await = "touch go; until [ -e done ]; do sleep 0.1; done"
	for _, c := range []struct {
		first, second string
		status        record.Status
		reason        string
	}{
		{start, await, record.Passed, ""},
		{"export FAIL=1; " + start, await, record.Failed, "a: it exited with 0, but test_waits.py::test_it failed"},
		{start, "true", record.Failed, "a: pytest was still running, in test_waits.py::test_it, when the last command"},
		{"true", "pytest test_waits.py &", record.Failed, "when the last command ended"},
	} {
		tr := withSessions(t, 1, c.first, c.second)
		tr.run()
		tr.ends(c.status, c.reason, record.Passed, record.Passed)
	}
}

func TestNotesThatAreLostFailTheCommand(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"rm $PWD.witness/notes", "printf '(\\003' >>$PWD.witness/notes", "ulimit -f 0"} {
		tr := withSessions(t, 1, loss+"; pytest test_fail.py || true")
		tr.run()
		tr.ends(record.Failed, "the record of the test cases is incomplete", record.Failed)
	}
}

func TestARerunThatSkipsTheFailedTestMendsNothing(t *testing.T) {
	t.Parallel()
	run := func(command string) record.Job {
		tr := withSessions(t, 1, command)
		tr.run()
		return tr.result
	}
	red, skipping := run("pytest test_gone.py"), run("touch tried; pytest test_gone.py")
	second := gate.ReviewTry(plan.Job{}, skipping, red)
	expect.Contains(t, second.Reason, "test_gone.py::test_b failed on the last try, and was now skipped")
	expect.Same(t, []record.Status{second.Status, gate.ReviewTry(plan.Job{}, skipping, second).Status}, []record.Status{record.Failed, record.Failed})
	expect.Same(t, gate.ReviewTry(plan.Job{}, run("cp test_once.py test_gone.py; touch tried; pytest test_gone.py"), second).Flaky, true)
}
