//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestShardsShareAPoolAndAreBalancedOnTheNextNight(t *testing.T) {
	needLab(t)
	// Each of the first two commands waits for the other, so they pass only side by side.
	dir := sharedDir(t)
	meet := func(own, other string) string {
		return `{ name = "` + own + `", run = "touch /met/` + own + `; until [ -e /met/` + other + ` ]; do sleep 0.1; done" }, `
	}
	p := onNodes(t, strings.Replace(py311, "py311", unique(), 1)+"[platforms.pool]\n"+onPodman+`mounts = ["`+dir+`:/met"]
nodes = [{ host = "`+node1+`", port = 2 }, "`+node1+`", "`+node2+`"]
[suites.unit]
shards = 2
timeout = "2m"
run = [`+meet("a", "b")+meet("b", "a")+`{ name = "c", run = "sleep 20" }, { name = "d", run = "true" }]
`)
	split := func(r *run) (shares []string) {
		for _, job := range r.Jobs {
			shares = append(shares, "")
			for _, step := range steps(job) {
				shares[len(shares)-1] += step.Name
			}
		}
		return shares
	}
	first := p.run(record.Passed, "run")
	expect.List(t, split(first), "ac", "bd")
	expect.Equal(t, "one host had both", first.Jobs[0].Ranks[0].Host == first.Jobs[1].Ranks[0].Host, false)
	expect.Contains(t, first.read("summary.md"), node1+" is passed over")

	p.nextDay()
	expect.List(t, split(p.run(record.Passed, "run")), "c", "abd")
}
