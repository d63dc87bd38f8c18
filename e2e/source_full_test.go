//go:build full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestACheckoutOfManyFilesArrivesWholeAsOneStream(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+"before = ['test $(ls many | wc -l) = 6000', 'test -x many/0']\n")
	p.git("config", "gc.auto", "0")
	for n := range 6000 {
		p.write(fmt.Sprint("many/", n), fmt.Sprint(n))
	}
	p.commit()
	r := p.run(record.Passed, "run")
	expect.Equal(t, "dirty", r.Dirty, false)
	expect.Contains(t, r.progress, "/program export")
	expect.Lacks(t, r.progress, "/source DONE")
}

func TestACheckoutThatIgnoresAllDotFilesIsClean(t *testing.T) {
	shareLab(t)
	p := sample(t, py311)
	p.write(".gitignore", ".*\n", ".settings", "tracked all the same")
	p.git("add", "--force", ".gitignore", ".settings")
	p.commit()
	expect.Same(t, strings.TrimSpace(p.succeeds("version").stdout), p.version())
}
