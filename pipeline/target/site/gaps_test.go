package site_test

import (
	"testing"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

func TestALaneThatWasLeftOutKeepsItsLastGoodBuildAndShowsTheGap(t *testing.T) {
	s := site.Site{Store: store.Folder(t.TempDir()), Channel: "nightly", KeepDays: 2}
	good := sitetest.NewRun(t, "2026-12-01", "aaaaaaa", "good", "next", "cpu")
	expect.NoError(t, good.Publish(t, s, site.Verdict{Passed: true, Promote: true}))
	partial := sitetest.NewRun(t, "2026-12-25", "bbbbbbb", "bad", "next", "cpu")
	expect.NoError(t, partial.Publish(t, s, site.Verdict{
		Passed: true, Promote: true, Inventory: inventory.Lanes{{Name: "n", Variant: "next"}, {Name: "c", Variant: "cpu"}},
		Gaps: []site.Gap{{Lane: "n", Variant: "next", Python: "3.12"}, {Lane: "unbuilt", Variant: "cpu", Python: "3.15"}, {Lane: "image", Variant: "cpu"}},
	}))

	for _, dir := range []string{"latest/", "simple/demo-lib/"} {
		expect.List(t, sitetest.Links(t, s.Store, "nightly/next/"+dir), good.Path())
	}
	expect.List(t, sitetest.Links(t, s.Store, "nightly/next/2026-12-25/"), partial.Path())
	expect.Contains(t, sitetest.Links(t, s.Store, "nightly/cpu/latest/")[0], "gbbbbbbb")
	sitetest.CheckLinks(t, s.Store)

	page := func(dir string) string {
		text, err := s.Store.Get(t.Context(), "nightly/"+dir+"index.html")
		expect.NoError(t, err)
		return string(text)
	}
	expect.Contains(t, page(""), "left out: Python 3.12, next", "left out: Python 3.15, cpu", "left out: image, cpu")
	expect.Contains(t, page("next/"), `"state failed"`)
	expect.Lacks(t, page("cpu/"), `"state failed"`, ", next")
}
