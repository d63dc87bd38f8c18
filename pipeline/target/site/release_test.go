package site_test

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

func releaseOf(t *testing.T, version, date, sha, text string) sitetest.Run {
	r := newRun(t, date, sha, "")
	r.Version, r.Tag, r.Branch = version, "v"+version, ""
	r.Files = []site.File{{Dist: sitetest.Wheel(t, r.Project, version, text).Dist, Python: "3.12"}, {Dist: sitetest.Sdist(t, r.Project, version), Python: "3.12"}}
	return r
}

func pageAt(t *testing.T, s site.Site, path string) string {
	text, err := s.Store.Get(t.Context(), "nightly/"+path)
	expect.NoError(t, err)
	return string(text)
}

func TestTheHighestFinalReleaseIsTheLatestAndNoneIsPruned(t *testing.T) {
	s := newSite(t)
	failed := releaseOf(t, "1.8", "2024-01-01", "0000000", "")
	expect.NoError(t, failed.Publish(t, s, fail))
	for _, step := range [][3]string{{"2.0rc1", "2024-02-01", "2.0rc1"}, {"2.0", "2024-03-01", "2.0"}, {"1.9.1", "2025-01-01", "2.0"}, {"2.1rc1", "2026-01-01", "2.0"}, {"2.1", "2026-12-01", "2.1"}} {
		expect.NoError(t, releaseOf(t, step[0], step[1], strings.ReplaceAll(step[1], "-", ""), "").Publish(t, s, promote))
		expect.Contains(t, pageAt(t, s, "latest/index.html"), "-"+step[2]+"-py3", "-"+step[2]+".tar.gz")
	}
	expect.Same(t, len(sitetest.Links(t, s.Store, "nightly/simple/demo-lib/")), 10)
	expect.Same(t, strings.Count(pageAt(t, s, "simple/demo-lib/index.json"), "core-metadata"), 5)
	expect.Lacks(t, pageAt(t, s, "index.html"), "are kept for")
	wantPresent(t, s, false, failed.Path())
	sitetest.CheckLinks(t, s.Store)
}

func TestAReleaseIsNeverReplaced(t *testing.T) {
	s := newSite(t)
	expect.NoError(t, releaseOf(t, "2.0", "2026-12-23", "fffffff", "failed, and then tagged anew").Publish(t, s, fail))
	expect.NoError(t, releaseOf(t, "2.0", "2026-12-24", "aaaaaaa", "first").Publish(t, s, promote))
	first := pageAt(t, s, "simple/demo-lib/index.html")
	expect.NoError(t, releaseOf(t, "2.0", "2026-12-25", "aaaaaaa", "second").Publish(t, s, promote))

	moved := releaseOf(t, "2.0.0", "2026-12-25", "bbbbbbb", "third")
	expect.Error(t, s.Admits(t.Context(), moved.Build), "released from commit aaaaaaa", "tag a new version")
	expect.Error(t, moved.Publish(t, s, promote), "never replaced")
	expect.Same(t, pageAt(t, s, "simple/demo-lib/index.html"), first)
}

func TestEveryRecordIsWrittenInTheSecondFormat(t *testing.T) {
	s := newSite(t)
	expect.NoError(t, s.Yank(t.Context(), night(t, s, "2026-12-24", "aaaaaaa", promote).Version, "hangs", now))
	expect.Same(t, strings.Count(pageAt(t, s, "cache.json"), `"format":2`), 3)
}

func TestAnOptionalProcessorIsLeftOutByItself(t *testing.T) {
	s, r := newSite(t), newRun(t, "2026-12-25", "aaaaaaa", "")
	r.Files = append(r.Files, site.File{Dist: sitetest.Wheel(t, "arm", r.Version, "").Dist, Python: "3.12", Arch: "aarch64"})
	v := promote
	v.Gaps = []site.Gap{{Lane: "grace", Python: "3.12", Arch: "aarch64"}}
	expect.NoError(t, r.Publish(t, s, v))
	wantLinks(t, s, "latest/", r.Path())
	expect.Contains(t, pageAt(t, s, "index.html"), "left out: Python 3.12 on aarch64")
}

func TestASecondRunOfAReleaseTakesNothingFromLatest(t *testing.T) {
	s, second := newSite(t), releaseOf(t, "2.0", "2026-12-25", "aaaaaaa", "")
	expect.NoError(t, releaseOf(t, "2.0", "2026-12-24", "aaaaaaa", "").Publish(t, s, promote))
	first := pageAt(t, s, "latest/index.html")
	second.Files = second.Files[:1]
	expect.NoError(t, second.Publish(t, s, promote))
	expect.Same(t, pageAt(t, s, "latest/index.html"), first)
}
