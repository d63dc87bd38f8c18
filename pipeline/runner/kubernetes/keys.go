package kubernetes

import (
	"cmp"
	"sync"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/words"
)

// Keys are this runner's own.
type Keys struct {
	// The Kubernetes cluster that runs the jobs as pods, in place of `nodes`.
	Kubernetes Cluster `toml:"kubernetes"`
}

// Cluster says how to ask for pods.
type Cluster struct {
	// The namespace. Default: that of the kubeconfig's context.
	Namespace string `toml:"namespace" is:"word"`
	// A file of the project with a Pod or a PodTemplate, from which each rank's pod is made.
	Template string `toml:"template" is:"path"`
	// The secret that holds the kubeconfig.
	Kubeconfig string `toml:"kubeconfig" is:"secret"`
	// How long a job may wait until its pods run.
	QueueTimeout time.Duration `toml:"queue-timeout" min:"1"`
}

// Defaults gives the keys before the config sets any.
func Defaults() *Keys { return &Keys{Cluster{Kubeconfig: "KUBECONFIG", QueueTimeout: 2 * time.Hour}} }

// Complete requires a registry.
func (k *Keys) Complete(t config.Table, p *config.Platform) {
	t.Get("kubernetes", "template").Exists(k.Kubernetes.Template)
	if p.Registry == nil {
		t.Get("registry").Fail("is required with kubernetes, whose nodes pull their images from it")
	}
}

// Hosts is 0, as only the cluster knows.
func (*Keys) Hosts() int { return 0 }

// Machines gives what chooses the nodes.
func (k *Keys) Machines() []string {
	return []string{k.Kubernetes.Kubeconfig, k.Kubernetes.Namespace, k.Kubernetes.Template}
}

// Files names the template.
func (k *Keys) Files() []string {
	if k.Kubernetes.Template == "" {
		return nil
	}
	return []string{k.Kubernetes.Template}
}

// Login names the kubeconfig.
func (k *Keys) Login(config.Platform) string { return k.Kubernetes.Kubeconfig }

// Vet refuses the keys of a host's runtime. A pod says those things in its own words.
func (*Keys) Vet(p config.Platform, v plan.Vetting) {
	if p.GPU == config.AutoGPU {
		v.Refuse("gpu", `a pod has to ask for one kind; write "amd" or "nvidia"`)
	}
	for _, key := range []struct {
		name   string
		isSet  bool
		remedy string
	}{
		{"ssh", p.SSH != config.SSH{}, "leave it out"},
		{"runtime", p.Runtime != "", "leave it out"},
		{"devices", len(p.Devices) > 0, "ask for the device plugin's resource in kubernetes.template"},
		{"mounts", len(p.Mounts) > 0, "write volumes and volumeMounts in kubernetes.template"},
		{"network", p.Network != "", "write hostNetwork in kubernetes.template"},
		{"ipc", p.IPC != "", "write hostIPC in kubernetes.template"},
		{"privileged", p.Privileged, "write a securityContext in kubernetes.template"},
		{"run-args", len(p.RunArgs) > 0, "say it in kubernetes.template"},
		{"args-from", p.ArgsFrom != "", "say it in kubernetes.template"},
	} {
		if key.isSet {
			v.Refuse(key.name, "has no meaning on Kubernetes; %s", key.remedy)
		}
	}
}

// Describe gives the request.
func (k *Keys) Describe(config.Platform) []plan.Field {
	c := k.Kubernetes
	return []plan.Field{{Label: "kubernetes", Text: words.Commas(
		"the cluster of the secret "+c.Kubeconfig, cmp.Or(words.Prefixed("namespace ", c.Namespace), "its namespace"),
		words.Prefixed("pods from ", c.Template), "up to "+words.Duration(c.QueueTimeout)+" in the queue")}}
}

// Open gives the runner.
func (k *Keys) Open(p config.Platform, shared *runner.Shared) runner.Runner {
	connect := sync.OnceValues(func() (*api, error) {
		secrets, err := shared.Secrets.Pick(config.Secret{Name: k.Kubernetes.Kubeconfig})
		if err != nil {
			return nil, err
		}
		return fromKubeconfig(secrets[k.Kubernetes.Kubeconfig], k.Kubernetes)
	})
	return cluster{Shared: shared, Cluster: k.Kubernetes, platform: p, connect: connect}
}
