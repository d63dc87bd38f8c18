package config

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// schemaErrors has check-jsonschema hold configs, by name, against the shipped schema.
func schemaErrors(t *testing.T, configs map[string]string) map[string]string {
	t.Helper()
	if _, err := exec.LookPath("check-jsonschema"); err != nil {
		t.Skip("this test needs check-jsonschema on PATH; `make test` provides it")
	}
	args := []string{"--schemafile=../../nightwheel.schema.json", "--output-format=json"}
	dir, names := t.TempDir(), map[string]string{}
	for name, text := range configs {
		path := filepath.Join(dir, fmt.Sprint(len(names), ".toml"))
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		args, names[path] = append(args, path), name
	}
	out, ended := exec.Command("check-jsonschema", args...).Output()
	var report struct {
		Errors   []struct{ Filename, Path, Message string }
		Unparsed []any `json:"parse_errors"`
	}
	if err := json.Unmarshal(out, &report); err != nil || len(report.Unparsed) > 0 {
		t.Fatalf("check-jsonschema ended with %v:\n%s", ended, out)
	}
	found := map[string]string{}
	for _, e := range report.Errors {
		found[names[e.Filename]] += e.Path + ": " + e.Message + "\n"
	}
	return found
}

func TestTheSchemaTakesEveryConfigOfTheManualAndOfTestdata(t *testing.T) {
	configs := map[string]string{}
	expect.NoError(t, filepath.WalkDir("../../testdata", func(path string, _ fs.DirEntry, err error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".toml") && !otherToolsFiles[name] {
			configs[path] = read(t, path)
		}
		return err
	}))
	expect.Equal(t, "testdata has the sample and nine pipelines", len(configs) >= 10, true)
	maps.Copy(configs, configsOfTheDocs(t))
	configs["durations"] = "test = { timeout = '1.5h', grace = '500000us' }"
	load(t, configs["durations"])
	for name, why := range schemaErrors(t, configs) {
		t.Errorf("%s: %s", name, why)
	}
}

var otherToolsFiles = map[string]bool{"pyproject.toml": true, "cibuildwheel.toml": true, "Cargo.toml": true}

func TestTheSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	wrong := map[string]string{}
	for _, text := range []string{
		"lane.py.python = '3.12'",
		"lanes.py.pyton = '3.12'",
		"suites.s.nodes = 'two'",
		"suites.s.nodes = 0",
		"suites.s.timeout = '5 minutes'",
		"suites.s.run = [{ run = 'a', retry = 1 }]",
		"platforms.p.kubernetes.login = 'host'",
		"platforms.p.slurm.namespace = 'ci'",
		"publish.p = {}",
		"publish.p.type = 'ftp'",
		"publish.p = { type = 'pypi', bucket = 'b' }",
		"publish.p = { type = 'git', takes = 'weeklies' }",
		"publish.p = { type = 'webhook', format = 'xml' }",
	} {
		_, err := Load(anyFile{}, &File{configFile, []byte(text)}, Options{})
		expect.Error(t, err)
		wrong[text] = text
	}
	found := schemaErrors(t, wrong)
	for text := range wrong {
		if found[text] == "" {
			t.Errorf("the schema takes %s", text)
		}
	}
}
