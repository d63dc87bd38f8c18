//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// published is the source distribution of NAME==VERSION in a git repository, tagged with that version.
func published(t *testing.T, requirement, config string) *project {
	_, version, _ := strings.Cut(requirement, "==")
	p := &project{T: t, dir: t.TempDir(), date: today}
	unpackRelease(t, requirement, p.dir)
	p.configure(config)
	p.git("init", "--quiet", "--initial-branch=main")
	p.git("add", "--all", "--force")
	p.commit()
	p.git("tag", version)
	return p
}

func TestUjsonPassesItsOwnSuiteOnBothLanes(t *testing.T) {
	shareLab(t)
	p := published(t, "ujson==6.1.0", py311+py313+`
[suites.unit]
requires = ["pytest"]
junit = ["report.xml"]
run = ["pytest -q tests --junit-xml report.xml"]
`)
	r := p.run(record.Passed, "run")
	expect.Equal(t, "version", r.Version, "6.1.1.dev20261225+g"+p.head()[:7])
	expect.Equal(t, "promoted", r.Promoted, true)
	for _, lane := range []string{"py311", "py313"} {
		if cases := r.job(lane+"/local/unit", record.Passed).Cases; cases.Total < 200 {
			t.Errorf("%s ran only %d test cases", lane, cases.Total)
		}
	}
}
