package kubernetes

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/expect"
)

func withTemplate(t *testing.T, template string) cluster {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(dir+"/pod.yaml", []byte(template), 0o600))
	shared, platform := &runner.Shared{ConfigDir: dir}, config.Platform{GPU: config.NVIDIA}
	return cluster{Shared: shared, Cluster: Cluster{Template: "pod.yaml"}, platform: platform}
}

func podFrom(t *testing.T, template string, gpus int) (object, error) {
	return withTemplate(t, template).podOf("j1", plan.Job{GPUs: gpus}, "image:1")
}

func manifest(t *testing.T, template string, gpus int) string {
	t.Helper()
	pod, err := podFrom(t, template, gpus)
	expect.NoError(t, err)
	text, err := json.Marshal(jobOf("j1", pod, 2, 0, 0))
	expect.NoError(t, err)
	return string(text)
}

func fromYAML(t *testing.T, text string, typed any) {
	var o object
	expect.NoError(t, yaml.Unmarshal([]byte(text), &o))
	expect.NoError(t, o.as(typed))
}

const template = `metadata: {name: mine, labels: {queue: q}}
spec:
  hostNetwork: true
  restartPolicy: Always
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}
  containers:
    - {name: own, image: other, args: [x], resources: {requests: {nvidia.com/gpu: 1}, limits: {rdma/hca: 1}}}
    - {name: sidecar, image: helper}
`

func TestATemplateKeepsAllButWhatARankMustHave(t *testing.T) {
	got := manifest(t, template, 8)
	expect.Contains(t, got, `"hostNetwork":true`, `"restartPolicy":"Never"`, `"topologyKey":"rack"`, `"topologyKey":"kubernetes.io/hostname"`,
		`"limits":{"nvidia.com/gpu":8,"rdma/hca":1},"requests":{}`, `"image":"image:1","name":"own"`, `"image":"helper"`, `"mountPath":"/dev/shm"`)
	expect.Lacks(t, got, "mine", `"other"`, `["x"]`, "void")
	expect.Equal(t, "the queue's label is on the Job and the pod", strings.Count(got, `"queue":"q"`), 2)

	indented := "kind: PodTemplate\ntemplate:\n  " + strings.ReplaceAll(template, "\n", "\n  ")
	for _, same := range []string{"apiVersion: v1\nkind: Pod\n" + template, indented, "\ufeff" + template, strings.ReplaceAll(template, "\n", "\r\n"), "---\n" + template + "---\n"} {
		expect.Equal(t, same, manifest(t, same, 8), got)
	}
}

func TestAPodWithNoGPUAsksForNoneAndSeesNone(t *testing.T) {
	for _, text := range []string{template, "", "spec: {containers: [null]}"} {
		expect.Contains(t, manifest(t, text, 0), `"NVIDIA_VISIBLE_DEVICES","value":"void"`, "/dev/shm")
		expect.Lacks(t, manifest(t, text, 0), "nvidia.com/gpu")
	}
	expect.Lacks(t, manifest(t, "spec: {containers: [{volumeMounts: [{name: big, mountPath: /dev/shm/}]}]}", 1), "nightwheel-shm")
}

func TestATemplateThatCannotWorkIsRefused(t *testing.T) {
	for text, remedy := range map[string]string{
		"kind: Deployment":                           "write a Pod",
		"nodeSelector: {a: b}":                       "under spec",
		"spec: {}\n---\nkind: Secret":                "several documents",
		"spec:\n\thostNetwork: true":                 "line 2",
		"spec: {nodeSelector: {gpu: true}}":          "quotes",
		"spec: {containers: {name: a}}":              "wrong type",
		"spec: {securityContext: {runAsUser: 1000}}": "runAsUser",
		"spec: {containers: [{securityContext: {readOnlyRootFilesystem: true}}]}": "installing its wheel",
	} {
		_, err := podFrom(t, text, 1)
		expect.Error(t, err, "pod.yaml", remedy)
	}
}

func TestAJobFitsOnlyNodesThatCouldEverTakeIt(t *testing.T) {
	var cluster struct{ Items []node }
	fromYAML(t, `items:
  - {metadata: {name: a, labels: {gpu: h100}}, status: {allocatable: {nvidia.com/gpu: "8", memory: 1Ti, cpu: 63500m}},
     spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}, {key: nvidia.com/gpu, effect: NoSchedule}]}}
  - {metadata: {name: b, labels: {gpu: l4}}, status: {allocatable: {nvidia.com/gpu: "1", memory: 16000000Ki, cpu: "4"}},
     spec: {taints: [{key: team, value: x, effect: NoSchedule}]}}
  - {metadata: {name: c}}`, &cluster)
	const tolerant = "tolerations: [{key: team, value: x}], "
	for spec, why := range map[string]string{
		tolerant:                               "",
		"tolerations: [{operator: Exists}]":    "",
		"tolerations: [{key: team, value: y}]": "b: the taint team is not tolerated",
		tolerant + "nodeSelector: {gpu: h100}": "b, c: no label gpu=h100",
		tolerant + "containers: [{resources: {limits: {memory: 16Gi}}}]":                                                                                                                "b: only 16000000Ki of memory",
		tolerant + "containers: [{resources: {requests: {memory: 16G}, limits: {memory: 2Ti}}}]":                                                                                        "",
		tolerant + "containers: [{resources: {requests: {cpu: 60}}}, {resources: {requests: {cpu: 3.6}}}]":                                                                              "a: only 63500m of cpu",
		tolerant + "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: NotIn, values: [l4]}]}]}}}": "b: outside the nodeAffinity",
	} {
		pod, err := podFrom(t, "spec: {"+spec+"}", 1)
		expect.NoError(t, err)
		var typed podSpec
		expect.NoError(t, pod.at("spec").as(&typed))
		if err := typed.fits(cluster.Items, 2); why == "" {
			expect.NoError(t, err)
		} else {
			expect.Error(t, err, "needs 2 nodes", why)
		}
	}
}

func TestAJobWithGPUsKeepsOffAFaultyNode(t *testing.T) {
	var nodes struct{ Items []node }
	fromYAML(t, `items:
  - {metadata: {name: a, labels: {rack: one}}, status: {allocatable: {nvidia.com/gpu: "8"}}}
  - {metadata: {name: b, labels: {rack: two}}, status: {allocatable: {nvidia.com/gpu: "8"}}}`, &nodes)
	const racks = `spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
  nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [two]}]},
    {matchExpressions: [{key: rack, operator: Exists}]}]}}}}`
	for _, template := range []string{"", racks} {
		c := withTemplate(t, template)
		c.FaultyNodes.Add("p", "b")
		fits := func(platform string, gpus, ranks int) error {
			pod, err := c.podOf("j1", plan.Job{ID: plan.JobID{Platform: platform}, GPUs: gpus}, "image:1")
			expect.NoError(t, err)
			var typed podSpec
			expect.NoError(t, pod.at("spec").as(&typed))
			return typed.fits(nodes.Items, ranks)
		}
		expect.NoError(t, fits("p", 1, 1))
		expect.Error(t, fits("p", 1, 2), "b: outside the nodeAffinity")
		expect.NoError(t, fits("p", 0, 2))
		expect.NoError(t, fits("other", 1, 2))
	}
}

func TestAPodThatMeasuresSharesItsNodeWithNoOtherJob(t *testing.T) {
	for want, suite := range map[string]config.Suite{
		`{"` + jobLabel + `":"j1"}`:             {},
		`{"` + managerLabel + `":"nightwheel"}`: {Metrics: []string{"m.json"}},
	} {
		pod, err := withTemplate(t, "").podOf("j1", plan.Job{Suite: suite}, "image:1")
		expect.NoError(t, err)
		text, _ := json.Marshal(pod.at("spec", "affinity", "podAntiAffinity"))
		expect.Contains(t, string(text), `"matchLabels":`+want)
	}
}
