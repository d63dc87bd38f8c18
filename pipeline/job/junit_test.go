package job

import (
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

var junitFiles = map[string]string{
	"good":      `<testsuite><testcase name="sum"/></testsuite>`,
	"bad":       `<testsuite><testcase name="sum"><failure message="wrong sum"/></testcase></testsuite>`,
	"skip":      `<testsuite><testcase name="sum"><skipped/></testcase></testsuite>`,
	"stale.xml": `<testsuite><testcase name="sum"/></testsuite>`,
}

func withJUnit(t *testing.T, nodes int, glob string, commands ...string) *trial {
	tr := inImage(t, nodes, junitFiles, commands...)
	tr.Suite.JUnit = []string{glob}
	return tr
}

func TestAJUnitFileMustBeThereAndWhole(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ glob, command, reason string }{
		{"r.xml", "true", "no command wrote the JUnit file r.xml"},
		{"*.xml", "true", "no command wrote the JUnit file *.xml"},
		{"stale.xml", "cat stale.xml", "no command wrote the JUnit file stale.xml"},
		{"*.xml", "echo '<coverage/>' >coverage.xml", "no command wrote the JUnit file *.xml"},
		{"r.xml", "echo '<coverage/>' >r.xml", "has no <testsuite>"},
		{"r.xml", "head -c 60 bad >r.xml", "r.xml cannot be read, so it may hide a failure: it is cut short"},
		{"*.xml", "cp good a.xml; touch b.xml", "b.xml cannot be read"},
		{"r.xml", "cat good bad >r.xml", "a second report"},
		{"r.xml", "cp good r.xml; truncate -s 2G r.xml", "pass the limit of 256 MiB"},
		{"*.xml", "cp bad a.xml; cp good b.xml", "a.xml says that sum failed"},
		{"out", "mkdir out; cp good out/a.xml; echo '<coverage/>' >out/c.xml; echo 'a < b' >out/log", ""},
	} {
		tr := withJUnit(t, 1, c.glob, c.command)
		tr.run()
		expect.Equal(t, c.command, tr.result.Status == record.Passed, c.reason == "")
		expect.Contains(t, tr.result.Reason, c.reason)
	}
}

func TestJUnitFilesAreReadAfterEachCommand(t *testing.T) {
	t.Parallel()
	tr := withJUnit(t, 1, "r.xml", "cp bad r.xml", "cp good r.xml", "rm r.xml")
	tr.run()
	tr.ends(record.Failed, "a: it exited with 0, but the JUnit file r.xml says", record.Failed, record.Passed, record.Passed)
	expect.Same(t, tr.result.Cases.Total, 2)
	const kept = "kept/py/box/unit/rank0/"
	expect.List(t, []string{tr.read(kept + "r.1.xml"), tr.read(kept + "r.xml")}, junitFiles["bad"], junitFiles["good"])
}

func TestARoundOfASweepCannotLeanOnTheLastOnesFile(t *testing.T) {
	t.Parallel()
	const command = "[ $n = 2 ] || cp good r.xml"
	tr := withJUnit(t, 1, "r.xml", command, command)
	for i, n := range []string{"1", "2"} {
		tr.Steps[i].Name, tr.Steps[i].Sweep = "a [n="+n+"]", map[string]string{"n": n}
	}
	tr.run()
	tr.ends(record.Failed, "a [n=2] wrote no JUnit file", record.Passed, record.Passed)
}

func TestARetryMustWriteItsOwnJUnit(t *testing.T) {
	t.Parallel()
	for second, reason := range map[string]string{
		"cp good r.xml": "", "true": "none on its last try", "cp skip r.xml": "r.xml says that sum failed",
	} {
		tr := withJUnit(t, 1, "r.xml", "if [ -e r.xml ]; then "+second+"; else cp bad r.xml; fi")
		tr.Steps[0].Retries = 1
		tr.run()
		expect.Equal(t, second, tr.result.Commands[0].Flaky, reason == "")
		expect.Contains(t, tr.result.Reason, reason)
	}
}

func TestOneRankMayWriteTheJUnitFileForAll(t *testing.T) {
	t.Parallel()
	tr := withJUnit(t, 2, "r.xml", "[ $NODE_RANK = 1 ] || cp good r.xml")
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
}

func TestShardsOweTheirJUnitFilesTogether(t *testing.T) {
	t.Parallel()
	const shared = "[ $SHARD = 2 ] || cp good r.xml"
	for commands, want := range map[[2]string]record.Status{
		{"cp good r.xml", "true"}: record.Passed, {"true", ":"}: record.Failed, {shared, shared}: record.Failed,
	} {
		var shards []record.Job
		for i, command := range commands {
			tr := withJUnit(t, 1, "r.xml", command)
			tr.ID.Shard, tr.Suite.Shards, tr.Env = i+1, 2, map[string]string{"SHARD": string(rune('1' + i))}
			tr.run()
			tr.result.JobID, tr.result.Sharding.Of, tr.result.Sharding.Split = tr.ID, 2, ""
			shards = append(shards, tr.result)
		}
		expect.Equal(t, commands[0], gate.JudgeShards(shards)[1].Status, want)
	}
}

func TestASecretThatLooksLikeXMLChangesNoVerdict(t *testing.T) {
	t.Parallel()
	tr := withJUnit(t, 1, "r.xml", "cp bad r.xml")
	tr.Artifacts.Redactor = secret.NewRedactor(`<failure message="wrong sum"/>`)
	tr.run()
	tr.ends(record.Failed, "sum failed", record.Failed)
}

func TestAFlakeIsNoFailureInTheFirstRunsJUnit(t *testing.T) {
	t.Parallel()
	const pytest = "pytest test_once.py --junit-prefix=gpu "
	tr := withSessions(t, 1, pytest+"--junit-xml=a.xml || "+pytest+"--lf --junit-xml=b.xml")
	tr.Suite.JUnit = []string{"*.xml"}
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
	expect.Same(t, tr.result.Cases, &record.Cases{Total: 3, Failed: []string{}, Flaky: []string{"test_once.py::test_b"}})
}
