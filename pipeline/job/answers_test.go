package job

import (
	"path/filepath"
	"testing"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestAnAnswerIsNotMasked(t *testing.T) {
	t.Parallel()
	var got []string
	tr, file := newTrial(t, 1), filepath.Join(t.TempDir(), "kernels.json")
	tr.Artifacts.Redactor = secret.NewRedactor("kernels", "1")
	tr.Answer = &Answer{file, func(text []byte) { got = append(got, string(text)) }}
	tr.Steps = []plan.Step{{Name: "check", Run: "printf kernels.sm_100 | tee " + file}}
	tr.run()
	expect.List(t, got, "kernels.sm_100")
	expect.Lacks(t, tr.log(0, 0), "kernels")
}
