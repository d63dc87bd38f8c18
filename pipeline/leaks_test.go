package pipeline_test

import (
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

// leaky is the name of a lane, which the fake build writes into its wheel.
const leaky = "x7kp2mq9vl4n"

func (w *world) withSecrets(function work.Function, secrets map[string]string) pipeline.Pipeline {
	p := w.pipeline(function)
	p.Steps.Redactor = secret.NewNamedRedactor(secrets)
	p.Artifacts.Redactor, p.Artifacts.Scanner = p.Steps.Redactor.ForData(), secret.NewScanner(secrets, w.t.TempDir())
	return p
}

func leakyWorld(t *testing.T) *world {
	return newWorld(t, strings.Replace(publishing, "{ a = ", "{ "+leaky+" = ", 1))
}

func TestAWheelWithASecretReachesNoTargetAndNoArtifact(t *testing.T) {
	earlier := leakyWorld(t)
	earlier.Facts.Publish = false
	unaware := earlier.save(earlier.pipeline(work.Nightly).Run(t.Context()))

	for name, function := range map[string]work.Function{"run": work.Nightly, "wheels": work.Wheels, "publish": work.Publish} {
		w := leakyWorld(t)
		if name == "publish" {
			var err error
			w.stored, err = stored.ReadRuns([]string{unaware})
			expect.NoError(t, err)
		}
		p := w.withSecrets(function, map[string]string{"API_KEY": leaky})
		night := p.Run(t.Context())
		expect.Same(t, []any{name, night.Record.Status, night.Record.Promoted}, []any{name, record.Failed, false})
		expect.Lacks(t, strings.Join(append(w.called("stage"), w.called("test")...), "\n"), leaky)
		summary, err := p.Artifacts.Finish(night.Record, night.Wheels)
		expect.NoError(t, err)
		expect.Contains(t, summary, "the secret API_KEY is in kern.py, inside kern-")
		kept, _ := filepath.Glob(p.Artifacts.Path("dist/*.whl"))
		expect.Equal(t, "wheels, of which the other lane has one", len(kept), 1)
	}
}

func TestCommonValuesChangeNoVerdictAndNoRecordOfAHook(t *testing.T) {
	w := newWorld(t, publishing)
	w.commands = []record.Command{{Name: "true", Run: "true", Outcome: record.Outcome{Status: record.Passed, Reason: "is true"}}}
	run := w.withSecrets(work.Nightly, map[string]string{"A_TOKEN": "true", "USER": "kern", "B": "1", "C": "Metadata"}).Run(t.Context()).Record
	expect.Equal(t, "promoted", run.Promoted, true)
	told := w.events[len(w.events)-1].Results
	expect.Same(t, []any{told.Promoted, told.Version, told.Jobs[0].Commands[0].Reason}, []any{true, run.Version, "is ***"})
}

func TestAKeptArchiveWithASecretReachesNoHookAndNoArtifact(t *testing.T) {
	for _, config := range []string{publishing, twoLanes} {
		w := newWorld(t, config)
		p := w.withSecrets(work.Nightly, map[string]string{"API_KEY": leaky})
		const folder = "kept/a/local/unit/rank0/"
		for name, text := range map[string]string{"env.gz": "KEY=" + leaky, "trace.gz": "KEY="} {
			file, err := p.Artifacts.Create(folder + name)
			expect.NoError(t, err)
			packer := gzip.NewWriter(file)
			_, err = packer.Write([]byte(strings.Repeat(text, 50)))
			expect.NoError(t, errors.Join(err, packer.Close(), file.Close()))
		}
		left := func() error {
			entries, _ := os.ReadDir(p.Artifacts.Path(folder))
			expect.Same(t, []any{len(entries), entries[0].Name()}, []any{1, "trace.gz"})
			return nil
		}
		w.on["hook record a/local/unit"] = left
		night := p.Run(t.Context())
		summary, err := p.Artifacts.Finish(night.Record, night.Wheels)
		expect.NoError(t, errors.Join(err, left()))
		expect.Contains(t, summary, "passed, promoted", "the secret API_KEY is in "+folder+"env.gz")
	}
}
