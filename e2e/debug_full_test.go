//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestBisectNamesOneOf32CommitsWithUnbuildableOnesAmongThem(t *testing.T) {
	needLab(t)
	p := heavy(t, strings.Replace(py311, "py311", unique(), 1)+suite)
	p.run(record.Passed, "run")
	culprit := p.busyWeek()
	red := p.run(record.Failed, "run")

	head := p.head()
	// On the engine's memory alone, and then as on a machine that has only the artifacts.
	expect.Contains(t, p.succeeds("bisect").stdout, culprit+" is the first bad commit", "Author: test", "skipped", "does not build", "error:")
	p.configure(strings.Replace(readFile(t, p.config), "[suites", "shell-init = \"true\"\n[suites", 1))
	expect.Contains(t, p.succeeds("bisect", "--from="+red.dir).stdout, culprit+" is the first bad commit")
	expect.List(t, []string{p.head(), p.git("status", "--porcelain")}, head, "")
}

func TestBisectTakesTheSitesWheelsAndFindsAPackage(t *testing.T) {
	shareLab(t)
	for _, kind := range []string{"s3", "git", "folder"} {
		t.Run(kind, func(t *testing.T) {
			x, folder := newOwnIndex(t, ""), t.TempDir()
			target, option := map[string]string{"s3": newBucket(t).target(), "git": newPages(t).target()}[kind], "--publish"
			p := newProject(t, strings.Replace(py311, "py311", unique(), 1)+"indexes = [\""+x.url+"\"]\n"+target+"[suites.unit]\nrun = [\"python -c 'import flat; flat.check()'\"]\n",
				"pyproject.toml", declaring(`dependencies = ["`+x.project+`"]`, ""),
				"flat/__init__.py", "from "+x.project+" import VERSION\ndef check():\n    assert VERSION == '1.0'\n").logIn(password)
			bisect := []string{"bisect"}
			if kind == "folder" {
				option, bisect = "--site="+folder, append(bisect, "--site="+folder)
			}
			output(t, "cp", "-r", p.run(record.Passed, "run", option).dir+"/site/.", folder)

			x.change(func() { x.versions = append(x.versions, "2.0") })
			p.nextDay()
			p.commit("README", "Harmless")
			expect.Contains(t, p.succeeds(bisect...).stdout, "The cause is not a commit: "+x.project+" 1.0 → 2.0", "not at fault", "from the site")
		})
	}
}

func TestBisectFollowsSubmodulesOfAnotherRepositoryAndRepeats(t *testing.T) {
	shareLab(t)
	calls := 0
	everyThird := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls++
		_, _ = fmt.Fprint(w, calls%3)
	})
	kernels := newProject(t, "", "check.py", "")
	kernels.commit("check.py", "from urllib.request import urlopen\nassert urlopen('"+everyThird+"').read() != b'0'\n")
	upstream := newProject(t, "", "pyproject.toml", pure, "flat/__init__.py", "")
	upstream.git("clone", "--quiet", kernels.dir, "kernels")
	upstream.git("-C", "kernels", "checkout", "--quiet", "v1.1.1")
	upstream.commit(".gitmodules", "[submodule \"kernels\"]\npath = kernels\nurl = "+kernels.host()+"\n")
	upstream.git("tag", "good")
	upstream.commit("README", "Harmless")
	upstream.git("-C", "kernels", "checkout", "--quiet", "main")
	upstream.commit()
	culprit := upstream.head()
	upstream.commit("README", "Harmless too")

	suite := py311 + "[suites.unit]\nsources = [\"kernels\"]\nrun = [\"python kernels/check.py\"]\n"
	p := newProject(t, "[source]\nrepo = \""+upstream.host()+"\"\n"+suite, "README", "Only the config is here")
	expect.Contains(t, p.succeeds("bisect", "--good=good", "--repeat=3").stdout, culprit+" is the first bad commit")

	// In a checkout that has them, the submodules need no server.
	upstream.git("config", "--file=.gitmodules", "submodule.kernels.url", "https://"+hub+"/gone.git")
	upstream.commit()
	upstream.configure(strings.Replace(suite, "py311", unique(), 1))
	// The last run, and the lane's only night, is of another commit. Its failure is not the one that is meant.
	upstream.commit("setup.py", "raise SystemExit('broken')\n")
	upstream.run(record.Failed, "run")
	upstream.git("reset", "--quiet", "--hard", "HEAD~")
	expect.Contains(t, upstream.succeeds("bisect", "--good=good", "--repeat=3").stdout, culprit+" is the first bad commit")
}

func TestACompileErrorBeforeManyWarningsIsShownOnceForAllLanes(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+py313, "src/sample_ext/native.c", "int ring(void) { return undeclared; }\n"+strings.Repeat("#warning later\n", 200))
	r := p.run(record.Failed, "run")
	expect.Lacks(t, r.progress, "ends.py")
	expect.Equal(t, "exit codes shown in "+r.progress, strings.Count(r.progress, "exit code"), 2)
	summary := r.read("summary.md")
	expect.Contains(t, summary, "#### build py311, py313", "--lanes=py311")
	expect.Equal(t, "errors shown in "+summary, strings.Count(summary, "native.c:1:25: error:"), 1)
}

func TestAJobThatSlurmPreemptsIsTriedAgain(t *testing.T) {
	needLab(t)
	shared := sharedDir(t)
	p := onNodes(t, py311+"[platforms.pair]\n"+onSlurm("")+"mounts = [\""+shared+":/shared\"]\n"+`
[suites.ring]
nodes = 2
retries = 1
run = ["[ -e /shared/go ] || { touch /shared/running; sleep 600; }"]
`)
	p.secret("REGISTRY_TOKEN", password)
	out := t.TempDir()
	call := p.begin(appears(shared+"/running"), "run", "artifacts", "export", "--path", out)
	on(t, "node1", "sleep 2; touch "+shared+"/go; sbatch --output=/dev/null --partition=urgent --nodes=2 --exclusive --wrap true")
	expect.NoError(t, call.Wait())
	ring := readRun(t, out).job("py311/pair/ring", record.Passed)
	expect.Equal(t, "flaky", ring.Flaky, true)
	expect.Contains(t, ring.Tries[0].Reason, "preempted")

	expect.Contains(t, p.inShell(`echo "[$NODE_RANK of $NNODES]"`, "shell"), "[0 of 2]")
	awaitQuietCluster(t)
}

func TestADeadlockShowsBothStacksAndBisectFindsAFailureOnRankOne(t *testing.T) {
	needLab(t)
	const ring = `import os, socket
def all_reduce(): socket.create_server(("", 0)).accept()
def barrier(): os.read(os.pipe()[0], 1)
(all_reduce, barrier)[int(os.environ["NODE_RANK"])]()
`
	platform := strings.Replace(py311, "py311", unique(), 1) + "[platforms.pair]\n" + onPodman + bothNodes + "[suites.ring]\nnodes = 2\ngrace = \"1s\"\n"
	p := onNodes(t, platform+"timeout = \"3s\"\nrun = [\"python tests/stuck.py\"]\n", "tests/stuck.py", ring, "tests/rank1.sh", "true")
	r := p.run(record.Failed, "run")
	for rank, where := range []string{`1 +\| .*accept .*from all_reduce \(tests/stuck.py:2\)`, `2 +\| barrier \(tests/stuck.py:3\)`} {
		expect.Equal(t, r.read("summary.md"), regexp.MustCompile(`Rank \d on 10.203.0.1`+where).MatchString(r.read("summary.md")), true)
		expect.Contains(t, r.read(steps(r.Jobs[0])[0].Ranks[rank].StacksLog), "libc.so")
	}
	expect.Contains(t, p.inShell(`echo "[$NODE_RANK $NODE_ADDR $MASTER_ADDR]"`, "shell", "--rank=1"), "[1 "+node2+" "+node1+"]")

	p.configure(platform + "run = [\"true\", \"[ $NODE_RANK = 0 ] || bash tests/rank1.sh\"]\n")
	p.commit("README", "Harmless")
	p.commit("tests/rank1.sh", "false")
	culprit := p.head()
	p.commit("README", "Harmless too")
	expect.Contains(t, p.succeeds("bisect", "--good=HEAD~3").stdout, culprit+" is the first bad commit", "that command alone")
	expect.Equal(t, "containers left", containers(t), "")
}
