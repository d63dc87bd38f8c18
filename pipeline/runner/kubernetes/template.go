package kubernetes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	"go.yaml.in/yaml/v3"
)

// object is a part of a manifest. A template goes to the cluster with the fields that nightwheel does not know.
type object map[string]any

// at gives the object below these keys, and makes it if need be.
func (o object) at(keys ...string) object {
	for _, key := range keys {
		if _, exists := o[key].(map[string]any); !exists {
			o[key] = map[string]any{}
		}
		o = o[key].(map[string]any)
	}
	return o
}

// add appends to a list.
func (o object) add(key string, item object) {
	list, _ := o[key].([]any)
	o[key] = append(list, map[string]any(item))
}

// preset sets the keys that are not set.
func (o object) preset(defaults object) {
	maps.Copy(defaults, o)
	maps.Copy(o, defaults)
}

// as fills a struct.
func (o object) as(typed any) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, typed)
}

// podSpec is what nightwheel reads of a pod's spec.
type podSpec struct {
	NodeName        string
	HostIPC         bool
	HostNetwork     bool
	NodeSelector    map[string]string
	Tolerations     []toleration
	Volumes         []struct{}
	SecurityContext security
	Affinity        struct {
		NodeAffinity struct {
			Required struct{ NodeSelectorTerms []nodeTerm } `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		}
	}
	Containers []struct {
		Name            string
		Env             []struct{}
		VolumeMounts    []struct{ MountPath string }
		SecurityContext security
		Resources       struct{ Requests, Limits map[string]any }
	}
}

type security struct {
	RunAsUser                            *int
	RunAsNonRoot, ReadOnlyRootFilesystem bool
}

// parseTemplate gives the metadata and the spec of a Pod, of a PodTemplate, or of a file with just those two.
func parseTemplate(text []byte) (object, error) {
	file, documents := object{}, yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document map[string]any
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("must be a pod in YAML or JSON: %w", err)
		}
		if len(file) > 0 && len(document) > 0 {
			return nil, errors.New("has several documents; keep the pod, and apply the others to the cluster yourself")
		}
		maps.Copy(file, document)
	}
	if kind := file["kind"]; kind == "PodTemplate" {
		file = file.at("template")
	} else if kind != nil && kind != "Pod" {
		return nil, fmt.Errorf("is a %v; write a Pod or a PodTemplate", kind)
	}
	for key := range file {
		if key != "apiVersion" && key != "kind" && key != "metadata" && key != "spec" && key != "status" {
			return nil, fmt.Errorf("has %s at the top; put it under spec or metadata", key)
		}
	}

	var typed struct {
		Metadata struct{ Labels, Annotations map[string]string }
		Spec     podSpec
	}
	if err := file.as(&typed); err != nil {
		return nil, fmt.Errorf("has a value of the wrong type; put quotes around a label that is a number or true: %w", err)
	}
	if !typed.Spec.canInstall() {
		return nil, errors.New("would keep the job from installing its wheel; " +
			"take out runAsUser, runAsNonRoot and readOnlyRootFilesystem")
	}
	metadata := file.at("metadata")
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return key != "labels" && key != "annotations" })
	return object{"metadata": file["metadata"], "spec": file["spec"]}, nil
}

func (s podSpec) canInstall() bool {
	var own security
	if len(s.Containers) > 0 {
		own = s.Containers[0].SecurityContext
	}
	user := *cmp.Or(own.RunAsUser, s.SecurityContext.RunAsUser, new(0))
	return user == 0 && !own.RunAsNonRoot && !s.SecurityContext.RunAsNonRoot && !own.ReadOnlyRootFilesystem
}
