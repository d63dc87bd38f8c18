package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/container"
)

const (
	// jobLabel has the name of a pod's Job.
	jobLabel     = "nightwheel/job"
	managerLabel = "app.kubernetes.io/managed-by"
	// archLabel has a node's processor.
	archLabel = "kubernetes.io/arch"
	// rankAnnotation names the rank's container, before which a service mesh may put its own.
	rankAnnotation = "kubectl.kubernetes.io/default-container"
)

func gpuResource(vendor string) string { return vendor + ".com/gpu" }

// podOf gives the metadata and the spec of each pod of the Job with that name.
func (c cluster) podOf(name string, j plan.Job, image string) (pod object, err error) {
	var text []byte
	if c.Template != "" {
		if text, err = os.ReadFile(filepath.Join(c.ConfigDir, c.Template)); err != nil {
			return nil, err
		}
	}
	if pod, err = parseTemplate(text); err != nil {
		return nil, fmt.Errorf("%s %w", c.Template, err)
	}
	labels, annotations, spec := pod.at("metadata", "labels"), pod.at("metadata", "annotations"), pod.at("spec")
	labels[jobLabel], labels[managerLabel] = name, "nightwheel"
	annotations["nightwheel/tests"] = j.ID.String()
	annotations.preset(object{
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true",
	})

	if arch := container.OCIArch(c.arch); arch != "" {
		selector := spec.at("nodeSelector")
		if selector.preset(object{archLabel: arch}); selector[archLabel] != arch {
			return nil, fmt.Errorf("%s selects %v nodes, and lane %s is for %s; "+
				"take %s out of it, or the lane out of the platform's lanes",
				c.Template, selector[archLabel], j.ID.Lane, c.arch, archLabel)
		}
	}
	spec["restartPolicy"] = "Never"
	spec.preset(object{
		"automountServiceAccountToken": false, "enableServiceLinks": false,
		"terminationGracePeriodSeconds": seconds(runner.WindDown(j)),
	})
	apartFrom := object{jobLabel: name}
	if len(j.Suite.Metrics) > 0 {
		apartFrom = object{managerLabel: "nightwheel"} // the scheduler also keeps later pods away from this one
	}
	spec.at("affinity", "podAntiAffinity").add("requiredDuringSchedulingIgnoredDuringExecution", object{
		"topologyKey": "kubernetes.io/hostname", "labelSelector": object{"matchLabels": apartFrom},
	})

	if faulty := c.FaultyNodes.Of(j.ID.Platform); len(faulty) > 0 && j.GPUs > 0 {
		avoid(spec, faulty)
	}

	if containers, _ := spec["containers"].([]any); len(containers) == 0 || containers[0] == nil {
		spec["containers"] = []any{map[string]any{}}
	}
	rank := object(spec["containers"].([]any)[0].(map[string]any))
	rank.preset(object{"name": "rank"})
	annotations[rankAnnotation] = rank["name"]
	rank["image"], rank["command"], rank["args"] = image, podScript.Args(), nil
	c.equip(spec, rank, j)
	return pod, nil
}

// avoid keeps a pod off those nodes. It needs to match only one of the terms, so each gets the rule.
func avoid(spec object, nodes []string) {
	required := spec.at("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
	if terms, _ := required["nodeSelectorTerms"].([]any); len(terms) == 0 {
		required["nodeSelectorTerms"] = []any{map[string]any{}}
	}
	for _, term := range required["nodeSelectorTerms"].([]any) {
		for _, node := range nodes {
			if fields, ok := term.(map[string]any); ok {
				object(fields).add("matchFields", object{"key": "metadata.name", "operator": "NotIn", "values": []string{node}})
			}
		}
	}
}

// equip gives the rank its GPUs and its shared memory.
func (c cluster) equip(spec, rank object, j plan.Job) {
	if vendor := c.platform.GPU; vendor != "" {
		rank.at("resources", "limits")[gpuResource(vendor)] = j.GPUs
		delete(rank.at("resources", "requests"), gpuResource(vendor))
		if j.GPUs == 0 {
			delete(rank.at("resources", "limits"), gpuResource(vendor))
		}
	}
	if j.GPUs == 0 {
		// NVIDIA's images ask for all GPUs by this variable, and so would get those of other pods.
		rank.add("env", object{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"})
	}

	var typed podSpec
	_ = spec.as(&typed) // parseTemplate has tried it
	isShm := func(m struct{ MountPath string }) bool { return filepath.Clean(m.MountPath) == "/dev/shm" }
	hasOwn := typed.HostIPC || slices.ContainsFunc(typed.Containers[0].VolumeMounts, isShm)
	// The 64 MiB of the default are too few for NCCL, and for PyTorch's loaders.
	if size := c.platform.ShmSize; size > 0 || !hasOwn {
		memory := object{"medium": "Memory"}
		if size > 0 {
			memory["sizeLimit"] = int64(size)
		}
		spec.add("volumes", object{"name": "nightwheel-shm", "emptyDir": memory})
		rank.add("volumeMounts", object{"name": "nightwheel-shm", "mountPath": "/dev/shm"})
	}
}

// jobOf is a Job that ends at its deadline, and is removed with its pods soon after it ends.
// It has the pod's labels too, since a queue such as Kueue looks for its own there.
func jobOf(name string, pod object, ranks int, deadline, linger time.Duration) object {
	metadata := object{
		"name": name, "labels": pod.at("metadata", "labels"), "annotations": pod.at("metadata", "annotations"),
	}
	return object{"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": object{
		"template": pod, "parallelism": ranks, "completions": ranks, "backoffLimit": 0,
		"activeDeadlineSeconds": seconds(deadline), "ttlSecondsAfterFinished": seconds(linger),
	}}
}

func seconds(d time.Duration) int { return int(d.Seconds()) + 1 }
