package job

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

var testFiles = map[string]string{
	"pytest.ini": "[pytest]\nfilterwarnings = error\n",
	"skips/test_cases.py": `import pytest
@pytest.mark.parametrize("n", [1, 2])
def test_gpu(n): pytest.skip("no GPU")
@pytest.mark.skip(reason="slow")
def test_slow(): pass`,
	"skips/test_module.py": "import pytest\npytest.importorskip('absent')",
	"test_pass.py":         "def test_it(): pass",
	"test_fail.py":         "def test_it(): assert False",
	"test_xfail.py":        "import pytest\n@pytest.mark.xfail\ndef test_it(): assert False",
	"test_flaky.py":        "tries = []\ndef test_it(): tries.append(1); assert len(tries) > 1",
	"test_nested.py": `import pytest, subprocess
def test_it():
    assert subprocess.run(["pytest", "test_fail.py"]).returncode == 1
    assert pytest.main(["test_fail.py"]) == 1`,
	"units.py": `import unittest
class Skips(unittest.TestCase):
    @unittest.skip("no GPU")
    def test_it(self): pass
class SkipsAll(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest("no GPU")
    def test_it(self): pass
class Runs(unittest.TestCase):
    def test_it(self):
        with self.subTest(): self.skipTest("in part")`,
	"fixtures/out.xml": failingJUnit,
}

const failingJUnit = `<testsuite><testcase classname="Ring" name="Sums"><error/></testcase><testcase name="b"><failure/></testcase></testsuite>`

func TestCasesDecideAJobWhoseCommandsPass(t *testing.T) {
	t.Parallel()
	const noneRan = `no test ran: 4 skipped, most often for "no GPU"; give the suite what its tests need`
	count := func(total, skipped int) *record.Cases {
		return &record.Cases{Total: total, Skipped: skipped, Failed: []string{}}
	}
	for name, c := range map[string]struct {
		command, junit string
		status         record.Status
		reason         string
		cases          *record.Cases
	}{
		"no test runner":       {"python -c 'import unittest'", "", record.Passed, "", nil},
		"only collected":       {"pytest --collect-only skips", "", record.Passed, "", nil},
		"all skip":             {"pytest skips", "", record.Skipped, noneRan, count(4, 4)},
		"all skip under xdist": {"pytest -n 2 skips", "", record.Skipped, noneRan, count(4, 4)},
		"all skip with JUnit":  {"pytest skips --junit-xml r.xml", "r.xml", record.Skipped, noneRan, count(4, 4)},
		"JUnit for a part":     {"pytest skips --junit-xml r.xml; pytest test_pass.py", "r.xml", record.Passed, "", count(5, 4)},
		"JUnit overwritten":    {"pytest test_pass.py --junit-xml r.xml; pytest skips --junit-xml r.xml", "r.xml", record.Passed, "", count(5, 4)},
		"an expected failure":  {"pytest test_xfail.py", "", record.Passed, "", count(1, 1)},
		"pytest in a test":     {"pytest test_nested.py", "", record.Passed, "", count(1, 0)},
		"unittest skips":       {"python -m unittest units.Skips units.SkipsAll", "", record.Skipped, "no test ran: 2 skipped", count(2, 2)},
		"unittest runs":        {"python -m unittest units", "", record.Passed, "", count(3, 2)},
		"JUnit of skips": {
			`echo '<testsuite><testcase><skipped/></testcase></testsuite>' > r.xml`, "r.xml", record.Skipped, "no test ran: 1 skipped; give", count(1, 1),
		},
		"JUnit among the sources": {"pytest test_pass.py --junit-xml out.xml", "**/out.xml", record.Passed, "", count(1, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := inImage(t, 1, testFiles, c.command)
			if c.junit != "" {
				tr.Suite.JUnit = []string{c.junit}
			}
			tr.run()
			tr.ends(c.status, c.reason, record.Passed)
			expect.Equal(t, "cases", tr.result.Cases, c.cases)
			expect.List(t, tr.result.Warnings)
		})
	}
}

func TestRerunThatPassesIsNoFailureInJUnit(t *testing.T) {
	t.Parallel()
	tr := inImage(t, 1, testFiles, "pytest --reruns 1 test_flaky.py --junit-xml r.xml")
	tr.Suite.JUnit = []string{"r.xml"}
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
	expect.Same(t, tr.result.Cases, &record.Cases{Total: 1, Failed: []string{}, Flaky: []string{"test_flaky.py::test_it"}})
}

func TestRanksAreJudgedTogether(t *testing.T) {
	t.Parallel()
	tr := inImage(t, 2, testFiles, "if [ $NODE_RANK = 0 ]; then pytest skips; else pytest test_pass.py; fi")
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
	expect.Equal(t, "cases", tr.result.Cases, &record.Cases{Total: 5, Skipped: 4, Failed: []string{}})
}

func TestCountingLeavesPytestsOutputAsItIs(t *testing.T) {
	t.Parallel()
	var logs []string
	for _, counts := range []bool{false, true} {
		tr := inImage(t, 1, testFiles, "pytest skips test_pass.py 2>&1 | grep -v '^rootdir' | sed 's/ in [0-9.]*s.*//; s/^=* //'")
		tr.CountsTests = counts
		tr.run()
		logs = append(logs, tr.log(0, 0))
	}
	expect.Contains(t, logs[0], "1 passed, 4 skipped")
	expect.Equal(t, "output", logs[1], logs[0])
}
