//go:build full

package e2e

import (
	"strings"
	"testing"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/report"
)

func TestIndexGetsAllOrNothingAndKeepsTheFirst(t *testing.T) {
	shareLab(t)
	name := unique()
	files := func() int { return strings.Count(get(t, index+"/simple/"+name+"/"), "</a>") }
	p := sample(t, py311+py313+"before = [\"head -c 200k /dev/urandom >src/sample_ext/greeting.txt\"]\n"+indexTarget(name)+"max-file-size = \"100k\"\n").logIn(password)
	expect.Contains(t, p.fails("nightly", "--publish"), "cp313", "max-file-size")
	p.configure(py311 + `before = ['echo "import importlib.metadata as m; m.version(\"sample-ext\")" >>src/sample_ext/__init__.py']` + "\n" + indexTarget(name))
	expect.Contains(t, p.fails("nightly", "--publish"), "the copy for the index does not work", "No package metadata")
	expect.Equal(t, "files after one was too large, and one did not import", files(), 0)

	p.configure(py311 + py313 + indexTarget(name) + "lanes = [\"py311\"]\n")
	p.run(report.Passed, "run", "--publish")
	p.configure(py311 + py313 + indexTarget(name))
	expect.Contains(t, p.succeeds("nightly", "--publish").stdout, "was already there", "uploaded "+name+"-1.1.2.dev20261225-cp313")
	expect.Equal(t, "files after the upload was finished", files(), 2)

	p.commit("src/sample_ext/greeting.txt", "later that day")
	expect.Contains(t, p.succeeds("nightly", "--publish").stdout, "the first stays")
	expect.Equal(t, "files after a second build", files(), 2)
}

func TestStoreThatIsFullPromotesNothingUntilItHasRoom(t *testing.T) {
	shareLab(t)
	branch := newPages(t)
	on(t, "hub", "cd "+branch.dir+" && mount -t tmpfs -o size=8k full objects && mkdir objects/pack")
	defer on(t, "hub", "umount --lazy "+branch.dir+"/objects")
	p := sample(t, py311+branch.target()).logIn(password)

	full := p.run(report.Error, "run", "--publish")
	expect.Contains(t, full.Publishes[0].Reason, "No space left on device")
	expect.Equal(t, "promoted", full.Promoted, false)
	expect.Equal(t, "branches", on(t, "hub", "git -C "+branch.dir+" branch"), "")

	on(t, "hub", "mount -o remount,size=10m "+branch.dir+"/objects")
	p.run(report.Passed, "run", "--publish")
	expect.Contains(t, branch.read("nightly/latest/index.html"), p.version())
}
