package job

import (
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestAFailedCommandRunsAgainOnAllRanks(t *testing.T) {
	t.Parallel()
	const count = "echo x >>$0.tries; n=$(wc -l <$0.tries); echo try $n; "
	tr := newTrial(t, 2, count+`[ $NODE_RANK = 0 ] || { sleep 0.3; [ $n = 3 ]; }`, "exit 4", "true")
	tr.Steps[0].Retries, tr.Steps[1].Retries, tr.Steps[2].Retries = 5, 1, 1
	tr.run()
	tr.ends(record.Failed, "b: rank", record.Passed, record.Failed, record.Passed)
	flaky, broken, sound := tr.result.Commands[0], tr.result.Commands[1], tr.result.Commands[2]
	expect.Same(t, []any{flaky.Flaky, len(flaky.Tries), broken.Flaky, len(broken.Tries), sound.Flaky}, []any{true, 2, false, 1, false})
	for rank := range 2 {
		expect.List(t, []string{tr.read(flaky.Tries[0].Ranks[rank].Log), tr.read(flaky.Tries[1].Ranks[rank].Log), tr.log(0, rank)}, "try 1\n", "try 2\n", "try 3\n")
	}
}

func TestOnlyTheLastTrysReportCounts(t *testing.T) {
	t.Parallel()
	report1 := `echo '<testsuite><testcase name="a"/></testsuite>' >`
	tr := newTrial(t, 1, report1+"first.xml", `[ -e bad.xml ] || { echo '`+failingJUnit+`' >bad.xml; exit 1; }; `+report1+"good.xml")
	tr.Suite.JUnit, tr.Steps[1].Retries = []string{"*.xml"}, 1
	tr.run()
	tr.ends(record.Passed, "", record.Passed, record.Passed)
	expect.Same(t, tr.result.Cases, &record.Cases{Total: 2, Failed: []string{}})
}

func TestRetriesEndWithTheJobsTime(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "sleep 60")
	tr.Suite.JobTimeout, tr.Steps[0].Retries = 200*time.Millisecond, 100
	tr.run()
	tr.ends(record.Timeout, "job-timeout", record.Timeout)
	expect.Equal(t, "earlier tries", len(tr.result.Commands[0].Tries), 0)
}
