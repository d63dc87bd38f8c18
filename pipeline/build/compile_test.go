package build

import (
	"errors"
	"os"
	"testing"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestABuildIsTriedAgainOnlyIfItRanAndFailed(t *testing.T) {
	broken := &container.Failure{Code: 2, Stdout: "a.c:1:1: error: typo\n"}
	for name, c := range map[string]struct {
		tries []error
		want  record.Status
	}{
		"a pass":             {[]error{nil}, record.Passed},
		"a flake":            {[]error{broken, nil}, record.Passed},
		"a hang":             {[]error{timedOut(time.Hour), nil}, record.Passed},
		"all tries spent":    {[]error{broken, broken, broken}, record.Failed},
		"an engine is gone":  {[]error{errors.New("connection reset")}, record.Error},
		"it hangs each time": {[]error{timedOut(time.Hour), timedOut(time.Hour), timedOut(time.Hour)}, record.Timeout},
	} {
		b := Builder{Artifacts: artifacts.Folder{Dir: t.TempDir(), Redactor: secret.NewRedactor()}}
		var lane Lane
		lane.Name, lane.Retries = "py", 2
		compile, err := b.withRetries(t.Context(), lane, "build", func(try int) (string, error) { return "", c.tries[try-1] })
		logs, _ := os.ReadDir(b.Artifacts.Path("logs/py"))
		expect.Equal(t, name, job.Outcome(time.Now(), err).Status, c.want)
		expect.Equal(t, name+": logs and warnings", []int{len(logs), len(compile.Warnings)}, []int{len(c.tries), len(c.tries) - 1})
		expect.Equal(t, name+": a cause is shown", compile.Cause != "", c.want == record.Failed)
	}
}

func TestABuildThatLeavesNoSoundWheelIsTheProjectsFailure(t *testing.T) {
	dir := t.TempDir()
	for _, want := range []string{"left no wheel", "wheel kern-1-py3-none-any.whl"} {
		_, err := openWheels(dir)
		expect.Error(t, err, want)
		expect.Same(t, job.Outcome(time.Now(), err).Status, record.Failed)
		expect.NoError(t, os.WriteFile(dir+"/kern-1-py3-none-any.whl", []byte("no zip"), 0o644))
	}
}
