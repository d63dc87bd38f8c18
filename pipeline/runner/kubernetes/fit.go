package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/words"
)

type node struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec   struct{ Taints []taint }
	Status struct{ Allocatable map[string]string }
}

type taint struct{ Key, Value, Effect string }

type toleration struct{ Key, Operator, Value, Effect string }

type nodeTerm struct{ MatchExpressions, MatchFields []requirement }

type requirement struct {
	Key, Operator string
	Values        []string
}

func (a *api) nodes(ctx context.Context) ([]node, error) {
	var list struct{ Items []node }
	// Version 0 is answered from the server's cache.
	err := a.call(ctx, http.MethodGet, "/api/v1/nodes?resourceVersion=0", nil, &list)
	return list.Items, err
}

// fits is an error if the job could not run even on the empty cluster.
// Where the nodes cannot be listed, the scheduler has the word.
func (c cluster) fits(ctx context.Context, a *api, j plan.Job) error {
	pod, err := c.podOf("", j, "")
	if err != nil {
		return err
	}
	nodes, err := a.nodes(ctx)
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	var spec podSpec
	if err := pod.at("spec").as(&spec); err != nil {
		return err
	}
	return spec.fits(nodes, j.Suite.Nodes)
}

func (s podSpec) fits(nodes []node, ranks int) error {
	unfit, fit := map[string][]string{}, 0
	for _, n := range nodes {
		if why := s.objection(n); why != "" {
			unfit[why] = append(unfit[why], n.Metadata.Name)
		} else {
			fit++
		}
	}
	if fit >= ranks {
		return nil
	}
	var reasons []string
	for _, why := range slices.Sorted(maps.Keys(unfit)) {
		reasons = append(reasons, words.Few(3, unfit[why])+": "+why)
	}
	return fmt.Errorf("the job needs %s, and %d of the cluster's %d could ever fit it%s; "+
		"check the suite's nodes and gpus, and kubernetes.template",
		words.Count(ranks, "node"), fit, len(nodes), words.When(len(reasons) > 0, " ("+strings.Join(reasons, "; ")+")"))
}

// objection says what keeps the pod off the node for good, if anything does.
func (s podSpec) objection(n node) string {
	for _, key := range slices.Sorted(maps.Keys(s.NodeSelector)) {
		if value, has := n.Metadata.Labels[key]; !has || value != s.NodeSelector[key] {
			return fmt.Sprintf("no label %s=%s", key, s.NodeSelector[key])
		}
	}
	if terms := s.Affinity.NodeAffinity.Required.NodeSelectorTerms; len(terms) > 0 &&
		!slices.ContainsFunc(terms, n.matches) {
		return "outside the nodeAffinity"
	}
	for _, t := range n.Spec.Taints {
		// Kubernetes' own taints come and go. An admission plugin may tolerate one that is named after a resource of the pod.
		passing := t.Effect == "PreferNoSchedule" || strings.HasPrefix(t.Key, "node.kubernetes.io/") ||
			s.requests()[t.Key] > 0
		if !passing && !slices.ContainsFunc(s.Tolerations, t.toleratedBy) {
			return "the taint " + t.Key + " is not tolerated"
		}
	}
	requests := s.requests()
	for _, resource := range slices.Sorted(maps.Keys(requests)) {
		if has := n.Status.Allocatable[resource]; quantity(has) < requests[resource] {
			return "only " + words.Join(" ", has, words.When(has == "", "0"), "of", resource)
		}
	}
	return ""
}

func (n node) matches(term nodeTerm) bool {
	fields := map[string]string{"metadata.name": n.Metadata.Name}
	return meets(n.Metadata.Labels, term.MatchExpressions) && meets(fields, term.MatchFields)
}

func meets(values map[string]string, requirements []requirement) bool {
	for _, e := range requirements {
		value, has := values[e.Key]
		listed := has && slices.Contains(e.Values, value)
		operators := map[string]bool{"In": listed, "NotIn": !listed, "Exists": has, "DoesNotExist": !has}
		if holds, known := operators[e.Operator]; known && !holds {
			return false
		}
	}
	return true
}

func (t taint) toleratedBy(by toleration) bool {
	return (by.Key == "" || by.Key == t.Key) && (by.Effect == "" || by.Effect == t.Effect) &&
		(by.Operator == "Exists" || by.Value == t.Value)
}

// requests sums those of the containers. A limit counts where there is no request.
func (s podSpec) requests() map[string]float64 {
	sum := map[string]float64{}
	for _, c := range s.Containers {
		asked := object{}
		maps.Copy(asked, c.Resources.Limits)
		maps.Copy(asked, c.Resources.Requests)
		for resource, amount := range asked {
			sum[resource] += quantity(fmt.Sprint(amount))
		}
	}
	return sum
}

// quantity reads an amount such as 500m or 64Gi. It is 0 for one that the cluster would refuse.
func quantity(text string) float64 {
	digits := strings.TrimRight(text, "mkKMGTPEi")
	number, _ := strconv.ParseFloat(digits, 64)
	switch suffix := text[len(digits):]; {
	case suffix == "":
		return number
	case suffix == "m":
		return number / 1000
	case strings.HasSuffix(suffix, "i"):
		return number * math.Pow(1024, float64(strings.IndexByte("KMGTPE", suffix[0])+1))
	default:
		return number * math.Pow(1000, float64(strings.IndexByte("kMGTPE", suffix[0])+1))
	}
}
