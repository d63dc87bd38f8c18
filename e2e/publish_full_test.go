//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/report"
)

func TestIndexGetsAllOrNothingAndKeepsTheFirst(t *testing.T) {
	shareLab(t)
	name := unique()
	files := func() int { return strings.Count(get(t, index+"/simple/"+name+"/"), "</a>") }
	p := sample(t, py311+py313+"before = [\"head -c 200k /dev/urandom >src/sample_ext/greeting.txt\"]\n"+indexTarget(name)+"max-file-size = \"100k\"\n").logIn(password)
	contains(t, p.fails("nightly", "--publish"), "cp313", "max-file-size")
	p.configure(py311 + `before = ['echo "import importlib.metadata as m; m.version(\"sample-ext\")" >>src/sample_ext/__init__.py']` + "\n" + indexTarget(name))
	contains(t, p.fails("nightly", "--publish"), "the copy for the index does not work", "No package metadata")
	equal(t, "files after one was too large, and one did not import", files(), 0)

	p.configure(py311 + py313 + indexTarget(name) + "lanes = [\"py311\"]\n")
	p.run(report.Passed, "run", "--publish")
	p.configure(py311 + py313 + indexTarget(name))
	contains(t, p.succeeds("nightly", "--publish").stdout, "was already there", "uploaded "+name+"-1.1.2.dev20261225-cp313")
	equal(t, "files after the upload was finished", files(), 2)

	p.commit("src/sample_ext/greeting.txt", "later that day")
	contains(t, p.succeeds("nightly", "--publish").stdout, "the first stays")
	equal(t, "files after a second build", files(), 2)
}
