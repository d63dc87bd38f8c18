package evidence_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/sys/expect"
)

// read gives each case as NAME=OUTCOME.
func read(file string) (string, error) {
	cases, err := evidence.ReadJUnit([]byte(file))
	var all []string
	for _, c := range cases {
		all = append(all, c.Name+"="+string(c.Outcome)+map[bool]string{true: "!"}[c.Flaky])
	}
	return strings.Join(all, " "), err
}

func TestJUnitOfManyToolsIsUnderstood(t *testing.T) {
	suite := func(body string) string { return `<testsuite name="s">` + body + `</testsuite>` }
	const plain = `<testsuite><testcase classname="A" name="b"/></testsuite>`
	for file, want := range map[string]string{
		plain:                  "A.b=passed",
		"\ufeff" + plain:       "A.b=passed",
		plain + "\r\n\x00":     "A.b=passed",
		plain + "<!-- end -->": "A.b=passed",
		`<?xml version="1.1" encoding="ISO-8859-1"?>` + plain:                                 "A.b=passed",
		"\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00":                  "A.b=passed",
		`<testsuites tests="0" failures=""/>`:                                                 "",
		`<report><testsuites>` + plain + `</testsuites></report>`:                             "A.b=passed",
		suite(`<testcase name="a"><flakyFailure/></testcase>`):                                "a=passed!",
		suite("<testcase name=\"a\"><failure>\x1b caf\xe9 & &#27;&#x0;</failure></testcase>"): "a=failed",
		suite(`<testcase name="a"><skipped/><error/></testcase>`):                             "a=failed",
		suite(`<testcase name="a" status="fail"/>`):                                           "a=failed",
		suite(`<testcase name="a"><skipped type="pytest.xfail"/></testcase>`):                 "a=xfailed",
		suite(`<testcase name="a" status="disabled"/>`):                                       "a=skipped",
		suite(`<testcase name="a"><system-out><error>x</system-out></testcase>`):              "a=passed",
		suite(`<testcase name="a"/><error message="no GPU"/>`):                                "a=passed s=failed",
		`<testsuite name="s" errors="1"><testcase name="a"/></testsuite>`:                     "a=passed s=failed",

		// These are CTest's, and GoogleTest 1.10's.
		suite(`<testcase name="a" status="notrun"><skipped message="Unable to find executable"/></testcase>`): "a=failed",
		suite(`<testcase name="a" status="notrun"><skipped message="SKIP_RETURN_CODE=77"/></testcase>`):       "a=skipped",
		suite(`<testcase name="a" status="run" result="skipped"/>`):                                           "a=skipped",
	} {
		got, err := read(file)
		expect.NoError(t, err)
		expect.Equal(t, file, got, want)
	}
}

const failing = `<?xml version="1.0"?>
<testsuites><testsuite><testcase name="a"/><testcase name="b"><failure><![CDATA[1 < 2]]></failure></testcase>
</testsuite></testsuites>`

func TestNoPartOfAReportIsTakenForAWholeOne(t *testing.T) {
	const good = `<testsuite><testcase name="a"/></testsuite>`
	for cut := 1; cut < len(failing); cut++ {
		files := []string{failing[:cut], good + failing[:cut]}
		if cut > strings.Index(failing, "<testsuites>") {
			files = append(files, failing[:cut]+good)
		}
		for _, file := range files {
			if got, err := read(file); err == nil && !strings.Contains(got, "failed") {
				t.Errorf("%q was read as %q", file, got)
			}
		}
	}
}
