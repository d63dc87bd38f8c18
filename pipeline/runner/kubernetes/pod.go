package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/sys/words"
)

// errPull may pass, as the kubelet tries again.
var errPull = errors.New("cannot pull its image")

// pod is a rank's, as the cluster last told of it.
type pod struct {
	Metadata struct {
		Name, DeletionTimestamp string
		Annotations             map[string]string
	}
	Spec   podSpec
	Status struct {
		Phase, Reason, Message                   string
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
	gone bool
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name  string
	State struct {
		Running    *struct{}
		Waiting    struct{ Reason, Message string }
		Terminated *struct {
			Reason, Message string
			ExitCode        int
		}
	}
}

func (p pod) condition(kind string) condition {
	if i := slices.IndexFunc(p.Status.Conditions, func(c condition) bool { return c.Type == kind }); i >= 0 {
		return p.Status.Conditions[i]
	}
	return condition{}
}

func (p pod) rank() containerStatus {
	isRank := func(c containerStatus) bool { return c.Name == p.Metadata.Annotations[rankAnnotation] }
	if i := slices.IndexFunc(p.Status.ContainerStatuses, isRank); i >= 0 {
		return p.Status.ContainerStatuses[i]
	}
	return containerStatus{}
}

func (p pod) placed() bool { return p.Spec.NodeName != "" }

func (p pod) running() bool { return p.rank().State.Running != nil }

func (p pod) over() bool {
	return p.gone || p.Status.Phase == "Failed" || p.rank().State.Terminated != nil
}

// nodeLost knows the node controller's mark:
// the pod is not ready, although the kubelet's last word was that all in it is.
func (p pod) nodeLost() bool {
	ready := p.condition("Ready")
	return ready.Status == "False" && ready.Reason != "ReadinessGatesNotReady" &&
		p.condition("ContainersReady").Status == "True"
}

// fault says how the cluster ended the pod, or why it will never run.
// Only a lack of memory is the project's own failure.
func (p pod) fault() error {
	who := "pod " + p.Metadata.Name + words.Prefixed(" on ", p.Spec.NodeName)
	disruption, ended := p.condition("DisruptionTarget"), p.rank().State.Terminated
	switch {
	case p.nodeLost() ||
		disruption.Status == "True" && disruption.Reason == "DeletionByTaintManager" &&
			p.condition("Ready").Status == "False":
		return fmt.Errorf("the node %s is lost: it has stopped reporting to the cluster", p.Spec.NodeName)
	case p.Status.Reason == "Evicted":
		return fmt.Errorf("%s was evicted: %s", who, p.Status.Message)
	case disruption.Status == "True" && disruption.Reason == "PreemptionByScheduler":
		return fmt.Errorf("%s was preempted: %s", who, disruption.Message)
	case disruption.Status == "True":
		return fmt.Errorf("%s was evicted: %s", who, disruption.Message)
	case ended != nil && ended.Reason == "OOMKilled":
		return job.Failed("%s ran out of memory (OOMKilled); %s", who, p.memoryRemedy())
	case p.Status.Phase == "Failed" && p.Status.Reason != "":
		return fmt.Errorf("%s failed: %s", who, words.Join(": ", p.Status.Reason, p.Status.Message))
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch waiting, ended := c.State.Waiting, c.State.Terminated; {
		case strings.Contains(waiting.Reason, "Image"):
			return fmt.Errorf("%s %w; "+
				"check that the nodes reach the registry, and imagePullSecrets in kubernetes.template: %s",
				who, errPull, waiting.Message)
		case strings.HasSuffix(waiting.Reason, "Error"):
			return fmt.Errorf("%s cannot start: %s", who, waiting.Message)
		case ended != nil && ended.ExitCode != 0 && p.Status.Phase == "Failed" && p.Metadata.DeletionTimestamp == "":
			return fmt.Errorf("%s failed: its container %s ended with exit code %d%s",
				who, c.Name, ended.ExitCode, words.Prefixed(": ", ended.Message))
		}
	}
	if p.gone || p.Metadata.DeletionTimestamp != "" {
		return fmt.Errorf("%s was deleted", who)
	}
	return nil
}

func (p pod) memoryRemedy() string {
	for _, c := range p.Spec.Containers {
		if limit := c.Resources.Limits["memory"]; c.Name == p.rank().Name && limit != nil {
			return fmt.Sprintf("its limit is %v, which resources.limits.memory in kubernetes.template sets", limit)
		}
	}
	return "reserve more of the node's with resources.requests.memory in kubernetes.template"
}

// waitsFor is the pod's own word on why it does not run yet.
func (p pod) waitsFor() string {
	if !p.placed() {
		return cmp.Or(p.condition("PodScheduled").Message, "the scheduler has not looked at it yet")
	}
	return "starting on " + p.Spec.NodeName
}
