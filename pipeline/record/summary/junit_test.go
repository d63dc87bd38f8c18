package summary

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/logtext"
)

func TestJUnitHasACaseForEachCommand(t *testing.T) {
	data, err := JUnit(recordtest.BadNight().Jobs[1])
	expect.NoError(t, err)
	golden(t, "ring.xml", string(data))
}

func TestJUnitShowsHowAJobEndedOutsideItsCommands(t *testing.T) {
	passed := []record.Command{{Name: "a <b>\x00\x1b[0m", Outcome: recordtest.PassedIn(1)}}
	failed := []string{"py312/mi355x/unit.job"}
	why := map[string]string{failed[0]: "error"}
	for name, c := range map[string]struct {
		job  record.Job
		want record.Cases
	}{
		"skipped":       {record.Job{Outcome: record.Outcome{Status: record.Skipped}}, record.Cases{Total: 1, Skipped: 1, Failed: []string{}}},
		"never started": {record.Job{}, record.Cases{Total: 1, Failed: failed, Messages: why}},
		"lost its link": {record.Job{Outcome: record.Outcome{Status: record.Error}, Commands: passed}, record.Cases{Total: 2, Failed: failed, Messages: why}},
		"passed":        {record.Job{Outcome: recordtest.PassedIn(1), Commands: passed}, record.Cases{Total: 1, Failed: []string{}}},
	} {
		c.job.JobID = recordtest.JobID("py312", "unit")
		data, err := JUnit(c.job)
		expect.NoError(t, err)
		if got, err := recordtest.CountFiles(data); err != nil || !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: got %v, %v from\n%s", name, got, err, data)
		}
	}
}

func FuzzReaders(f *testing.F) {
	run, _ := recordtest.BadNight().JSON()
	for _, seed := range []string{string(run), pytestXML, gtestXML, "\x1b[\x1b]\xff\r"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cases, _ := recordtest.CountFiles(data)
		text := fmt.Sprint(casesNote(cases), logtext.Tail(data))
		if run, err := record.Read(data); err == nil {
			text += Of(run)
		}
		if !utf8.ValidString(text) || strings.Contains(text, "\x1b") {
			t.Errorf("not plain text: %q", text)
		}
	})
}

func TestCasesAreCountedDespiteAFileThatWasCutShort(t *testing.T) {
	cases, err := recordtest.CountFiles([]byte(pytestXML), []byte(pytestXML[:200]), []byte(gtestXML))
	expect.Error(t, err, "file 2 of 3")
	if cases.Total != 6 || cases.Skipped != 2 || !slices.Equal(cases.Failed, []string{"test_ops.test_mul[a<b]", "test_broken", "Ring.Sums"}) {
		t.Errorf("got %+v", cases)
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
