package report

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"nightwheel/pipeline/expect"
)

func TestJSONHasNoNullsAndReadsBack(t *testing.T) {
	for _, run := range []*Run{{}, goodNight(), badNight()} {
		run.Warnings = []string{"a <b> & c"}
		data, err := run.JSON()
		expect.NoError(t, err)
		if text := string(data); strings.Contains(text, "null") || !strings.Contains(text, "a <b> & c") {
			t.Errorf("got %s", text)
		}
		read, err := Read(data)
		expect.NoError(t, err)
		if run.Format = Format; !reflect.DeepEqual(read, run.clone()) {
			t.Errorf("wrote %+v\nread %+v", run, read)
		}
	}
}

func TestReadRefusesWhatItDoesNotKnow(t *testing.T) {
	for data, want := range map[string]string{
		`{"jobs": {}, "commit_time": 5, "format": 2}`: "update nightwheel", `{}`: "no format number", `{"format": 1, "jo`: "read run.json",
	} {
		_, err := Read([]byte(data))
		expect.Error(t, err, want)
	}
}

func TestJUnitHasACaseForEachCommand(t *testing.T) {
	data, err := badNight().Jobs[1].JUnit()
	expect.NoError(t, err)
	golden(t, "ring.xml", string(data))
}

func TestJUnitShowsHowAJobEndedOutsideItsCommands(t *testing.T) {
	passed := []Command{{Name: "a <b>\x00\x1b[0m", Outcome: passedIn(1)}}
	failed := []string{"py312/mi355x/unit.job"}
	why := map[string]string{failed[0]: "error"}
	for name, c := range map[string]struct {
		job  Job
		want Cases
	}{
		"skipped":       {Job{Outcome: Outcome{Status: Skipped}}, Cases{Total: 1, Skipped: 1, Failed: []string{}}},
		"never started": {Job{}, Cases{Total: 1, Failed: failed, Messages: why}},
		"lost its link": {Job{Outcome: Outcome{Status: Error}, Commands: passed}, Cases{Total: 2, Failed: failed, Messages: why}},
		"passed":        {Job{Outcome: passedIn(1), Commands: passed}, Cases{Total: 1, Failed: []string{}}},
	} {
		c.job.JobID = jobID("py312", "unit")
		data, err := c.job.JUnit()
		expect.NoError(t, err)
		if got, err := countFiles(data); err != nil || !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: got %v, %v from\n%s", name, got, err, data)
		}
	}
}

const pytestXML = `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" tests="4" time="0.1">
<testcase classname="test_ops" name="test_add"/>
<testcase classname="test_ops" name="test_mul[a&lt;b]"><failure message="no">assert 0</failure></testcase>
<testcase classname="test_ops" name="test_gpu"><skipped type="pytest.skip" message="no GPU"/></testcase>
<testcase classname="" name="test_broken"><error message="collection failure"/></testcase>
</testsuite></testsuites>`

const gtestXML = `<testsuite name="All" skipped=""><testsuite name="Ring">
<testcase classname="Ring" name="DISABLED_Slow" status="notrun" result="suppressed"/>
<testcase classname="Ring" name="Sums" status="run"><failure><![CDATA[1 < 2]]></failure><failure/></testcase>
</testsuite></testsuite>`

func TestCasesAreCountedDespiteAFileThatWasCutShort(t *testing.T) {
	cases, err := countFiles([]byte(pytestXML), []byte(pytestXML[:200]), []byte(gtestXML))
	expect.Error(t, err, "file 2 of 3")
	if cases.Total != 6 || cases.Skipped != 2 || !slices.Equal(cases.Failed, []string{"test_ops.test_mul[a<b]", "test_broken", "Ring.Sums"}) {
		t.Errorf("got %+v", cases)
	}
}

func TestTailIsWhatATerminalWouldShow(t *testing.T) {
	for log, want := range map[string]string{
		"":                                       "",
		"\x1b[1;31mred\x1b[0m\x1b(B\r\n\n":       "red",
		"\x1b]8;;file:x\x1b\\link\x1b]8;;\x07":   "link",
		"start\n 10%\r 50%\r100%\r\ndone\r":      "start\n100%\ndone",
		"a\x00\xffb\tc":                          "a\uFFFDb\tc",
		"first\n" + strings.Repeat("line\n", 30): strings.Repeat("line\n", 29) + "line",
		strings.Repeat("é", 1<<18) + "!":         strings.Repeat("é", 2047) + "!",
	} {
		if got := Tail([]byte(log)); got != want {
			t.Errorf("%.40q: got %.80q, want %.80q", log, got, want)
		}
	}
}

func FuzzReaders(f *testing.F) {
	run, _ := badNight().JSON()
	for _, seed := range []string{string(run), pytestXML, gtestXML, "\x1b[\x1b]\xff\r"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cases, _ := countFiles(data)
		text := fmt.Sprint(cases.note(), Tail(data))
		if run, err := Read(data); err == nil {
			text += run.Summary()
		}
		if !utf8.ValidString(text) || strings.Contains(text, "\x1b") {
			t.Errorf("not plain text: %q", text)
		}
	})
}
