//go:build full

package e2e

import (
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// underContract is a runner as the contract sees it.
type underContract struct {
	// keys are its platform's, and options those of the call.
	keys    string
	options []string
	// open gives a project what else it needs.
	open func(*project)
	// left lists what jobs have left on its machines.
	left func(*testing.T) string
	// hasNodes is set if it has the lab's two, with two GPUs each.
	hasNodes bool
}

func rootless(runtime, keys string) string {
	return strings.NewReplacer(`"podman"`, `"`+runtime+`"`, `"root"`, `"ci"`).Replace(keys)
}

func leftOnNodes(t *testing.T) string {
	const apptainer = "find /tmp -maxdepth 1 -name 'nightwheel-job.*'; pgrep --list-full --uid ci 'supervisor|starter|fuse' || true"
	return queue(t) + containers(t) + on(t, "node1", apptainer) + on(t, "node2", apptainer)
}

func onHosts(t *testing.T, keys string) underContract {
	if strings.Contains(keys, "apptainer") {
		addPart(t, "apptainer")
	}
	return underContract{keys: keys + "mounts = [" + gpuTools(t) + "]\n", left: leftOnNodes, hasNodes: true}
}

var runners = map[string]func(*testing.T) underContract{
	"engine": func(*testing.T) underContract {
		return underContract{left: func(t *testing.T) string { return on(t, "engine", "pgrep --list-full --exact supervisor || true") }}
	},
	"socket": func(*testing.T) underContract {
		return underContract{options: []string{"--docker=" + lab + "/run/docker.sock"}, left: containers}
	},
	"ssh-podman":      func(t *testing.T) underContract { return onHosts(t, onPodman+bothNodes) },
	"ssh-apptainer":   func(t *testing.T) underContract { return onHosts(t, rootless("apptainer", onPodman+bothNodes)) },
	"slurm-podman":    func(t *testing.T) underContract { return onHosts(t, onSlurm("")) },
	"slurm-apptainer": func(t *testing.T) underContract { return onHosts(t, rootless("apptainer", onSlurm(""))) },
	"kubernetes": func(t *testing.T) underContract {
		k := startKubernetes(t)
		return underContract{keys: onKube(""), open: func(p *project) { k.open(p, "", "") }, left: k.left, hasNodes: true}
	},
}

func (r underContract) project(t *testing.T, suites string) *project {
	gpu := ""
	if r.hasNodes {
		gpu = "gpu = \"amd\"\n"
	}
	p := onNodes(t, py311+`shell-init = '''export FROM_INIT="$(echo 'a  b')"'''
[platforms.it]
link-timeout = "8s"
ulimits = { nofile = 999, nproc = 4096 }
env = { AWKWARD = '''`+awkward+`''' }
`+gpu+r.keys+"[test]\ngrace = \"1s\"\n"+suites, "tests/all_reduce.py", standIn(t, "all_reduce.py"))
	if p.secret("REGISTRY_TOKEN", password); r.open != nil {
		r.open(p)
	}
	return p
}

func (r underContract) call(args ...string) []string { return append(r.options, args...) }

func (r underContract) awaitClean(t *testing.T) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log("left:", r.left(t))
		}
	}()
	eventually(t, 90*time.Second, "nothing is left", func() bool { return r.left(t) == "" })
}

// beacon is a command by which a rank says a word to the test, and whether a word was said.
func beacon(t *testing.T) (say string, heard func(words ...string) func() bool) {
	var said sync.Map
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { said.Store(r.URL.Path[1:], true) })
	return `python -c "import sys, urllib.request as u; u.urlopen(\"` + url + `/\" + sys.argv[1])" `, func(words ...string) func() bool {
		return func() bool {
			for _, word := range words {
				if _, ok := said.Load(word); !ok {
					return false
				}
			}
			return true
		}
	}
}

// sleeping is a suite whose ranks say "asleepN", and "stoppedN" if they are stopped gently.
func sleeping(say string) string {
	return "[suites.sleep]\nnodes = 2\nrun = ['''stop() { " + say + "stopped$NODE_RANK; exit 1; }; trap stop INT; " + say + "asleep$NODE_RANK; sleep 600''']\n"
}

func TestEveryRunnerKeepsTheContract(t *testing.T) {
	needLab(t)
	for name, start := range runners {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			t.Run("suites mean the same", r.suitesMeanTheSame)
			t.Run("a killed caller leaves nothing", r.killedCallerLeavesNothing)
			if r.hasNodes {
				t.Run("runs that each need all GPUs both finish", r.contendersBothFinish)
				t.Run("a lost node is an error", r.lostNodeIsAnError)
			}
		})
	}
}

func (r underContract) suitesMeanTheSame(t *testing.T) {
	const secret = "test-secret-41aa"
	p := r.project(t, `
[suites.ring]
nodes = 2
secrets = ["TOKEN"]
keep = ["rank.txt"]
run = [
  "python tests/all_reduce.py",
  'echo "[$AWKWARD] [$FROM_INIT] $TOKEN $HOME $(ulimit -n)"; echo $NODE_RANK >rank.txt',
  { name = "orphans are reaped", run = 'pid=$(sleep 0.1 >/dev/null & echo $!); sleep 1; ! [ -e /proc/$pid ]' },
  { name = "silence", run = "sleep 10" },
  { name = "flaky", retries = 1, run = "[ -e tried ] || { touch tried; sleep 1; exit 1; }" },
]

[suites.failing]
nodes = 2
required = false
run = [
  { name = "fails", run = 'trap "echo stopped gently; exit" INT; [ $NODE_RANK = 0 ] || { sleep 1; exit 7; }; sleep 600' },
  { name = "hangs", run = '[ $NODE_RANK = 0 ] || python -c "import time; time.sleep(600)"', timeout = "2s" },
]

[suites.split]
shards = 2
run = ["echo first", "head -c 2200M /dev/zero >/nightwheel/wheels/large; rm /nightwheel/wheels/large; echo second"]
`)
	p.secret("TOKEN", secret)
	got := p.run(record.Passed, r.call("run")...)
	ring := got.job("py311/it/ring", record.Passed)
	expect.Contains(t, got.log(ring, 0), "rank 0 has {3}")
	expect.Contains(t, got.log(ring, 1), "rank 1 has {3}", "["+awkward+"] [a  b] *** /root 999")
	expect.Equal(t, "the ranks are on different nodes", ring.Ranks[0].Host != ring.Ranks[1].Host, r.hasNodes)
	expect.Equal(t, "flaky", ring.Flaky, true)
	expect.Equal(t, "kept from rank 1", got.read("kept/py311/it/ring/rank1/rank.txt"), "1\n")
	got.keepsSecret(secret)
	got.keepsSecret(password)

	failing := got.job("py311/it/failing", record.Failed, "rank 1 on ", "exit code 7")
	expect.Contains(t, got.log(failing, 0), "stopped gently")
	expect.Equal(t, "a rank that hangs", steps(failing)[1].Status, record.Timeout)
	expect.Contains(t, got.read(steps(failing)[1].Ranks[1].StacksLog), "<module>")

	shards := got.log(got.job("py311/it/split@1", record.Passed), 0) + got.log(got.job("py311/it/split@2", record.Passed), 0)
	expect.Same(t, []int{strings.Count(shards, "first"), strings.Count(shards, "second")}, []int{1, 1})
	r.awaitClean(t)
}

func (r underContract) killedCallerLeavesNothing(t *testing.T) {
	say, heard := beacon(t)
	call := r.project(t, sleeping(say)).begin(heard("asleep0", "asleep1"), r.call("nightly")...)
	expect.NoError(t, call.Process.Signal(syscall.SIGKILL))
	r.awaitClean(t)
	if r.hasNodes {
		expect.Equal(t, "the ranks were stopped gently", heard("stopped0", "stopped1")(), true)
	}
}

func (r underContract) contendersBothFinish(t *testing.T) {
	const suite = "[suites.all]\nnodes = 2\ngpus = 2\nrun = [" + timesItself + "]\n"
	out := t.TempDir()
	first := r.project(t, suite).begin(func() bool { return true }, "run", "artifacts", "export", "--path", out)
	second := r.project(t, suite).run(record.Passed, "run")
	expect.NoError(t, first.Wait())
	other := readRun(t, out)
	expect.Equal(t, "they overlap", overlap(second.log(second.Jobs[0], 0), other.log(other.job("py311/it/all", record.Passed), 0)), false)
	r.awaitClean(t)
}

func (r underContract) lostNodeIsAnError(t *testing.T) {
	say, heard := beacon(t)
	out := t.TempDir()
	call := r.project(t, sleeping(say)).begin(heard("asleep0", "asleep1"), "run", "artifacts", "export", "--path", out)
	output(t, "ip", "link", "set", "node2", "nomaster")
	mend := func() { output(t, "ip", "link", "set", "node2", "master", "eth0") }
	defer mend()
	expect.NoError(t, call.Wait())
	lost := readRun(t, out).job("py311/it/sleep", record.Error, "lost")
	expect.Contains(t, lost.Reason, lost.Ranks[1].Host)
	mend()
	r.awaitClean(t)
}
