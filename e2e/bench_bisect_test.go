//go:build bench

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// Both sides take one lane, and start as on the morning after: with their images, and with what a good night and a red one have cached.
func TestBenchBisect(t *testing.T) {
	needLab(t)
	p := heavy(t, strings.Replace(py311, "py311", unique(), 1)+suite)
	rivals := newRivals(p)
	p.succeeds("nightly")
	good, culprit := p.head(), p.busyWeek()
	p.fails("nightly")
	rivals.buildImages("script", 1)

	found := func(said string) { expect.Contains(t, said, culprit+" is the first bad commit") }
	ours := row("bisect: nightwheel", "s", []float64{seconds(func() {
		said := p.succeeds("bisect").stdout
		found(said)
		t.Log("\n" + said)
	})})
	ratio("git bisect run / nightwheel", row("bisect: git bisect run around the script", "s", []float64{seconds(func() {
		found(rivals.run("git bisect start HEAD " + good + "; LANES=12:cp311-cp311 git bisect run bash " + rivals.dir + "/rivals.sh script 1.0"))
	})}), ours)
}
