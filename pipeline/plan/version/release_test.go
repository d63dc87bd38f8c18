package version_test

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/expect"
)

func TestAReleaseIsItsTagsVersion(t *testing.T) {
	for tags, want := range map[string][2]string{
		"v1.2.0": {"v1.2.0", "1.2.0"}, "1.2": {"1.2", "1.2"}, "v1.3.0-RC1": {"v1.3.0-RC1", "1.3.0rc1"}, "v2.8.3.post1": {"v2.8.3.post1", "2.8.3.post1"},
		"docs v1.3.0 v1.3.0rc2": {"v1.3.0", "1.3.0"},
	} {
		tag, got, err := version.Release(strings.Fields(tags), "")
		expect.NoError(t, err)
		expect.Same(t, [2]string{tag, got}, want)
	}
	for tags, want := range map[string]string{"": "has no tag: check out", "docs lib-v1": "has docs, lib-v1", "v1.2+cu12": "as v1.2"} {
		_, _, err := version.Release(strings.Fields(tags), "")
		expect.Error(t, err, want)
	}
	_, got, _ := version.Release([]string{"v9.0", "lib-v1.2"}, "lib-v*")
	expect.Same(t, got, "1.2")
}

func TestPipPrefersAnyFinalVersion(t *testing.T) {
	expect.List(t, slices.SortedFunc(slices.Values([]string{"1.10", "3.0rc1", "1.9", "", "1.10.post1", "3.0.dev1"}), version.Prefer), "", "3.0.dev1", "3.0rc1", "1.9", "1.10", "1.10.post1")
}
