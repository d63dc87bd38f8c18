package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/words"
)

// permissions are all that a job uses in its namespace. A pod is made only as a dry run.
// An exec over a WebSocket is a get, and from Kubernetes 1.35 a create as well.
var permissions = []struct{ group, resource, verbs string }{
	{"batch", "jobs", "create patch delete"},
	{"", "pods", "create watch"},
	{"", "pods/exec", "get create"},
	{"", "events", "list"},
}

func (c cluster) Check(ctx context.Context, jobs []plan.Job, lanes []runner.Image) []runner.Finding {
	a, err := c.connect()
	if err == nil {
		err = a.checkPermissions(ctx)
	}
	if err != nil {
		return append(c.CheckRegistry(ctx, c.platform.Registry), runner.Problem.Says("%v", err))
	}
	findings := []runner.Finding{runner.OK.Says("%s lets the login run jobs in namespace %s", a.server, a.namespace)}
	if _, err := a.nodes(ctx); refusedWith(err, http.StatusForbidden) {
		findings = append(findings, runner.OK.Says(
			"the login may not list the nodes, so a job that fits none will wait for the queue-timeout",
		))
	}
	archOf, byArch := map[string]string{}, map[string][]plan.Job{}
	for _, lane := range lanes {
		archOf[lane.Lane] = lane.Arch
	}
	for _, j := range jobs {
		byArch[archOf[j.ID.Lane]] = append(byArch[archOf[j.ID.Lane]], j)
	}
	for _, c.arch = range slices.Sorted(maps.Keys(byArch)) {
		findings = append(findings, runner.CheckRequests(byArch[c.arch], "the cluster", func(j plan.Job) error {
			return cmp.Or(c.admits(ctx, a, j), c.fits(ctx, a, j))
		})...)
	}
	return append(findings, c.CheckRegistry(ctx, c.platform.Registry)...)
}

func (a *api) checkPermissions(ctx context.Context) error {
	var missing []string
	for _, needed := range permissions {
		resource, subresource, _ := strings.Cut(needed.resource, "/")
		for verb := range strings.FieldsSeq(needed.verbs) {
			var review struct{ Status struct{ Allowed bool } }
			question := object{"spec": object{"resourceAttributes": object{
				"namespace": a.namespace, "group": needed.group, "resource": resource, "subresource": subresource, "verb": verb,
			}}}
			if err := a.call(ctx, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
				question, &review); err != nil {
				return err
			}
			if !review.Status.Allowed {
				missing = append(missing, verb+" "+needed.resource)
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("in namespace %s, the login may not %s; "+
			"check kubernetes.namespace, and bind the Role of docs/platforms.md", a.namespace, words.Commas(missing...))
	}
	return nil
}

// admits has the cluster try the pod against its schema and its policies.
// A Job would be taken, and then never get its pods.
func (c cluster) admits(ctx context.Context, a *api, j plan.Job) error {
	name := newName()
	pod, err := c.podOf(name, j, c.platform.Registry.Image+":check")
	if err != nil {
		return err
	}
	pod.at("metadata")["name"] = name
	err = a.call(ctx, http.MethodPost, a.core("pods?dryRun=All&fieldValidation=Strict"), pod, nil)
	if r, ok := errors.AsType[refusal](err); ok && r.passes() {
		return nil // other jobs may have the quota just now
	} else if ok {
		return fmt.Errorf("it refuses the pod; check %s: %w",
			cmp.Or(c.Template, "the namespace's policies, and meet them in kubernetes.template"), err)
	}
	return err
}
