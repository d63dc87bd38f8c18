package pipeline_test

import (
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/expect"
)

func release(t *testing.T) *world {
	w := twoPackages(t, strings.Replace(publishing, `type = "git"`, `type = "git", takes = "releases"`, 1))
	w.Facts.Tag, w.Facts.Version, w.Facts.Branch, w.Options.SkipUnchanged = "v1.2", "1.2", "", true
	return w
}

func TestAReleaseGoesOnlyToTheTargetsThatTakeIt(t *testing.T) {
	w := release(t)
	result := w.pipeline(work.Nightly).Run(t.Context())
	expect.Same(t, []any{result.Record.Status, result.Record.Tag, result.Record.Builds[1].Version}, []any{record.Passed, "v1.2", "1.2+b"})
	expect.List(t, w.called("promote"), "promote pages a b", "promote own a b")
	expect.List(t, w.called("pack"), "pack a", "pack core")
	expect.List(t, w.called("remember"))
	sdists, _ := filepath.Glob(w.save(result) + "/dist/*-1.2.tar.gz")
	expect.Same(t, len(sdists), 2)
}

func TestABadSdistStopsAReleaseBeforeAnyCompile(t *testing.T) {
	w := release(t).failing(errProject, "pack core")
	run := w.run()
	expect.List(t, w.called("build"))
	expect.Contains(t, summary.Of(&run), "lane core gives no sdist", errProject.Error())
}

func TestTheSdistsOfASpreadReleaseReachItsLastPart(t *testing.T) {
	c := planned(release(t))
	run := c.attempt()
	expect.Same(t, []any{run.Promoted, c.parts["publish"][0].Night.Tag, len(run.Builds[0].Sdists), len(run.Builds[1].Sdists)}, []any{true, "v1.2", 2, 1})
	expect.List(t, c.called("pack"), "pack core", "pack a")
}
