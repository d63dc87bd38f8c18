package job

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// prelude has each test leave a line in the file "ran" when it is called.
const prelude = `import ctypes, os, pytest, signal, subprocess, sys, time
def ran(): os.write(os.open("ran", os.O_WRONLY | os.O_APPEND | os.O_CREAT), name().encode() + b" ")
def name(): return os.environ["PYTEST_CURRENT_TEST"].split("::test_")[1].split()[0]
def segfault(): ctypes.string_at(0)
`

// around is a file in which test_b does something, between a pass before it and a failure and a pass after it.
func around(b string) string {
	return prelude + "def test_a(): ran()\n" + b + "\ndef test_c(): ran(); assert False\ndef test_d(): ran()\n"
}

func crashing(t *testing.T, nodes int, tests string, commands ...string) *trial {
	tr := inImage(t, nodes, map[string]string{
		"pytest.ini": "[pytest]\nfilterwarnings = error\n", "test_it.py": tests,
		"test_skips.py": "import pytest\npytest.importorskip('absent')",
	}, commands...)
	if strings.Contains(commands[0], "r.xml") {
		tr.Suite.JUnit = []string{"r.xml"}
	}
	return tr
}

// ran gives the tests that were called, sorted.
func (tr *trial) ran() string {
	return strings.Join(slices.Sorted(slices.Values(strings.Fields(tr.ranks[0].AwaitFile("ran")))), " ")
}

// counts checks the job's cases, and that the project's own JUnit file has the same, each once.
func (tr *trial) counts(total, skipped int, failed ...string) {
	tr.t.Helper()
	got := *tr.result.Cases
	var names []string
	for _, name := range got.Failed {
		names = append(names, strings.TrimPrefix(name, "test_it.py::test_"))
	}
	slices.Sort(names)
	want := fmt.Sprint(total, skipped, failed)
	if have := fmt.Sprint(got.Total, got.Skipped, names); have != want {
		tr.t.Fatalf("want the cases %s, got %s\n%s", want, have, tr.log(0, 0))
	}
	if len(tr.Suite.JUnit) > 0 {
		cases, err := evidence.ReadJUnit([]byte(tr.ranks[0].AwaitFile("r.xml")))
		expect.NoError(tr.t, err)
		file := record.CountCases(cases)
		expect.Same(tr.t, []int{file.Total, file.Skipped, len(file.Failed)}, []int{total, skipped, len(failed)})
	}
}

func (tr *trial) message(test string) string {
	return tr.result.Cases.Messages["test_it.py::test_"+test]
}

func TestATestThatKillsPytestIsOneFailure(t *testing.T) {
	t.Parallel()
	const fixture = "@pytest.fixture\ndef f():\n    %s\ndef test_b(f): %s"
	for name, c := range map[string]struct {
		test string
		says []string
	}{
		"segfault":    {"def test_b(): ran(); segfault()", []string{"died of SIGSEGV", "in segfault\n", "line 6 in test_b"}},
		"abort":       {"def test_b(): ran(); os.write(2, b'bad index'); os.abort()", []string{"SIGABRT", "bad index"}},
		"os._exit":    {"def test_b(): ran(); os._exit(0)", []string{"exited with code 0", "line 6 in test_b"}},
		"native exit": {"def test_b(): ran(); ctypes.CDLL(None).exit(3)", []string{"exited with code 3"}},
		"kill":        {"def test_b(): ran(); os.kill(os.getpid(), 9)", []string{"SIGKILL"}},
		"xfail":       {"@pytest.mark.xfail\ndef test_b(): ran(); segfault()", []string{"SIGSEGV"}},
		"set-up":      {fmt.Sprintf(fixture, "ran(); segfault()", "pass"), []string{"in f"}},
		"teardown":    {fmt.Sprintf(fixture, "yield; segfault()", "ran()"), []string{"in f"}},
		"after a failure": {
			fmt.Sprintf(fixture, "yield; segfault()", "ran(); assert 1 == 2"), []string{"SIGSEGV", "assert 1 == 2"},
		},
		"after a pytest within": {
			"@pytest.fixture(scope='module', autouse=True)\ndef inner(): pytest.main(['test_skips.py'])\n" +
				"def test_b(): ran(); segfault()",
			[]string{"in segfault"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := crashing(t, 1, around(c.test), "pytest --junitxml r.xml")
			tr.run()
			tr.ends(record.Failed, "exit code 1", record.Failed)
			tr.counts(5, 1, "b", "c")
			expect.Equal(t, "calls", tr.ran(), "a b c d")
			for _, text := range c.says {
				expect.Contains(t, tr.message("b"), text)
			}
			expect.Contains(t, tr.log(0, 0), "2 failed, 2 passed, 1 skipped")
		})
	}
}

var segfaults = around("def test_b(): ran(); segfault()")

func TestPytestGoesOnHoweverItIsStarted(t *testing.T) {
	t.Parallel()
	const shuffles = "echo 'def pytest_collection_modifyitems(items): items.sort(key=lambda _: " +
		"__import__(\"os\").urandom(4))' >conftest.py; "
	for _, command := range []string{
		"python -m pytest -v", "pytest -s -p no:cacheprovider", "pytest --capture=sys --reruns 0", shuffles + "pytest",
		"python -c 'import pytest, sys; pytest.main(sys.argv[1:])'", "sleep 9 & exec pytest",
		"pytest -n 1", "pytest -n 2 --dist loadfile", "WORLD_SIZE=1 pytest",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := crashing(t, 1, segfaults, command+" --junitxml r.xml")
			tr.run()
			tr.ends(record.Failed, "exit code 1", record.Failed)
			tr.counts(5, 1, "b", "c")
			expect.Equal(t, "calls", tr.ran(), "a b c d")
			expect.Contains(t, tr.message("b"), "in segfault")
			expect.Contains(t, tr.log(0, 0), "Fatal Python error: Segmentation fault")
		})
	}
}

func TestACrashCountsForMaxfail(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{"-x": "a b", "--maxfail 2": "a b c", "-x -n 1": "a b"} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			tr := crashing(t, 1, segfaults, "pytest test_it.py --junitxml r.xml "+options)
			tr.run()
			expect.Equal(t, "calls", tr.ran(), want)
			tr.counts(len(strings.Fields(want)), 0, strings.Fields(want)[1:]...)
		})
	}
}

func TestTestsAfterTheLastRestartAreNotLostInSilence(t *testing.T) {
	t.Parallel()
	const tests = prelude + "@pytest.mark.parametrize('n', range(5))\n" +
		"def test_n(n): ran(); os.path.exists('mended') or segfault()"
	tr := crashing(t, 1, tests, "NIGHTWHEEL_RESTARTS=2 pytest test_it.py --junitxml r.xml")
	tr.run()
	tr.counts(5, 2, "n[0]", "n[1]", "n[2]")
	expect.Contains(t, tr.ranks[0].AwaitFile("r.xml"), "not run: pytest had used up its 2 restarts")

	tr = crashing(t, 1, tests, "trap 'touch mended' EXIT; NIGHTWHEEL_RESTARTS=1 pytest test_it.py --lf")
	tr.Steps[0].Retries = 1
	tr.run()
	tr.ends(record.Failed, "test_n[2] and 2 more never ran", record.Failed)
}

func TestATestThatTheNextProcessDoesNotCollectIsReported(t *testing.T) {
	t.Parallel()
	tr := crashing(t, 1, segfaults+"if os.path.exists('ran'): del test_d", "pytest test_it.py --junitxml r.xml")
	tr.run()
	tr.counts(4, 1, "b", "c")
	expect.Contains(t, tr.ranks[0].AwaitFile("r.xml"), "not run: the new process did not collect it")
}

func TestACrashInCollectionIsAnErrorOfThatFile(t *testing.T) {
	t.Parallel()
	const start = "echo 'import os; os.abort()' >test_dies.py; pytest test_dies.py test_it.py --junitxml r.xml "
	for options, total := range map[string]int{"": 1, "--continue-on-collection-errors": 2} {
		tr := crashing(t, 1, "def test_a(): pass", start+options)
		tr.run()
		tr.counts(total, 0, "test_dies.py")
		expect.Contains(t, tr.result.Cases.Messages["test_dies.py"], "line 1 in <module>")
	}
}

func TestNothingTurnsACrashIntoAPass(t *testing.T) {
	t.Parallel()
	const once = prelude + "def test_b():\n    if not os.path.exists('ran'): ran(); segfault()\ndef test_c(): pass"
	const atExit = prelude + "import atexit\natexit.register(segfault)\ndef test_a(): pass"
	const forgives = "echo 'def pytest_sessionfinish(session): session.exitstatus = 0' >conftest.py; "
	for command, c := range map[string]struct{ tests, reason string }{
		"pytest || pytest --lf": {once, "exited or was killed in test_it.py::test_b"},
		"pytest --reruns 2":     {once, "exit code 1"},
		forgives + "pytest":     {once, "exit code 1"},
		"pytest; true":          {atExit, "exit code 139"},
		"pytest || true":        {atExit, "pytest ended with status 139"},
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := crashing(t, 1, c.tests, command)
			tr.run()
			tr.ends(record.Failed, c.reason, record.Failed)
		})
	}
}

func TestAPytestThatCannotRestartSafelyDoesNot(t *testing.T) {
	t.Parallel()
	const script = "python -c 'import pytest, subprocess, threading, time; %s; pytest.main([])'"
	for command, nodes := range map[string]int{
		"pytest": 2, "WORLD_SIZE=2 pytest": 1, "OMPI_COMM_WORLD_SIZE=8 pytest": 1, "NIGHTWHEEL_RESTARTS=0 pytest": 1,
		fmt.Sprintf(script, "threading.Thread(target=time.sleep, args=[60]).start()"): 1,
		fmt.Sprintf(script, `server = subprocess.Popen(["sleep", "60"])`):             1,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := crashing(t, nodes, segfaults, "[ $NODE_RANK = 0 ] || sleep 60; "+command)
			tr.run()
			tr.ends(record.Failed, "exit code 139", record.Failed)
			tr.counts(3, 1, "b")
		})
	}
}

func TestASignalFromOutsideIsNoCrash(t *testing.T) {
	t.Parallel()
	waits := around("def test_b(): ran(); os.system('echo $PPID >pid'); time.sleep(60)")
	const start = "pytest & until [ -s pid ]; do sleep 0.1; done; "
	for command, reason := range map[string]string{
		start + "kill $!; wait $!": "exit code 143", start + "kill -9 $!; wait $!": "exit code 137",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			tr := crashing(t, 1, waits, command, "timeout 20 tail --pid $(cat pid) -s 0.1 -f /dev/null")
			tr.run()
			tr.ends(record.Failed, reason, record.Failed, record.Passed)
			expect.Equal(t, "calls", tr.ran(), "a b")
		})
	}
	t.Run("timeout", func(t *testing.T) {
		t.Parallel()
		tr := crashing(t, 1, waits, "pytest --junitxml r.xml")
		tr.Suite.Timeout, tr.Suite.Grace = 15*time.Second, 10*time.Second
		tr.run()
		tr.ends(record.Timeout, "timed out", record.Timeout)
		expect.Equal(t, "calls", tr.ran(), "a b")
		expect.Contains(t, tr.log(0, 0), "1 passed, 1 skipped")
		stacks := tr.result.Commands[0].Ranks[0].Stacks
		expect.Equal(t, "stacks", len(stacks), 1)
		expect.Contains(t, stacks[0].Where, "test_b")
	})
}

func TestWhatACrashedProcessStartedIsEnded(t *testing.T) {
	t.Parallel()
	tr := crashing(t, 1, prelude+`
@pytest.fixture(scope="session", autouse=True)
def server():
    subprocess.run("flock -n lock sh -c 'sleep 60 &'", shell=True, check=True)
def test_a(): segfault()
def test_b(): pass`, "pytest test_it.py")
	tr.run()
	tr.counts(2, 0, "a")
}

func TestSoundTestsDoNotNoticeTheGuard(t *testing.T) {
	t.Parallel()
	tr := crashing(t, 1, prelude+`import pickle, random
def test_seed(): assert random.random() == random.Random(1).random()
def test_signals(): assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
def test_exit(): assert pickle.loads(pickle.dumps(os._exit)) is os._exit
def test_stderr(capfd): os.write(2, b"said"); assert capfd.readouterr().err == "said"
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_child_crashes(capfd):
    if os.fork() == 0: segfault()
    assert os.wait()[1] and "in segfault" in capfd.readouterr().err
def test_property(record_property): record_property("lock", (n for n in []))
def test_no_driver_is_sought(request): assert not request.config.pluginmanager.getplugin("nightwheel-recorder").contexts
@pytest.mark.parametrize("env", [None, {}])
def test_inner_pytest_crashes(tmp_path, env):
    (tmp_path / "test_in.py").write_text("import os\ndef test_it(): os.abort()")
    assert subprocess.call([sys.executable, "-m", "pytest"], cwd=tmp_path, env=env) == -signal.SIGABRT`,
		"python -c 'import pytest, random; random.seed(1); pytest.main([\"test_it.py\"]); print(\"once\")'",
		"[ -z \"$(ls $PWD.witness/journals)\" ]")
	tr.run()
	tr.ends(record.Passed, "", record.Passed, record.Passed)
	tr.counts(9, 0)
	expect.Equal(t, "ends of the script", strings.Count(tr.log(0, 0), "once"), 1)
}

func TestAShardKeepsItsSplitAndTimesOverACrash(t *testing.T) {
	t.Parallel()
	var calls []string
	splits := map[string]bool{}
	for shard := 1; shard <= 2; shard++ {
		tr := crashing(t, 1, segfaults, "pytest test_it.py")
		tr.ID.Shard, tr.Suite.Shards = shard, 2
		tr.Steps, _ = tr.StepsOfShard(tr.Steps, nil)
		tr.Env = tr.ShardVariables()
		tr.run()
		calls, splits[tr.result.Sharding.Split] = append(calls, tr.ran()), true
		expect.Equal(t, "cases", tr.result.Cases.Total, 2)
		expect.Equal(t, "times", len(tr.result.Sharding.Times) >= 2, true)
	}
	expect.List(t, calls, "a c", "b d")
	expect.Equal(t, "splits", len(splits), 1)
}
