package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// requestTimeout bounds a request. The server gives up on its own after a minute.
const requestTimeout = 70 * time.Second

// api makes the few requests that a job needs. client-go would double the time that the module takes to compile.
type api struct {
	client                   *http.Client
	server, token, namespace string
}

// refusal is an answer that is no success.
type refusal struct {
	Code    int
	Message string
}

func (r refusal) Error() string { return r.Message }

// passes is whether the same request may be taken later.
func (r refusal) passes() bool {
	return r.Code == http.StatusTooManyRequests || r.Code >= http.StatusInternalServerError ||
		strings.Contains(r.Message, "exceeded quota")
}

func refusedWith(err error, code int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.Code == code
}

func (a *api) core(resource string) string {
	return "/api/v1/namespaces/" + url.PathEscape(a.namespace) + "/" + resource
}

func (a *api) jobs() string {
	return "/apis/batch/v1/namespaces/" + url.PathEscape(a.namespace) + "/jobs"
}

func (a *api) header() http.Header {
	header := http.Header{"User-Agent": {"nightwheel"}}
	if a.token != "" {
		header.Set("Authorization", "Bearer "+a.token)
	}
	return header
}

// call sends and takes JSON. Either may be nil.
func (a *api) call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err := a.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	return json.NewDecoder(answer).Decode(&result)
}

func (a *api) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.server+path, &content)
	if err != nil {
		return nil, err
	}
	request.Header = a.header()
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, a.unreached(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	return response.Body, nil
}

func (a *api) unreached(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return fmt.Errorf("the kubeconfig's certificate-authority-data is not that of %s; fetch the kubeconfig again: %w",
			a.server, err)
	}
	return fmt.Errorf("cannot reach the cluster at %s from the engine; "+
		"check that address, which cannot be the caller's localhost: %w", a.server, err)
}

func refusalOf(response *http.Response) refusal {
	var r refusal
	_ = json.NewDecoder(response.Body).Decode(&r) // a proxy answers in other forms
	if response.StatusCode == http.StatusUnauthorized {
		r.Message = "the cluster does not accept the kubeconfig's token or certificate; if it has expired, make a new one"
	}
	return refusal{response.StatusCode, cmp.Or(r.Message, "the cluster answers "+response.Status)}
}

// watchPods tells of each pod with the label and of every change to it, until the server or ctx ends that.
func (a *api) watchPods(ctx context.Context, label string, changed func(pod)) error {
	// A connection that died in silence is so given up.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err := a.open(ctx, http.MethodGet, a.core("pods?watch=true&labelSelector="+url.QueryEscape(label)), nil)
	if err != nil {
		return err
	}
	defer answer.Close()
	for events := json.NewDecoder(answer); ; {
		var event struct {
			Type   string
			Object pod
		}
		if err := events.Decode(&event); err != nil || event.Type == "ERROR" {
			return nil //nolint:nilerr // every watch ends so
		}
		event.Object.gone = event.Type == "DELETED"
		changed(event.Object)
	}
}

// lastWarning is the newest that the cluster has about a Job or a pod, if any.
func (a *api) lastWarning(ctx context.Context, name string) (message string) {
	var events struct {
		Items []struct{ Message, LastTimestamp string }
	}
	// It only adds to a reason.
	_ = a.call(ctx, http.MethodGet, a.core("events?fieldSelector=type=Warning,involvedObject.name="+name), nil, &events)
	var newest string
	for _, event := range events.Items {
		if event.LastTimestamp >= newest {
			message, newest = event.Message, event.LastTimestamp
		}
	}
	return message
}
