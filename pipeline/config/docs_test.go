package config

import (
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

func TestEveryConfigInTheDocsLoads(t *testing.T) {
	block := regexp.MustCompile("(?ms)^ *```toml *\n(.*?)^ *```")
	readme, _ := filepath.Glob("../../README.md")
	pages, _ := filepath.Glob("../../docs/*.md")
	loaded := 0
	for _, page := range append(readme, pages...) {
		text := read(t, page)
		for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
			// Blank lines in front make an error's line that of the page.
			config := strings.Repeat("\n", strings.Count(text[:at[2]], "\n")) + text[at[2]:at[3]]
			if _, err := Load(anyFile{}, &File{page, []byte(config)}, Options{}); err != nil {
				t.Error(err)
			}
			loaded++
		}
	}
	if loaded == 0 {
		t.Error("found no config in the docs")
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
