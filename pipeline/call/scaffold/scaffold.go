// Package scaffold writes a project's first config and workflow.
package scaffold

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"text/template"
)

const (
	configFile   = "nightwheel.toml"
	workflowFile = ".github/workflows/nightly.yml"
	// spareWorkflowFile leaves a hand-written nightly running while its successor is tried.
	spareWorkflowFile = ".github/workflows/nightwheel.yml"
)

var (
	//go:embed templates/nightly.yml
	workflow string
	//go:embed templates/nightwheel.toml.tmpl
	configText     string
	configTemplate = template.Must(template.New(configFile).Funcs(template.FuncMap{"toml": inline}).Parse(configText))
)

// inline writes a value as TOML, on one line. Its texts and other plain values are the same in JSON.
func inline(value any) string {
	var items []string
	switch v := value.(type) {
	case []string:
		for _, item := range v {
			items = append(items, inline(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, inline(key)+" = "+inline(v[key]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from TOML
	return strings.TrimSpace(text.String())
}

// Files gives a config and a GitHub workflow for the project in checkout, by
// path. None of those paths exists in the checkout.
func Files(checkout fs.FS, repo Repository) (map[string]string, error) {
	if err := refuseConfigured(checkout); err != nil {
		return nil, err
	}
	workflowPath, err := freeWorkflow(checkout)
	if err != nil {
		return nil, err
	}
	start, err := survey(checkout, repo)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	if err := configTemplate.Execute(&text, start); err != nil {
		return nil, err
	}
	return map[string]string{configFile: text.String(), workflowPath: workflow}, nil
}

func freeWorkflow(checkout fs.FS) (string, error) {
	for _, name := range []string{workflowFile, spareWorkflowFile} {
		if !exists(checkout, name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s and %s both exist; rename one of them", workflowFile, spareWorkflowFile)
}

// Configured is the error for a project that has a config.
type Configured string

func (c Configured) Error() string {
	return string(c) + " already; edit it, or remove it to start again"
}

func refuseConfigured(checkout fs.FS) error {
	if exists(checkout, configFile) {
		return Configured(configFile + " exists")
	}
	top, err := readProject(checkout, ".")
	if err == nil && top.Tool.Nightwheel != nil {
		return Configured("pyproject.toml has [tool.nightwheel]")
	}
	return err
}

func exists(checkout fs.FS, name string) bool {
	_, err := fs.Lstat(checkout, name)
	return err == nil
}
