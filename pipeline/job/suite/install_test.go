package suite

import (
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

func TestTheInstallLeavesOutOnlyWhatEverySuiteDoes(t *testing.T) {
	suites := []config.Suite{{Imports: []string{"!kern.amd", "!kern.a"}}, {Imports: []string{"kern", "!kern.amd.ops"}}}
	expect.List(t, notOffered(suites), "kern.amd.ops")
	expect.List(t, notOffered(append(suites, config.Suite{})))
	expect.Same(t, onlyImports(suites) == nil, true)
	expect.List(t, onlyImports(suites[1:]), "kern")
}
