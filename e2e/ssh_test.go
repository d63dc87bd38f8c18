package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

const timesItself = `'date +%s%N; sleep 3; date +%s%N'`

func TestSSHRanksAcrossTwoNodes(t *testing.T) {
	needLab(t)
	const secret = "test-secret-41aa"
	mounted := sharedDir(t)
	p := onNodes(t, py311+`
[platforms.pair]
`+onPodman+bothNodes+`
devices = ["/dev/userfaultfd"]
mounts = ["`+mounted+`:/with space"]
run-args = ["--env", '''FROM_ARGS=`+awkward+`''']
args-from = "args.sh"
env = { AWKWARD = '''`+awkward+`''' }

[test]
nodes = 2
grace = "1s"

[suites.ring]
secrets = ["TOKEN"]
keep = ["rank.txt"]
run = [
  "python tests/ring.py",
  `+opensDevice+`,
  'echo "[$AWKWARD] [$FROM_ARGS] [$FROM_SCRIPT] $NCCL_SOCKET_IFNAME $GLOO_SOCKET_IFNAME $TOKEN"; echo $NODE_RANK >rank.txt',
  'touch "/with space/running"; until [ -e "/with space/go" ]; do sleep 0.1; done',
]

[suites.failing]
required = false
run = [
  { name = "fails", run = 'trap "echo stopped gently; exit" INT; [ $NODE_RANK = 0 ] || { sleep 1; exit 7; }; sleep 600' },
  { name = "hangs", run = '[ $NODE_RANK = 0 ] || sleep 600', timeout = "2s" },
]
`, "args.sh", `echo "--env 'FROM_SCRIPT=on $(hostname)'"`)
	p.secret("TOKEN", secret)

	out := t.TempDir()
	call := p.begin(appears(mounted+"/running"), "run", "artifacts", "export", "--path", out)
	expect.Lacks(t, output(t, "ps", "-eww", "-o", "args"), secret, "OPENSSH PRIVATE")
	expect.Lacks(t, on(t, "node1", "podman inspect --latest"), secret)
	expect.NoError(t, os.WriteFile(mounted+"/go", nil, 0o644))
	expect.NoError(t, call.Wait())

	r := readRun(t, out)
	r.progress = call.said.String()
	ring := r.job("py311/pair/ring", record.Passed)
	expect.Contains(t, r.log(ring, 0), "heard from "+node2)
	expect.Contains(t, r.log(ring, 1), "["+awkward+"] ["+awkward+"] [on node2] eth0 eth0 ***")
	expect.Equal(t, "kept from rank 1", r.read("kept/py311/pair/ring/rank1/rank.txt"), "1\n")
	r.keepsSecret(secret)
	r.keepsSecret(strings.Split(readFile(t, lab+"/keys/client"), "\n")[2])

	failing := r.job("py311/pair/failing", record.Failed, "rank 1 on "+node2, "exit code 7")
	expect.Contains(t, r.log(failing, 0), "stopped gently")
	expect.Equal(t, "a rank that hangs", steps(failing)[1].Status, record.Timeout)
	expect.Equal(t, "promoted", r.Promoted, true)
	expect.Equal(t, "containers left", containers(t), "")

	p.date = "2026-12-26"
	expect.Lacks(t, p.run(record.Passed, "--suites=ring", "run").progress, "send the image")
}

// sleeper is a project whose two ranks sleep, and a condition that holds once they do.
func sleeper(t *testing.T, platform string) (p *project, dir string, asleep func() bool) {
	dir = sharedDir(t)
	p = onNodes(t, py311+`
[platforms.pair]
link-timeout = "6s"
mounts = ["`+dir+`:/shared"]
`+platform+`
[suites.sleep]
nodes = 2
grace = "1s"
run = ['trap "touch /shared/interrupted$NODE_RANK; exit 1" INT; touch /shared/asleep$NODE_RANK; sleep 600']
`)
	return p, dir, func() bool { return appears(dir+"/asleep0")() && appears(dir+"/asleep1")() }
}

func TestSSHNodesAreCleanAfterTheCallerIsStopped(t *testing.T) {
	needLab(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			const files = "find /root /tmp /dev/shm /run/lock -mindepth 1 -not -name 'libpod*' | sort"
			before := on(t, "node1", files)
			p, dir, asleep := sleeper(t, onPodman+bothNodes)
			expect.NoError(t, p.begin(asleep, "nightly").Process.Signal(signal))
			eventually(t, 30*time.Second, "the containers are gone", func() bool { return containers(t) == "" })
			expect.Equal(t, "rank 1 was stopped gently", appears(dir+"/interrupted1")(), true)
			eventually(t, 30*time.Second, "the host is free", func() bool { return on(t, "node1", "flock -n /run/lock echo free || true") == "free" })
			expect.Equal(t, "files on the host", on(t, "node1", files), before)
		})
	}
}

func TestDoctorSaysWhatToMend(t *testing.T) {
	needLab(t)
	libraries := sharedDir(t)
	p := onNodes(t, py311+py313)
	// strlcpy came with glibc 2.38.
	source := `echo 'int f(char *a) { return __builtin_strlen(a) + strlcpy(a + 9, a, 2); }' | cc -include string.h -shared -fPIC -xc - -o /libnic.so.1`
	script := `image --lane py313 | with-new-file /make.sh "$(host | file ` + tempFile(t, "make.sh", source) + ` | contents)" | with-exec sh /make.sh | file /libnic.so.1 | export ` + libraries + "/libnic.so.1"
	if r := finish(t, p.dagger("-m", module, "-c", ". --config $(host | file "+p.config+") | "+script)); r.code != 0 {
		t.Fatal(r)
	}

	p.commit("wrong_hosts", node1+" "+readFile(t, lab+"/keys/node2.pub"), "nic.sh", "echo -v "+libraries+"/libnic.so.1:/usr/lib/libnic.so.1")
	nic := "[platforms.nic]\nargs-from = \"nic.sh\"\n" + onPodman + firstNode
	p.configure(py311 + py313 + nic + `
[platforms.wrong]
nodes = [{ host = "` + node1 + `", ifname = "ib9" }]
devices = ["/dev/infiniband"]
mounts = ["/no/models"]
` + overSSH + `
[platforms.impostor]
nodes = ["` + node1 + `", "` + node2 + `", { host = "` + node2 + `", port = 2 }]
ssh = { user = "root", known-hosts = "wrong_hosts" }

[platforms.stranger]
ssh = { user = "nobody", check-host-keys = false }
` + firstNode)
	said := p.fails("doctor")
	expect.Contains(t, said, "libnic.so.1 needs glibc 2.38, but lane py311 has 2.36",
		"cannot use docker", "no interface ib9", "no /dev/infiniband", "no /no/models",
		"differs from that in wrong_hosts", "has no key of "+node2, "cannot reach "+node2+":2", "cannot log in")
	expect.Lacks(t, said, "but lane py313", "build.sh")

	p.configure(py311 + py313 + nic)
	r := p.run(record.Error, "run")
	expect.Contains(t, strings.Join(r.Errors, ""), "glibc 2.38")
	expect.Equal(t, "compiled", r.has("dist/*.whl"), false)

	p.configure(py311 + py313 + nic + "lanes = [\"py313\"]\n[platforms.here]\n")
	expect.Contains(t, p.succeeds("doctor").stdout, "ok       platform nic", "% of the engine's disk is free")
}
