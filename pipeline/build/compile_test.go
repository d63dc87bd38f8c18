package build

import (
	"errors"
	"os"
	"testing"
	"time"

	"nightwheel/pipeline/build/cache"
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

func TestACompileEndsByTheDeadlineOfACacheThatItFills(t *testing.T) {
	now := time.Now()
	var lane Lane
	lane.Ccache, lane.Timeout = true, 2*time.Hour
	for _, c := range []struct {
		left, want time.Duration
		writes     bool
		says       string
	}{
		{time.Hour, time.Hour, true, "in time to save its cache"},
		{-time.Hour, time.Second, true, "in time to save its cache"},
		{3 * time.Hour, 2 * time.Hour, true, "timed out after 2h"},
		{time.Hour, 2 * time.Hour, false, "timed out after 2h"},
	} {
		limit, err := Builder{Remote: &cache.Remote{Writes: c.writes, Deadline: now.Add(c.left)}}.timeFor(lane, now)
		expect.Same(t, limit, c.want)
		expect.Error(t, err, c.says)
	}
}
