package record_test

import (
	"bytes"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestRedactCleansFreeTextAndLeavesIdentities(t *testing.T) {
	const token = "1a2b3c4"
	outcome, list := record.Outcome{Reason: token}, func() []string { return []string{token} }
	run := &record.Run{
		Version: "1+g" + token, Outcome: outcome, Withheld: list(), Errors: list(), Warnings: list(), Install: list(),
		Builds: []record.Build{{Outcome: outcome, Tail: token, Wheels: []record.Wheel{{SHA256: token}}}},
		Jobs: []record.Job{{Outcome: outcome, Tested: list(), Warnings: list(), Cases: &record.Cases{Failed: list()}, Commands: []record.Command{
			{Name: token, Run: token, Outcome: outcome, Ranks: []record.Exit{{Tail: token}}},
		}}},
		Publishes: []record.Publish{{Outcome: outcome, Notes: list()}},
		Hooks:     []record.Hook{{Outcome: outcome, Summary: token, Tail: token}},
	}
	run.Redact(secret.NewRedactor(token))
	data, err := run.JSON()
	expect.NoError(t, err)
	if bytes.Count(data, []byte(token)) != 3 || run.Version != "1+g"+token || run.Builds[0].Wheels[0].SHA256 != token || run.Jobs[0].Tested[0] != token {
		t.Errorf("got %s", data)
	}
}

func TestACommonValueIsHiddenInLogsAndChangesNoData(t *testing.T) {
	secrets := map[string]string{"A": "true", "B_TOKEN": "1", "C_TOKEN": "failure", "USER": "machine", "PASSWORD": "hunter2"}
	redactor := secret.NewNamedRedactor(secrets)
	const text = `<failure n="1" machine="true">hunter2`
	expect.Same(t, redactor.String(text), `<*** n="***" ***="***">***`)
	expect.Same(t, redactor.ForData().String(text), `<failure n="1" machine="true">***`)
	expect.Same(t, redactor.ForData().ForLogs().String(text), redactor.String(text))

	job := record.Job{Outcome: record.Outcome{Status: record.Skipped, Empty: true}, Commands: []record.Command{{Name: "true", Run: "true"}}}
	job.Definition.Commands.Lines = []string{"run: true"}
	run := &record.Run{Jobs: []record.Job{job}, Install: []string{"pip install kern==1.0"}}
	run.Redact(redactor)
	got := run.Jobs[0]
	expect.Same(t, []any{got.HadNothingToRun(), got.Definition.Digest(), got.Commands[0].Run, run.Install[0]},
		[]any{true, job.Definition.Digest(), "true", "pip install kern==1.0"})
}

func TestTheAddressOfAPackageIsCleanedInTheRecordAlone(t *testing.T) {
	const address = "https://example.com/a.whl?key=x7Kp2mQ9vL4n"
	used := []inventory.Environment{{Packages: map[string]string{"a": "1.0 @ " + address}}}
	declared := []inventory.Wheel{{Requires: []string{"a @ " + address}}}
	run := &record.Run{Builds: []record.Build{{Environments: used, Declares: declared}}, Jobs: []record.Job{{Environments: used}}}
	run.Redact(secret.NewRedactor("x7Kp2mQ9vL4n"))
	data, err := run.JSON()
	expect.NoError(t, err)
	expect.Same(t, strings.Count(string(data), "a.whl?key=***"), 3)
	expect.List(t, []string{used[0].Packages["a"], declared[0].Requires[0]}, "1.0 @ "+address, "a @ "+address)
}
