package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/words"
)

// leastOfEach gives only the keys that are required, so all its other values are the defaults.
const leastOfEach = `
platforms.hosts = { nodes = ["a"], ssh = { user = "a", known-hosts = "ci/known_hosts" } }
hooks.a.run = "true"
dependencies.a.repo = "https://example.com/a"
publish.a.type = "git"
`

// tablesOfKeys gives the structs that the manual has a table for, each holding its defaults.
func tablesOfKeys(t *testing.T) map[string]any {
	file, cfg := defaultLayout(), load(t, leastOfEach)
	tables := map[string]any{
		"source": file.Source, "version": file.Version, "build": file.Build, "matrix": file.Matrix, "platform": cfg.Platforms[0],
		"test": file.Test, "command": Command{}, "site": file.Site, "cache": file.Cache, "target": cfg.Targets[0],
		"dependency": cfg.Dependencies[0], "hook": cfg.Hooks[0],
	}
	for _, newKeys := range TestKinds.Runners {
		tables[keyNames(newKeys())[0]] = newKeys()
	}
	for _, kind := range TestKinds.Targets {
		tables[kind.Type] = kind.New(file.Site, CI{})
	}
	return tables
}

// In docs/config.md, the table below a line such as <!-- keys: source --> is generated.
func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/config.md"
	table := regexp.MustCompile(`(?m)^<!-- keys: (\w+) -->\n\n(\|.*\n)*`)
	comments, tables := fieldComments(t), tablesOfKeys(t)
	wantCurrent(t, path, table.ReplaceAllStringFunc(read(t, path), func(old string) string {
		name := table.FindStringSubmatch(old)[1]
		return "<!-- keys: " + name + " -->\n\n| key | default | meaning |\n| --- | --- | --- |\n" + comments.rows("", reflect.Indirect(reflect.ValueOf(tables[name])))
	}))
}

// rows has one for each key of a struct, and of the small tables within it.
func (c comments) rows(prefix string, defaults reflect.Value) (text string) {
	for _, key := range keysOf(defaults.Type()) {
		value := defaults.FieldByIndex(key.Index)
		meaning, standard, told := strings.Cut(c.of(defaults.Type(), key), " Default: ")
		if standard = strings.TrimSuffix(standard, "."); !told && asTOML(value) != "" {
			standard = "`" + asTOML(value) + "`"
		}
		if rest, required := strings.CutSuffix(meaning, " Required."); required {
			meaning, standard = rest, "required"
		}
		text += fmt.Sprintf("| `%s` | %s | %s |\n", prefix+key.Name, standard, meaning)

		if kind := value.Kind(); kind == reflect.Pointer || kind == reflect.Slice {
			value = reflect.Zero(key.Type.Elem())
		}
		if value.Kind() == reflect.Struct && value.Type() != reflect.TypeFor[Command]() {
			text += c.rows(prefix+key.Name+".", value)
		}
	}
	return text
}

// asTOML gives nothing for a value that stands for an absent key.
func asTOML(value reflect.Value) string {
	switch v := value.Interface().(type) {
	case bool, int:
		return fmt.Sprint(v)
	case time.Duration:
		return strconv.Quote(words.Duration(v))
	}
	if value.IsZero() {
		return ""
	}
	var items []string
	switch v := value.Interface().(type) {
	case string, Size:
		return fmt.Sprintf("%q", v)
	case []string:
		for _, item := range v {
			items = append(items, strconv.Quote(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]string:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, fmt.Sprintf("%s = %q", key, v[key]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	}
	return ""
}
