package scaffold

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/words"
)

// cibuildwheel is a project's table for that tool. Most of its keys take a text or a list.
type cibuildwheel map[string]any

func (c cibuildwheel) onLinux() cibuildwheel {
	all := cibuildwheel{}
	linux, _ := c["linux"].(map[string]any)
	maps.Copy(all, c)
	maps.Copy(all, linux)
	return all
}

// lines gives a key's commands, and words its names.
func (c cibuildwheel) lines(key string) (lines []string) {
	items, isList := c[key].([]any)
	if !isList && c[key] != nil {
		items = []any{c[key]}
	}
	for _, item := range items {
		if line := strings.TrimSpace(fmt.Sprint(item)); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (c cibuildwheel) words(key string) []string {
	text, isText := c[key].(string)
	if !isText {
		return c.lines(key)
	}
	split, _ := shlex.Split(text) // cibuildwheel would refuse an open quote
	return split
}

// builds is whether its build and skip select a Python.
func (c cibuildwheel) builds(l lane) bool {
	id := "cp" + config.Lane{Python: l.Python}.Py() + "-manylinux_x86_64"
	return (len(c.words("build")) == 0 || slices.ContainsFunc(c.words("build"), selects(id))) &&
		!slices.ContainsFunc(c.words("skip"), selects(id))
}

var braces = regexp.MustCompile(`^(.*?)\{([^{}]*)\}(.*)$`)

func selects(id string) func(selector string) bool {
	return func(selector string) bool {
		if m := braces.FindStringSubmatch(selector); m != nil {
			return slices.ContainsFunc(strings.Split(m[2], ","), func(choice string) bool {
				return selects(id)(m[1] + choice + m[3])
			})
		}
		matches, _ := path.Match(selector, id)
		return matches
	}
}

var projectPath = regexp.MustCompile(`\{(project|package)\}/([\w./-]*\w)`)

// takeOver carries over what means the same here, and names the rest.
func (s *start) takeOver(checkout fs.FS, c cibuildwheel) {
	var taken, left []string
	take := func(key string, items []string) []string {
		if len(items) > 0 {
			taken = append(taken, key)
		}
		return items
	}
	if environment, isTable := c["environment"].(map[string]any); isTable {
		for _, name := range take("environment", slices.Sorted(maps.Keys(environment))) {
			s.set("env", name, fmt.Sprint(environment[name]))
		}
	}
	if settings, isTable := c["config-settings"].(map[string]any); isTable &&
		!slices.ContainsFunc(slices.Collect(maps.Values(settings)), isList) {
		for _, name := range take("config-settings", slices.Sorted(maps.Keys(settings))) {
			s.set("config-settings", name, settings[name])
		}
	}

	requires := take("test-requires", c.words("test-requires"))
	for _, extra := range take("test-extras", c.words("test-extras")) {
		requires = append(requires, ".["+extra+"]")
	}
	for _, group := range take("test-groups", c.words("test-groups")) {
		requires = append(requires, "--group "+group)
	}
	// Without requirements, its command rests on a before-test, which may do anything.
	if commands := c.lines("test-command"); len(commands) > 0 && len(requires) > 0 && s.Dir == "." {
		s.Requires, s.Run = requires, nil
		sources := take("test-sources", c.words("test-sources"))
		for _, command := range take("test-command", commands) {
			for _, m := range projectPath.FindAllStringSubmatch(command, -1) {
				sources = append(sources, strings.Split(m[2], "/")[0])
			}
			s.Run = append(s.Run, strings.NewReplacer(
				"{project}/", "", "{package}/", "", "{project}", ".", "{package}", ".",
			).Replace(command))
		}
		if sources = slices.DeleteFunc(sources, func(name string) bool {
			return name == s.Tests || !exists(checkout, name)
		}); len(sources) > 0 {
			s.Sources = withSettings(checkout, s.Dir, append(sources, s.Tests)...)
		}
	} else if len(requires) > 0 {
		s.Requires = slices.Compact(append(requires, "pytest"))
	}

	for _, key := range []string{
		"before-all", "before-build", "before-test", "environment", "config-settings",
		"test-command", "test-environment", "overrides",
	} {
		if c[key] != nil && !slices.Contains(taken, key) {
			left = append(left, key)
		}
	}
	if len(taken) > 0 {
		s.guess("These are taken from [tool.cibuildwheel]: %s.", words.Commas(taken...))
	}
	if len(left) > 0 {
		s.guess("These are not taken from it, and may need apt, before or env: %s.", words.Commas(left...))
	}
}

func isList(value any) bool {
	_, is := value.([]any)
	return is
}
