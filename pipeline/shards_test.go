package pipeline_test

import (
	"errors"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestALostShardBlocksThePromotionAndWhatNeedsIt(t *testing.T) {
	w := newWorld(t, "build.python = '3.12'\nsuites = { unit = { run = ['pytest'], shards = 2 }, ring = { needs = ['unit'] } }")
	run := w.failing(errors.New("lost the connection"), "test py312/local/unit@2").run()
	expect.Same(t, []any{run.Status, run.Promoted}, []any{record.Error, false})
	expect.List(t, run.Withheld, "required job py312/local/unit@2 did not pass (error)", "required job py312/local/ring did not pass (skipped)")
}
