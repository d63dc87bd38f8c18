//go:build full

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// project has one platform on the cluster; keys go into its kubernetes table.
func (k kube) project(t *testing.T, keys, suites string) *project {
	p := sample(t, py311+"[platforms.it]\ngpu = \"amd\"\nlink-timeout = \"8s\"\n"+onKube(keys)+"[test]\ngrace = \"1s\"\n"+suites)
	p.secret("REGISTRY_TOKEN", password)
	return p
}

func (k kube) await(t *testing.T, script, text string) func() bool {
	return func() bool { return strings.Contains(k.admin(t, script), text) }
}

// occupy has a pod of someone else's take all GPUs of a node, until it is freed.
func (k kube) occupy(t *testing.T, node string) (free func()) {
	k.admin(t, `kubectl run --namespace default other-`+node+` --image `+hub+`:5000/pause --override-type strategic --overrides '{"spec": {"nodeName": "`+node+
		`", "containers": [{"name": "other-`+node+`", "resources": {"limits": {"amd.com/gpu": 2}}}]}}'`)
	free = func() { k.admin(t, "kubectl delete --namespace default --ignore-not-found pod other-"+node) }
	t.Cleanup(free)
	return free
}

func TestKubernetes(t *testing.T) {
	needLab(t)
	k := startKubernetes(t)
	for name, test := range map[string]func(*testing.T){
		"says why a pod ended":                     k.saysWhyAPodEnded,
		"says why a pod does not start":            k.saysWhyAPodDoesNotStart,
		"a job that has half its nodes gives way":  k.givesWay,
		"removes waiting pods of a killed caller":  k.removesWaitingPods,
		"torchrun gets a free port on the host":    k.givesTorchrunAPort,
		"doctor says what to mend":                 k.doctorSaysWhatToMend,
		"bisect and shell work with a certificate": k.bisectAndShell,
	} {
		t.Run(name, func(t *testing.T) {
			test(t)
			eventually(t, 90*time.Second, "nothing is left", func() bool { return k.left(t) == "" })
		})
	}
}

func (k kube) saysWhyAPodEnded(t *testing.T) {
	const secret = "test-secret-41aa"
	say, heard := beacon(t)
	p := k.open(k.project(t, "", `
[suites.evicted]
nodes = 2
retries = 1
secrets = ["TOKEN"]
run = ['''echo $TOKEN; df /dev/shm; `+say+`running$NODE_RANK; sleep 12''']

[suites.greedy]
run = ['python -c "b = bytes(1) * (1 << 30)"']
`), "", "resources: {limits: {memory: 300Mi}}")
	p.secret("TOKEN", secret)
	out := t.TempDir()
	call := p.begin(heard("running0", "running1"), "run", "artifacts", "export", "--path", out)
	specs := k.admin(t, "kubectl get --namespace ci jobs,pods --output yaml")
	expect.Contains(t, specs, `amd.com/gpu: "1"`, "automountServiceAccountToken: false")
	expect.Lacks(t, specs, secret, password)
	expect.Equal(t, "the pods' logs", k.admin(t, "kubectl logs --namespace ci --selector nightwheel/job"), "")
	k.admin(t, "trap 'kubectl uncordon node2' EXIT; kubectl drain node2 --delete-emptydir-data --timeout 1m")
	expect.NoError(t, call.Wait())

	r := readRun(t, out)
	evicted := r.job("py311/it/evicted", record.Passed)
	expect.Contains(t, evicted.Tries[0].Reason, "on node2 was evicted")
	expect.Lacks(t, r.log(evicted, 0), " 65536 ")
	r.job("py311/it/greedy", record.Failed, "ran out of memory", "300Mi")
}

func (k kube) saysWhyAPodDoesNotStart(t *testing.T) {
	p := k.open(k.project(t, `, queue-timeout = "8s"`, ""), "", "imagePullPolicy: Always")
	pod := readFile(t, p.dir+"/pod.yaml")
	p.commit("pod.yaml", strings.Replace(pod, "name: registry", "name: none", 1))
	p.run(record.Error, "run").job("py311/it/imports", record.Error, "cannot pull its image", "imagePullSecrets", "401")

	p.commit("pod.yaml", strings.Replace(pod, "volumes: [", "volumes: [{name: absent, hostPath: {path: /absent, type: Directory}}, ", 1)+"    - {name: side, image: "+hub+":5000/pause, volumeMounts: [{name: absent, mountPath: /a}]}\n")
	p.run(record.Failed, "run").job("py311/it/imports", record.Timeout, "queue-timeout", "/absent is not a directory")

	p.commit("pod.yaml", pod)
	p.configure(readFile(t, p.config) + "gpus = 3\n")
	p.run(record.Failed, "run").job("py311/it/imports", record.Timeout, "queue-timeout", "2 Insufficient amd.com/gpu")
}

func (k kube) givesWay(t *testing.T) {
	free, out := k.occupy(t, "node2"), t.TempDir()
	p := k.open(k.project(t, "", "[suites.all]\nnodes = 2\ngpus = 2\nrun = [\"true\"]\n"), "", "")
	call := p.begin(k.await(t, "kubectl get --namespace ci pods", "Running"), "run", "artifacts", "export", "--path", out)
	// A rival that holds node2, and frees it only once it has had node1 too.
	k.admin(t, `kubectl run --namespace default rival --image `+hub+`:5000/pause --override-type strategic --overrides '{"spec": {"containers": [{"name": "rival", "resources": {"limits": {"amd.com/gpu": 2}}}]}}'
kubectl wait --namespace default --for condition=Ready --timeout 1m pod/rival; kubectl delete --namespace default pod/rival`)
	free()
	expect.NoError(t, call.Wait())
	readRun(t, out).job("py311/it/all", record.Passed)
	expect.Contains(t, call.said.String(), "Insufficient amd.com/gpu", "gives way")
}

func (k kube) givesTorchrunAPort(t *testing.T) {
	const suite = "[suites.port]\nrun = ['test \"$PET_MASTER_PORT\" = $MASTER_PORT']\n"
	k.open(k.project(t, "", suite), "hostNetwork: true", "").run(record.Passed, "run")
}

func (k kube) removesWaitingPods(t *testing.T) {
	call := k.open(k.project(t, "", "gpus = 3\n"), "", "").begin(k.await(t, "kubectl get --namespace ci pods", "Pending"), "nightly")
	time.Sleep(20 * time.Second) // past the Job's first deadline
	expect.Contains(t, k.admin(t, "kubectl get --namespace ci pods"), "Pending")
	expect.NoError(t, call.Process.Signal(syscall.SIGKILL))
}

func (k kube) doctorSaysWhatToMend(t *testing.T) {
	p := k.open(k.project(t, "", "[suites.wide]\nnodes = 2\n"), "", "")
	expect.Contains(t, p.succeeds("doctor").stdout, "run jobs in namespace ci", "may not list the nodes", "takes the request of suite wide", "takes images")

	k.admin(t, manual(t, "sh", "create clusterrole")+"kubectl taint node node2 team=other:NoSchedule")
	defer k.admin(t, "kubectl delete clusterrolebinding,clusterrole nightwheel; kubectl taint node node2 team-")
	pod := readFile(t, p.dir+"/pod.yaml")
	p.commit("typo.yaml", strings.Replace(pod, "imagePullSecrets", "imagePullSecret", 1), "manual.yaml", manual(t, "yaml", "kind: Pod\n"))
	platform := func(name, keys string) string {
		return "[platforms." + name + "]\ngpu = \"amd\"\nkubernetes = { " + keys + " }\n" + kubeRegistry
	}
	p.configure(readFile(t, p.config) + platform("typo", `namespace = "ci", template = "typo.yaml"`) + platform("manual", `namespace = "ci", template = "manual.yaml"`) +
		platform("elsewhere", `namespace = "default"`) + platform("expired", `kubeconfig = "OLD"`))
	p.secret("OLD", strings.Replace(readFile(t, k.dir+"/ci.kubeconfig"), "token: ", "token: x", 1))
	expect.Contains(t, p.fails("doctor"), "needs 2 nodes, and 1 of the cluster's 2", "node2: the taint team is not tolerated", `unknown field "spec.imagePullSecret"`,
		"no label amd.com/gpu.family=AI", "in namespace default, the login may not create jobs", "get pods/exec", "if it has expired")
}

func (k kube) bisectAndShell(t *testing.T) {
	k = kube{t.TempDir()}
	k.admin(t, `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tester -addext basicConstraints=CA:FALSE -CA `+lab+`/keys/ca.crt -CAkey `+lab+`/keys/ca.key -keyout key -out crt
kubectl create rolebinding tester --namespace ci --role nightwheel --user tester
kubectl config view --flatten >ci.kubeconfig
export KUBECONFIG=ci.kubeconfig
kubectl config unset users
kubectl config set-credentials admin --client-certificate crt --client-key key --embed-certs`)
	p := k.open(k.project(t, "", "[suites.ring]\nnodes = 2\nrun = [\"[ $NODE_RANK = 0 ] || ! [ -e tests/bad ]\"]\n"), "", "")
	p.commit("tests/bad", "")
	culprit := p.head()
	p.commit("README", "Harmless")
	expect.Contains(t, p.succeeds("bisect", "--good=HEAD~2").stdout, culprit+" is the first bad commit")
	expect.Contains(t, p.inShell(`echo "[$NODE_RANK of $NNODES]"`, "shell", "--rank=1"), "[1 of 2]")
}
