package config

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
)

// anyFile is a checkout that has every file that a config names.
type anyFile struct{ fstest.MapFS }

func (anyFile) Stat(string) (fs.FileInfo, error) { return fstest.MapFS{}.Stat(".") }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// configsOfTheDocs gives each by its page and line.
func configsOfTheDocs(t *testing.T) map[string]string {
	block := regexp.MustCompile("(?ms)^ *```toml *\n(.*?)^ *```")
	pages, _ := filepath.Glob("../../docs/*.md")
	configs := map[string]string{}
	for _, page := range append(pages, "../../README.md") {
		text := read(t, page)
		for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
			// Blank lines in front make an error's line that of the page.
			line := strings.Count(text[:at[2]], "\n")
			configs[fmt.Sprint(page, "#L", line)] = strings.Repeat("\n", line) + text[at[2]:at[3]]
		}
	}
	if len(configs) == 0 {
		t.Error("found no config in the docs")
	}
	return configs
}

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	for name, config := range configsOfTheDocs(t) {
		if _, err := Load(anyFile{}, &File{name, []byte(config)}, Options{}); err != nil {
			t.Error(err)
		}
	}
}

func TestReferenceNamesEveryKeyAndSetting(t *testing.T) {
	reference := read(t, "../../docs/config.md")
	wanted := envNames(reflect.TypeFor[Options]())
	for _, definition := range generateSchema(t).Definitions {
		for key := range definition.Properties {
			wanted = append(wanted, key)
		}
	}
	for _, name := range wanted {
		if !regexp.MustCompile("[`.]" + name + "[`.]").MatchString(reference) {
			t.Errorf("docs/config.md does not name %s", name)
		}
	}
}
